use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::toolchain::Reusable;
use caf_domain::{
    AgentChanges, CommitId, Edit, LoggedCommit, Merged, Project, Pushed, RemoteState, Revision, Snapshot, TicketKey,
    Timestamp, UniqueId, Work, WriteRules,
};

use crate::{CheckTrees, Result, Site};

/// Git: one mirror per repository, and the checkouts that borrow from it.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// Fetches the base branch and the ticket's branch. A missing base branch is a refusal.
    async fn remote_state(&self, project: &Project, key: &TicketKey) -> Result<RemoteState>;

    /// The last hundred commits up to `tip`, which [`Workspace::remote_state`] has just given, newest first.
    async fn log(&self, project: &Project, tip: &CommitId) -> Result<Vec<LoggedCommit>>;

    /// The paths at which `work.parent` conflicts with `work.trusted`.
    async fn conflicts(&self, project: &Project, key: &TicketKey, work: &Work) -> Result<Vec<String>>;

    /// A checkout for this run alone. It is the one that the run last used on this machine, if that survives and
    /// nothing runs in it any more; otherwise a new one. Dropping it leaves it on disk.
    async fn checkout(&self, project: &Project, key: &TicketKey, run: UniqueId) -> Result<Box<dyn Checkout>>;

    /// The run is over: deletes its checkouts, or frees a persistent one for the next run.
    async fn discard(&self, project: &Project, run: UniqueId) -> Result<()>;

    /// The project's tickets that have a checkout on this machine.
    async fn tickets(&self, project: &Project) -> Result<Vec<TicketKey>>;

    /// Deletes the checkouts that are not in use, and were last used before `before` or belong to no run.
    async fn prune(&self, before: Timestamp) -> Result<()>;
}

/// A working tree for agents, and CAF's own git directory for it, which no agent can reach.
///
/// Every call is safe to repeat, and relies on nothing that an earlier call left in the working tree, except where it
/// says so. Those that take a [`Work`] require that [`Checkout::has`] is true for it.
#[async_trait]
pub trait Checkout: CheckTrees {
    fn site(&self) -> &Site;

    /// Whether the commits of `work` are here.
    async fn has(&self, work: &Work) -> Result<bool>;

    /// Gets the commits of `work` from `bundle`, and fetches those that it lacks, such as a `work.parent` that is newer
    /// than `work.head`. A refusal if one is in neither place.
    async fn restore(&self, work: &Work, bundle: Option<Vec<u8>>) -> Result<()>;

    /// A git bundle of the commits from `work.base` to `work.head`. `None` if there are none, or it would be too large.
    async fn bundle(&self, work: &Work) -> Result<Option<Vec<u8>>>;

    /// A file of a commit, as text. Links within the commit are followed.
    async fn read(&self, commit: &CommitId, path: &str) -> Result<Option<String>>;

    /// The change from `work.base` to `work.head` as a patch, without the task folders. If that is over `limit` bytes,
    /// it is the list of changed files instead, cut at that length.
    async fn diff(&self, work: &Work, limit: usize) -> Result<String>;

    /// Resets the working tree to the `revision` of `work`, submodules and LFS files included. Ignored files stay,
    /// except at [`Revision::Base`]: the set-up there is trusted, so it must find nothing that an agent wrote.
    ///
    /// Call it before any command runs at the site: [`Checkout::begin_turn`] assumes the working tree is unchanged
    /// since [`Checkout::end_turn`].
    async fn reset(&self, work: &Work, revision: Revision) -> Result<()>;

    /// [`CheckTrees::reuse`] for the agents' tree, which has just been reset to `revision`.
    async fn reuse_for_agents(&self, _work: &Work, _revision: Revision, _what: &Reusable) -> bool {
        false
    }

    /// Whether this run has called [`Checkout::mark_set_up`] here.
    async fn is_set_up(&self) -> bool;

    /// The set-up hook has run. The untracked files that it made are from now on treated as ignored.
    async fn mark_set_up(&self) -> Result<()>;

    /// Whether the working tree still holds an earlier attempt of this conversation, which began or ended at `work`.
    async fn holds_turn(&self, work: &Work, conversation: UniqueId) -> bool;

    /// Readies the working tree for an agent. When `continuing`, its unfinished changes stay and `rules.prepare` is not
    /// applied again; otherwise this starts with a [`Checkout::reset`].
    async fn begin_turn(&self, work: &Work, rules: &WriteRules, conversation: UniqueId, continuing: bool)
    -> Result<()>;

    /// Snapshots the working tree after [`Checkout::begin_turn`], without the changes outside `rules.scope`. The task
    /// folder is taken even if the repository ignores it.
    async fn end_turn(&self, work: &Work, rules: &WriteRules) -> Result<AgentChanges>;

    /// Keeps these files, by name, in [`Attachment::FOLDER`](caf_domain::Attachment::FOLDER) for every later turn.
    async fn attach(&self, files: Vec<(String, Vec<u8>)>) -> Result<()>;

    /// Whether this run has called [`Checkout::attach`] here.
    async fn has_attachments(&self) -> bool;

    /// A snapshot whose task folder has these files, by name, as all of its
    /// [`Picture::FOLDER`](caf_domain::Picture::FOLDER). `None` if `work.head` is that already.
    async fn keep_pictures(&self, work: &Work, files: Vec<(String, Arc<[u8]>)>) -> Result<Option<Snapshot>>;

    /// A snapshot that holds `work.parent` merged with `work.trusted`, conflict markers included. Its `base` is
    /// `work.trusted`, and the next real commit has that as its second parent.
    async fn merge_in_base(&self, work: &Work) -> Result<Snapshot>;

    /// A real commit on `work.parent`, with the files of `work.head` after `edits`. The same input gives the same
    /// commit. If those files are the parent's, nothing is committed. `work.head` need not descend from `work.parent`.
    async fn commit(&self, work: &Work, edits: &[Edit], message: &str, at: Timestamp) -> Result<Snapshot>;

    /// Pushes `work.parent`, never by force, unless an outgoing blob or message holds a credential.
    ///
    /// `seen` is the last tip of the ticket's branch that the work builds on. The ticket's branch is not pushed if that
    /// would bring back `seen` or `work.base`, and the remote has dropped it.
    async fn push(&self, work: &Work, branch: &str, seen: Option<&CommitId>) -> Result<Pushed>;

    /// After [`Pushed::Rewritten`]: one commit with what `work.parent` has changed since `seen`, on the branch as it is
    /// now. Without `seen`, it has what was changed since `work.base`, on the base branch. A conflict with no paths
    /// means that the change cannot be told from what was removed.
    async fn replay(&self, work: &Work, seen: Option<&CommitId>, message: &str, at: Timestamp) -> Result<Merged>;

    /// Fetches the ticket's branch and merges it with `work.parent`. A branch that has lost `seen` is not merged.
    async fn merge_remote(&self, work: &Work, seen: Option<&CommitId>, message: &str, at: Timestamp) -> Result<Merged>;

    /// A `git diff --stat` of what people committed on the branch after `since`, or an empty string. It leaves out the
    /// base branch's commits, and [CAF's own](caf_domain::text::commit::is_own).
    async fn manual_changes(&self, work: &Work, since: &CommitId) -> Result<String>;
}
