//! An agent's turn in a checkout.

use std::sync::OnceLock;

use caf_domain::text::handout::{LONGEST_DIFF, with_diff};
use caf_domain::{
    AgentChanges, Attachment, AttachmentSource, FailureKind, Outcome, StoredAttachment, Turn, Used, Work, WriteRules,
    builtin,
};
use caf_ports::{AgentStart, CancellationToken, Checkout, Result};
use tokio::time::sleep;
use tracing::warn;

use crate::Worker;
use crate::dispatch::ERROR_BACKOFF;
use crate::refusals::Refusals;
use crate::supervise::Meter;
use crate::transcript::Transcript;

/// Where an agent works, and what it reports to.
pub(crate) struct Desk<'a> {
    pub worker: &'a Worker,
    pub checkout: &'a dyn Checkout,
    pub work: &'a Work,
    pub meter: &'a Meter,
    pub refusals: &'a Refusals,
    pub stop: &'a CancellationToken,
}

impl Desk<'_> {
    /// Stores the issue's attachments in the checkout. If the tracker cannot list them, the run goes on without them.
    pub async fn attach(&self, source: &AttachmentSource) -> Result<Vec<StoredAttachment>> {
        let fetched =
            async { self.worker.ports.tracker(&source.issue)?.attachments(&source.issue, &source.description).await };
        let attachments = fetched.await.unwrap_or_else(|failure| vec![Attachment::unlisted(failure)]);
        let stored: Vec<_> = attachments.iter().zip(1..).map(|(attachment, number)| attachment.file(number)).collect();
        let files =
            stored.iter().zip(attachments).filter_map(|(stored, it)| Some((stored.file.clone().ok()?, it.bytes.ok()?)));
        self.checkout.attach(files.collect()).await?;
        Ok(stored)
    }

    /// `confirm` is the last thing before the agent is paid.
    pub async fn run(&self, turn: &Turn, confirm: impl Future<Output = Result<()>>) -> Result<Outcome> {
        let (&Self { checkout, work, stop, .. }, Turn { rules, attachments, .. }) = (self, turn);
        let (agents, site, mut call) = (&self.worker.ports.agents, checkout.site(), turn.call.clone());
        if let Some(source) = attachments
            && !checkout.has_attachments().await
        {
            self.attach(source).await?;
        }
        if turn.shows_diff {
            // The agent can also get it for itself.
            call.prompt = with_diff(&call.prompt, &checkout.diff(work, LONGEST_DIFF).await.unwrap_or_default());
        }
        let own = checkout.read(&work.trusted, &call.agent.definition_path()).await?;
        let definition = builtin::own_or_built_in(&call, own)?;
        let holds_turn = checkout.holds_turn(work, call.conversation).await;
        let continuing = (holds_turn || call.follows.is_some()) && agents.can_continue(site, &call).await;
        // A killed writer's files are paid for, even if its conversation is lost or was another runner's.
        let keeps_files = holds_turn && (continuing || !call.is_gate);
        checkout.begin_turn(work, rules, call.conversation, keeps_files).await?;
        confirm.await?;

        let (transcript, tokens, model) =
            (Transcript::new(self.worker, call.conversation), OnceLock::new(), OnceLock::new());
        let (write, meter) = (|text: &str| transcript.write(text), |estimate| self.meter.set(estimate));
        let (refused, count) = (|host| self.refusals.add([host]), |counted| _ = tokens.set(counted));
        let name = |name: &str| _ = model.set(self.worker.settings.redactor.text(name).into_owned());
        let mut start = AgentStart::new(site, &call, &definition, stop);
        start.continuing = continuing;
        start.transcript = &write;
        start.meter = &meter;
        start.tokens = &count;
        start.model = &name;
        start.refused = &refused;
        let exit = transcript.record(agents.run(start)).await?;
        let changes = self.end_turn(rules).await.map(Box::new);
        let used = Used { tokens: tokens.into_inner().unwrap_or_default(), model: model.into_inner() };
        Ok(Outcome::AgentRan { exit, used, changes })
    }

    /// Collects the agent's changes, retrying transient errors such as a full disk. The changes are paid for and exist
    /// only in this checkout, so failing the step would mean running the agent again.
    async fn end_turn(&self, rules: &WriteRules) -> Result<AgentChanges> {
        loop {
            match self.checkout.end_turn(self.work, rules).await {
                Err(error) if error.kind == FailureKind::Transient && !self.stop.is_cancelled() => {
                    warn!(%error, "the agent's work cannot be taken in yet");
                    self.stop.run_until_cancelled(sleep(ERROR_BACKOFF)).await;
                }
                result => return result,
            }
        }
    }
}
