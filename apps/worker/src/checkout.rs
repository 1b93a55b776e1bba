//! The steps that need the run's checkout: agents, checks, and git.

use std::sync::Arc;
use std::time::Duration;

use caf_domain::{Baseline, CheckoutOp, Failure, FailureKind, Outcome, Project, Scope, UniqueId, Work, WriteRules};
use caf_ports::{CancellationToken, Checkout, Result};
use tokio::sync::watch;

use crate::Worker;
use crate::checks::Commands;
use crate::evidence::BaseChecks;
use crate::lease::HeldLease;
use crate::perform::Performer;
use crate::refusals::Refusals;
use crate::supervise::Meter;
use crate::turn::Desk;

/// A run's checkout, opened by the first step that needs it and held for the rest of the lease.
pub(crate) struct Opened {
    run: UniqueId,
    pub checkout: Arc<dyn Checkout>,
    /// The agents' working tree has been set up, or needs no set-up.
    pub is_set_up: bool,
    /// Time spent on set-up that has not been reported to the ticket yet.
    pub setup_took: Duration,
    pub base: Option<BaseChecks>,
}

/// The context of one step, in a checkout that holds the step's commits.
pub(crate) struct InCheckout<'a> {
    pub worker: &'a Worker,
    held: &'a HeldLease,
    meter: &'a Meter,
    refusals: &'a Refusals,
    pub baseline: &'a watch::Sender<Option<Baseline>>,
    pub project: &'a Project,
    pub opened: &'a mut Opened,
    pub work: &'a Work,
    pub stop: &'a CancellationToken,
}

impl Performer<'_> {
    pub async fn in_checkout(
        &mut self,
        run: UniqueId,
        work: &Work,
        op: &CheckoutOp,
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let (worker, held, project, key) = (self.worker, self.held, self.project, self.key());
        let opened = match self.opened.take().filter(|opened| opened.run == run) {
            Some(opened) => opened,
            None => Opened {
                run,
                checkout: worker.ports.workspace.checkout(project, key, run).await?.into(),
                is_set_up: false,
                setup_took: Duration::ZERO,
                base: None,
            },
        };
        let opened = self.opened.insert(opened);
        if !opened.checkout.has(work).await? {
            match opened.checkout.restore(work, worker.ports.store.checkpoint(key, &work.head).await?).await {
                Err(Failure { kind: FailureKind::Refused, message }) => return Ok(Outcome::WorkLost(message)),
                restored => restored?,
            }
        }
        let (meter, refusals, baseline) = (self.meter, &self.refusals, &self.baseline);
        InCheckout { worker, held, meter, refusals, baseline, project, opened, work, stop }.perform(op).await
    }
}

impl InCheckout<'_> {
    pub fn checkout(&self) -> &dyn Checkout {
        &*self.opened.checkout
    }

    pub fn commands(&self) -> Commands {
        let ports = &self.worker.ports;
        Commands {
            runner: ports.commands.clone(),
            observers: ports.observers.clone(),
            key: self.held.lease.key.clone(),
            refusals: self.refusals.clone(),
        }
    }

    async fn perform(mut self, op: &CheckoutOp) -> Result<Outcome> {
        if matches!(op, CheckoutOp::RunAgent(_))
            && let Some(ended) = self.set_up().await?
        {
            return Ok(ended);
        }
        let (checkout, work) = (self.checkout(), self.work);
        let desk =
            Desk { worker: self.worker, checkout, work, meter: self.meter, refusals: self.refusals, stop: self.stop };
        match op {
            CheckoutOp::RunAgent(turn) => desk.run(turn, self.held.confirm()).await,
            CheckoutOp::Attach(source) => desk.attach(source).await.map(Outcome::Attached),
            CheckoutOp::Edit(edit) => {
                // A turn with no agent.
                let rules =
                    WriteRules { scope: Scope::Only(Vec::new()), prepare: vec![edit.clone()], trusted_settings: false };
                checkout.begin_turn(work, &rules, self.opened.run, false).await?;
                Ok(Outcome::Edited(checkout.end_turn(work, &rules).await?.snapshot))
            }
            CheckoutOp::MergeBase => checkout.merge_in_base(work).await.map(Outcome::BaseMerged),
            CheckoutOp::TryBase { patience } => self.try_base(*patience).await,
            CheckoutOp::Examine(plan) => self.examine(plan).await,
            CheckoutOp::Commit { edits, message, at } => {
                checkout.commit(work, edits, message, *at).await.map(Outcome::Committed)
            }
            CheckoutOp::Push { branch, seen } => {
                self.held.confirm().await?;
                checkout.push(work, branch, seen.as_ref()).await.map(Outcome::Pushed)
            }
            CheckoutOp::Replay { seen, message, at } => {
                checkout.replay(work, seen.as_ref(), message, *at).await.map(Outcome::Merged)
            }
            CheckoutOp::MergeRemote { seen, message, at } => {
                checkout.merge_remote(work, seen.as_ref(), message, *at).await.map(Outcome::Merged)
            }
            CheckoutOp::ManualChanges { since } => {
                checkout.manual_changes(work, since).await.map(Outcome::ManualChanges)
            }
        }
    }
}
