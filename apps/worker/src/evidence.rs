//! The steps in which CAF runs commands itself: the set-up, the base's checks, and the examination of a change.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caf_domain::toolchain::Reusable;
use caf_domain::{
    AgentSetup, BaseTrial, CheckPlan, CommandEnd, CommandRun, CommitId, Examined, Failure, Outcome, Picture,
    PictureFile, Revision, Setup, SetupStep, ShellCommand, Snapshot, toolchain,
};
use caf_ports::{CancellationToken, Result};
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::checkout::InCheckout;
use crate::checks::{Checks, base_trial};

/// The checks of one base commit.
pub(crate) struct BaseChecks {
    commit: CommitId,
    trial: Arc<BaseTrial>,
    state: State,
}

enum State {
    /// The checks run in the background while the agents work.
    Running(AbortOnDropHandle<Result<Checks>>),
    Ended(Box<Checks>),
}

impl InCheckout<'_> {
    /// Sets up the agents' working tree, once. Returns an outcome if a failure or an interruption ends the step.
    pub async fn set_up(&mut self) -> Result<Option<Outcome>> {
        let (checkout, commands) = (self.opened.checkout.clone(), self.commands());
        if self.opened.is_set_up || checkout.is_set_up().await {
            return Ok(None);
        }
        let sources = checkout.sources(self.work, Arc::new(toolchain::is_input)).await?;
        let setup = AgentSetup::new(self.project, &sources, &commands.runner.tools().await, checkout.site().is_reused);
        let mut earlier = Vec::new();
        loop {
            let (revision, setup) = match setup.next(&earlier) {
                SetupStep::Run(revision, setup) => (revision, setup),
                SetupStep::Done => break,
                SetupStep::Failed(run) => return Ok(Some(Outcome::SetupFailed(run))),
            };
            let began = Instant::now();
            let failed = self.set_up_at(revision, setup).await?;
            self.opened.setup_took += began.elapsed();
            if self.stop.is_cancelled() {
                return Ok(Some(Outcome::Interrupted));
            }
            earlier.push((revision, failed));
        }
        if !earlier.is_empty() {
            checkout.mark_set_up().await?;
        }
        self.opened.is_set_up = true;
        Ok(None)
    }

    /// Gives the command's run if it failed.
    async fn set_up_at(&self, revision: Revision, setup: &Setup) -> Result<Option<CommandRun>> {
        let (checkout, work) = (self.checkout(), self.work);
        let reuse = async |what: &Option<Reusable>| match what {
            Some(what) => {
                self.stop.run_until_cancelled(checkout.reuse_for_agents(work, revision, what)).await == Some(true)
            }
            None => false,
        };
        checkout.reset(work, revision).await?;
        let failed = match (reuse(&setup.reuse.installed).await, setup.afterwards()) {
            (false, _) => self.run_setup(&setup.command).await?,
            (true, None) => None,
            (true, Some(command)) if self.run_setup(&command).await?.is_none() || self.stop.is_cancelled() => None,
            (true, Some(_)) => {
                // The reused files may be at fault. Only a reset to the base deletes ignored files.
                checkout.reset(work, Revision::Base).await?;
                checkout.reset(work, revision).await?;
                self.run_setup(&setup.command).await?
            }
        };
        if failed.is_none() {
            reuse(&setup.reuse.build).await;
        }
        Ok(failed)
    }

    /// Gives its run if it failed.
    async fn run_setup(&self, command: &ShellCommand) -> Result<Option<CommandRun>> {
        let activity = format!("the set-up for the agents: {}", command.script);
        let run = self.commands().run(self.checkout().site(), command, &activity, self.stop).await?.run;
        Ok((run.end != CommandEnd::Exited(0)).then_some(run))
    }

    pub async fn try_base(&mut self, patience: Duration) -> Result<Outcome> {
        if let Some(ended) = self.set_up().await? {
            return Ok(ended);
        }
        let mut base = self.base_checks().await?;
        let mut reports = self.baseline.subscribe();
        let is_known = reports.wait_for(|it| it.as_ref().is_some_and(|it| it.is_complete || it.problem.is_some()));
        let wait = async {
            tokio::select! {
                biased;
                _ = async { is_known.await.map(drop) } => Ok(()),
                ended = base.state.ended() => ended.map(drop),
            }
        };
        let began = Instant::now();
        let waited = self.stop.run_until_cancelled(timeout(patience, wait)).await;
        if let Some(Ok(Err(failure))) = waited {
            return Err(failure);
        }
        let Some(baseline) = self.baseline.borrow().clone().filter(|_| waited.is_some()) else {
            self.opened.base = Some(base);
            return Ok(Outcome::Interrupted);
        };
        // Drop the results after a set-up problem, so that a resume runs the base's checks again.
        self.opened.base = baseline.problem.is_none().then_some(base);
        let took = mem::take(&mut self.opened.setup_took) + began.elapsed();
        Ok(Outcome::BaseTried { baseline: baseline.into(), took })
    }

    pub async fn examine(&mut self, plan: &CheckPlan) -> Result<Outcome> {
        let began = Instant::now();
        let mut base = self.base_checks().await?;
        let examined = match self.stop.run_until_cancelled(base.state.ended()).await.transpose()? {
            Some(checks) => {
                let (waited, before) = (began.elapsed(), checks.took);
                let examined = checks.examine(self.project, plan, self.work, Some(&base.trial), self.stop).await?;
                examined.map(|(examined, exhibits)| (examined, exhibits, waited + (checks.took - before)))
            }
            None => None,
        };
        self.opened.base = (!matches!(examined, Some((Examined::Broken(_), ..)))).then_some(base);
        let Some((examined, exhibits, took)) = examined else { return Ok(Outcome::Interrupted) };
        if let Some(tests) = &exhibits.tests {
            self.worker.keep_parts(tests).await;
        }
        let snapshot = self.keep_pictures(exhibits.pictures).await?.map(Box::new);
        Ok(Outcome::Examined { examined: examined.into(), snapshot, took })
    }

    /// Keeps them in the work, for the pull request, and in the history, for the run's page.
    async fn keep_pictures(&self, pictures: Vec<(PictureFile, Picture)>) -> Result<Option<Snapshot>> {
        for (PictureFile { id, .. }, picture) in &pictures {
            self.worker.keep_once(*id, &STANDARD.encode(&picture.bytes)).await;
        }
        let files = pictures.into_iter().map(|(kept, picture)| (kept.file, picture.bytes));
        self.checkout().keep_pictures(self.work, files.collect()).await
    }

    /// Takes the base's checks out of `self.opened`, or starts them. Callers don't put them back after a failure, so
    /// the next call starts them again.
    async fn base_checks(&mut self) -> Result<BaseChecks> {
        if let Some(base) = self.opened.base.take().filter(|base| base.commit == self.work.base) {
            return Ok(base);
        }
        let (checkout, commands, work) = (self.opened.checkout.clone(), self.commands(), self.work.clone());
        let trial = Arc::new(base_trial(&*checkout, &*commands.runner, self.project, &work).await?.0);
        let (mut checks, reports, its_trial) = (Checks::new(checkout, commands), self.baseline.clone(), trial.clone());
        reports.send_replace(Some(checks.recall(&trial).await));
        let run = async move {
            // The token is never cancelled: dropping the task's handle aborts it.
            let report = |baseline| drop(reports.send_replace(Some(baseline)));
            checks.try_base(&its_trial, &work, report, &CancellationToken::new()).await.map(|()| checks)
        };
        let state = State::Running(AbortOnDropHandle::new(tokio::spawn(run.in_current_span())));
        Ok(BaseChecks { commit: self.work.base.clone(), trial, state })
    }
}

impl State {
    async fn ended(&mut self) -> Result<&mut Checks> {
        loop {
            match self {
                Self::Running(task) => *self = Self::Ended(task.await.map_err(Failure::crashed)??.into()),
                Self::Ended(checks) => return Ok(checks),
            }
        }
    }
}
