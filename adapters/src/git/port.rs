//! The [`Checkout`] and [`CheckTrees`] ports.
//!
//! Most methods call the [`RunCheckout`] method of the same name, and hide any credential in its error.

use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::toolchain::Reusable;
use caf_domain::{
    AgentChanges, CommitId, Edit, Layout, Merged, Pushed, Revision, Side, Snapshot, Sources, Timestamp, UniqueId, Work,
    WriteRules,
};
use caf_ports::{CheckTrees, Checkout, PathFilter, Site};

use super::checkout::{RunCheckout, SET_UP};
use super::error::Result;
use super::{attachments, remembered, sources, turn};

impl RunCheckout {
    async fn redacted<T>(&self, job: impl Future<Output = Result<T>>) -> caf_ports::Result<T> {
        job.await.map_err(|error| error.unless_disk_is_full(&self.mirror.repository.dir).redacted(&self.redactor))
    }
}

#[async_trait]
impl Checkout for RunCheckout {
    fn site(&self) -> &Site {
        &self.site
    }

    async fn has(&self, work: &Work) -> caf_ports::Result<bool> {
        self.redacted(self.has(work)).await
    }

    async fn restore(&self, work: &Work, bundle: Option<Vec<u8>>) -> caf_ports::Result<()> {
        self.redacted(self.restore(work, bundle)).await
    }

    async fn bundle(&self, work: &Work) -> caf_ports::Result<Option<Vec<u8>>> {
        self.redacted(self.bundle(work)).await
    }

    async fn read(&self, commit: &CommitId, path: &str) -> caf_ports::Result<Option<String>> {
        self.redacted(self.repository.read(commit, path)).await
    }

    async fn diff(&self, work: &Work, limit: usize) -> caf_ports::Result<String> {
        self.redacted(self.diff(work, limit)).await
    }

    async fn reset(&self, work: &Work, revision: Revision) -> caf_ports::Result<()> {
        self.redacted(self.reset(work, revision)).await
    }

    async fn reuse_for_agents(&self, work: &Work, revision: Revision, what: &Reusable) -> bool {
        or_warn(self.redacted(self.reuse_for_agents(work, revision, what)).await)
    }

    async fn is_set_up(&self) -> bool {
        self.held.slot.of_run(SET_UP).exists()
    }

    async fn mark_set_up(&self) -> caf_ports::Result<()> {
        self.redacted(self.mark_set_up()).await
    }

    async fn holds_turn(&self, work: &Work, conversation: UniqueId) -> bool {
        turn::holds_turn(&self.held.slot, work, conversation)
    }

    async fn begin_turn(
        &self,
        work: &Work,
        rules: &WriteRules,
        conversation: UniqueId,
        continuing: bool,
    ) -> caf_ports::Result<()> {
        self.redacted(self.begin_turn(work, rules, conversation, continuing)).await
    }

    async fn end_turn(&self, work: &Work, rules: &WriteRules) -> caf_ports::Result<AgentChanges> {
        self.redacted(self.end_turn(work, rules)).await
    }

    async fn attach(&self, attachments: Vec<(String, Vec<u8>)>) -> caf_ports::Result<()> {
        self.redacted(async { Ok(attachments::attach(&self.held.slot, &attachments)?) }).await
    }

    async fn has_attachments(&self) -> bool {
        attachments::has_attachments(&self.held.slot)
    }

    async fn keep_pictures(&self, work: &Work, files: Vec<(String, Arc<[u8]>)>) -> caf_ports::Result<Option<Snapshot>> {
        self.redacted(self.keep_pictures(work, files)).await
    }

    async fn merge_in_base(&self, work: &Work) -> caf_ports::Result<Snapshot> {
        self.redacted(self.merge_in_base(work)).await
    }

    async fn commit(&self, work: &Work, edits: &[Edit], message: &str, at: Timestamp) -> caf_ports::Result<Snapshot> {
        self.redacted(self.commit(work, edits, message, at)).await
    }

    async fn push(&self, work: &Work, branch: &str, seen: Option<&CommitId>) -> caf_ports::Result<Pushed> {
        self.redacted(self.push(work, branch, seen)).await
    }

    async fn replay(
        &self,
        work: &Work,
        seen: Option<&CommitId>,
        message: &str,
        at: Timestamp,
    ) -> caf_ports::Result<Merged> {
        self.redacted(self.replay(work, seen, message, at)).await
    }

    async fn merge_remote(
        &self,
        work: &Work,
        seen: Option<&CommitId>,
        message: &str,
        at: Timestamp,
    ) -> caf_ports::Result<Merged> {
        self.redacted(self.merge_remote(work, seen, message, at)).await
    }

    async fn manual_changes(&self, work: &Work, since: &CommitId) -> caf_ports::Result<String> {
        self.redacted(self.manual_changes(work, since)).await
    }
}

#[async_trait]
impl CheckTrees for RunCheckout {
    async fn sources(&self, work: &Work, wanted: PathFilter) -> caf_ports::Result<Sources> {
        let work = work.clone();
        self.redacted(self.repository.look(move |objects| sources::read(objects, &work, &*wanted))).await
    }

    async fn lay(&self, work: &Work, tree: Side, layout: &Layout, fresh: bool) -> caf_ports::Result<Site> {
        self.redacted(self.lay(work, tree, layout, fresh)).await
    }

    async fn rewritten(&self, tree: Side) -> caf_ports::Result<Vec<String>> {
        self.redacted(self.rewritten(tree)).await
    }

    async fn keep(&self, work: &Work, what: &Reusable) {
        or_warn(self.redacted(self.keep(work, what)).await);
    }

    async fn reuse(&self, work: &Work, tree: Side, layout: &Layout, what: &Reusable) -> bool {
        or_warn(self.redacted(self.reuse(work, tree, layout, what)).await)
    }

    async fn recall(&self, key: UniqueId) -> Option<Vec<u8>> {
        remembered::recall(&self.folder.remembered(), key).await
    }

    async fn remember(&self, key: UniqueId, bytes: Vec<u8>) {
        let folder = self.folder.remembered();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || remembered::remember(&folder, key, &bytes)).await {
            tracing::warn!(%error, "could not keep a result for later runs");
        }
    }
}

/// Reuse only saves time, so its failure fails no step.
fn or_warn<T: Default>(result: caf_ports::Result<T>) -> T {
    result.inspect_err(|error| tracing::warn!(%error, "installed files cannot be reused")).unwrap_or_default()
}
