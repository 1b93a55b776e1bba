//! Runs the commands that an examination asks for, in the base's and the change's check trees.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use caf_domain::{
    BaseTrial, Baseline, CheckLog, CheckPlan, CommandOutput, Examination, Examined, Exhibits, Failure, Need, Project,
    ShellCommand, Side, Sources, TicketKey, Work, text, toolchain,
};
use caf_ports::{CancellationToken, CheckTrees, CommandRunner, Observer, Result, Site};
use tracing::info;

use crate::refusals::Refusals;

/// Runs one ticket's commands and notifies the observers.
#[derive(Clone)]
pub(crate) struct Commands {
    pub runner: Arc<dyn CommandRunner>,
    pub observers: Vec<Arc<dyn Observer>>,
    pub key: TicketKey,
    pub refusals: Refusals,
}

impl Commands {
    pub async fn run(
        &self,
        site: &Site,
        command: &ShellCommand,
        activity: &str,
        stop: &CancellationToken,
    ) -> Result<CommandOutput> {
        self.observers.iter().for_each(|observer| observer.command_started(&self.key, activity));
        let output = self.runner.run(site, command, stop).await?;
        self.refusals.add(output.refused.iter().cloned());
        info!("{}", text::command_ended(activity, &output.run));
        self.observers.iter().for_each(|observer| observer.command_ended(&self.key, activity, &output.run));
        Ok(output)
    }
}

/// A checkout's check trees, and the log of what has run in them. Lives for one lease.
pub(crate) struct Checks {
    trees: Arc<dyn CheckTrees>,
    commands: Commands,
    log: CheckLog,
    sites: BTreeMap<Side, Site>,
    /// The total time of the commands run so far.
    pub took: Duration,
}

/// Reads the base's files and plans the run of its checks.
pub(crate) async fn base_trial(
    trees: &dyn CheckTrees,
    runner: &dyn CommandRunner,
    project: &Project,
    work: &Work,
) -> Result<(BaseTrial, Sources)> {
    let base = Work { parent: work.base.clone(), head: work.base.clone(), ..work.clone() };
    let sources = trees.sources(&base, Arc::new(toolchain::is_input)).await?;
    Ok((BaseTrial::new(project, &work.base, &sources.base, &runner.tools().await), sources))
}

impl Checks {
    pub fn new(trees: Arc<dyn CheckTrees>, commands: Commands) -> Self {
        Self { trees, commands, log: CheckLog::default(), sites: BTreeMap::new(), took: Duration::ZERO }
    }

    pub fn without_reuse(self) -> Self {
        Self { log: CheckLog::without_reuse(), ..self }
    }

    /// Loads any cached results for this base, and returns the baseline so far.
    pub async fn recall(&mut self, trial: &BaseTrial) -> Baseline {
        if let Some(cached) = self.trees.recall(trial.cache_key()).await {
            trial.recall(&mut self.log, &cached);
            self.commands.refusals.add(self.log.refused_hosts().cloned());
        }
        self.baseline(trial)
    }

    pub fn baseline(&self, trial: &BaseTrial) -> Baseline {
        trial.baseline(&self.log)
    }

    /// Runs those of the base's checks that have no result yet, and reports after each.
    pub async fn try_base(
        &mut self,
        trial: &BaseTrial,
        work: &Work,
        report: impl Fn(Baseline),
        stop: &CancellationToken,
    ) -> Result<()> {
        let was_complete = self.baseline(trial).is_complete;
        while let Some(need) = trial.next(&mut self.log).filter(|_| !stop.is_cancelled()) {
            self.meet(need, work, stop).await?;
            report(self.baseline(trial));
        }
        if !was_complete && let Some(results) = trial.to_cache(&self.log) {
            self.trees.remember(trial.cache_key(), results).await;
        }
        Ok(())
    }

    /// Returns `None` if stopped. Without a `base`, the working tree is judged with no comparison.
    pub async fn examine(
        &mut self,
        project: &Project,
        plan: &CheckPlan,
        work: &Work,
        base: Option<&BaseTrial>,
        stop: &CancellationToken,
    ) -> Result<Option<(Examined, Exhibits)>> {
        let sources = self.trees.sources(work, Arc::new(plan.wants_text())).await?;
        let (tools, base) = (self.commands.runner.tools().await, base.map(|trial| (trial, work)));
        let mut examination = Examination::new(project, plan, &sources, &tools, base, &mut self.log);
        while !stop.is_cancelled() {
            match examination.next(&mut self.log) {
                Ok(examined) => return Ok(Some((examined, examination.into_exhibits()))),
                Err(need) => self.meet(*need, work, stop).await?,
            }
        }
        Ok(None)
    }

    async fn meet(&mut self, need: Need, work: &Work, stop: &CancellationToken) -> Result<()> {
        match need {
            Need::Lay { tree, layout, fresh } => {
                self.sites.insert(tree, self.trees.lay(work, tree, &layout, fresh).await?);
                self.log.laid();
            }
            Need::Reuse { tree, layout, what } => {
                if let Some(was_kept) = stop.run_until_cancelled(self.trees.reuse(work, tree, &layout, &what)).await {
                    self.log.reused(was_kept);
                }
            }
            Need::Keep(what) => self.trees.keep(work, &what).await,
            Need::Run { tree, command, activity } => {
                let unlaid = || Failure::crashed("A check tree was used before it was made. This is a bug in CAF.");
                let output =
                    self.commands.run(self.sites.get(&tree).ok_or_else(unlaid)?, &command, &activity, stop).await?;
                self.took += output.run.took;
                // Don't record the result of a cancelled command.
                if !stop.is_cancelled() {
                    self.log.record(output, self.trees.rewritten(tree).await?);
                }
            }
        }
        Ok(())
    }
}
