//! The steps that need the run's checkout: agents, checks, and git.

use std::sync::Arc;
use std::time::Duration;

use caf_domain::{
    AgentCall, AgentChanges, Attachment, AttachmentSource, Baseline, CheckoutOp, Failure, FailureKind, Outcome,
    Project, StoredAttachment, UniqueId, Work, WriteRules, builtin,
};
use caf_ports::{AgentStart, CancellationToken, Checkout, Result};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::warn;

use crate::Worker;
use crate::checks::Commands;
use crate::dispatch::ERROR_BACKOFF;
use crate::evidence::BaseChecks;
use crate::lease::HeldLease;
use crate::perform::Performer;
use crate::refusals::Refusals;
use crate::supervise::Meter;
use crate::transcript::Transcript;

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
    held: &'a HeldLease<'a>,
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
        if matches!(op, CheckoutOp::RunAgent { .. })
            && let Some(ended) = self.set_up().await?
        {
            return Ok(ended);
        }
        let (checkout, work) = (self.checkout(), self.work);
        match op {
            CheckoutOp::RunAgent { call, rules, attachments } => {
                if let Some(source) = attachments
                    && !checkout.has_attachments().await
                {
                    self.attach(source).await?;
                }
                self.run_agent(call, rules).await
            }
            CheckoutOp::Attach(source) => self.attach(source).await.map(Outcome::Attached),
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

    /// Stores the issue's attachments in the checkout. If the tracker cannot list them, the run goes on without them.
    async fn attach(&self, source: &AttachmentSource) -> Result<Vec<StoredAttachment>> {
        let fetched =
            async { self.worker.ports.tracker(&source.issue)?.attachments(&source.issue, &source.description).await };
        let attachments = fetched.await.unwrap_or_else(|failure| vec![Attachment::unlisted(failure)]);
        let stored: Vec<_> = attachments.iter().zip(1..).map(|(attachment, number)| attachment.file(number)).collect();
        let files =
            stored.iter().zip(attachments).filter_map(|(stored, it)| Some((stored.file.clone().ok()?, it.bytes.ok()?)));
        self.checkout().attach(files.collect()).await?;
        Ok(stored)
    }

    async fn run_agent(&self, call: &AgentCall, rules: &WriteRules) -> Result<Outcome> {
        let (checkout, work, stop) = (self.checkout(), self.work, self.stop);
        let (agents, site) = (&self.worker.ports.agents, checkout.site());
        let own = checkout.read(&work.trusted, &call.agent.definition_path()).await?;
        let definition = builtin::own_or_built_in(call.agent, own.as_deref())?;
        let continuing = checkout.holds_turn(work, call.conversation).await && agents.can_continue(site, call).await;
        checkout.begin_turn(work, rules, call.conversation, continuing).await?;
        self.held.confirm().await?;

        let transcript = Transcript::new(self.worker, call.conversation);
        let (write, meter) = (|text: &str| transcript.write(text), |estimate| self.meter.set(estimate));
        let refused = |host| self.refusals.add([host]);
        let mut start = AgentStart::new(site, call, definition, stop);
        start.continuing = continuing;
        start.transcript = &write;
        start.meter = &meter;
        start.refused = &refused;
        let exit = transcript.record(agents.run(start)).await?;
        Ok(Outcome::AgentRan { exit, changes: end_turn(checkout, work, rules, stop).await.map(Box::new) })
    }
}

/// Collects the agent's changes, retrying transient errors such as a full disk. The changes are paid for and exist only
/// in this checkout, so failing the step would mean running the agent again.
async fn end_turn(
    checkout: &dyn Checkout,
    work: &Work,
    rules: &WriteRules,
    stop: &CancellationToken,
) -> Result<AgentChanges> {
    loop {
        match checkout.end_turn(work, rules).await {
            Err(error) if error.kind == FailureKind::Transient && !stop.is_cancelled() => {
                warn!(%error, "the agent's work cannot be taken in yet");
                stop.run_until_cancelled(sleep(ERROR_BACKOFF)).await;
            }
            result => return result,
        }
    }
}
