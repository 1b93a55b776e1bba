use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Comment, CommentId, CommitId, Issue, RepoName, Timestamp};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    /// The host's own handle, where it needs one besides the number.
    pub node_id: String,
    pub url: String,
    pub title: String,
    pub body: String,
    pub open: bool,
    pub draft: bool,
    pub head_branch: String,
    pub head_commit: CommitId,
    /// `None` when the fork that held the head is gone.
    pub head_repo: Option<RepoName>,
}

/// A pull request that was merged, or closed unmerged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClosedPull {
    pub number: u64,
    pub merged: bool,
    pub closed_at: Timestamp,
}

/// What CAF wants a pull request to say.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NewPull {
    pub head_branch: String,
    pub base_branch: String,
    pub title: String,
    pub body: String,
    pub draft: bool,
}

impl NewPull {
    /// One that is no Draft.
    pub fn new(head_branch: &str, base_branch: &str, title: &str, body: &str) -> Self {
        let [head_branch, base_branch, title, body] = [head_branch, base_branch, title, body].map(String::from);
        Self { head_branch, base_branch, title, body, draft: false }
    }

    pub fn with_draft(self, draft: bool) -> Self {
        Self { draft, ..self }
    }
}

/// A pull request's conversation, or one of its inline threads.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PullThread {
    pub repo: RepoName,
    pub number: u64,
    /// The first comment of an inline thread; `None` for the conversation.
    pub root: Option<CommentId>,
}

impl PullThread {
    /// The pull request's own conversation.
    pub fn conversation(repo: &RepoName, number: u64) -> Self {
        Self { repo: repo.clone(), number, root: None }
    }
}

/// Any place where CAF comments.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Thread {
    Issue(Issue),
    Pull(PullThread),
}

/// Inline comments on one place in the diff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewThread {
    pub root: CommentId,
    pub path: String,
    /// The first line, if the thread is about several. `line` is then the last.
    pub start_line: Option<u64>,
    pub line: Option<u64>,
    pub diff_hunk: String,
    pub resolved: bool,
    /// When each comment that has been edited was last changed.
    pub edited: BTreeMap<CommentId, Timestamp>,
    /// Oldest first, starting with the root.
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewReview {
    pub commit: CommitId,
    pub kind: ReviewKind,
    pub body: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewKind {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Submitted {
    Posted,
    /// The host takes only comments from the pull request's own author.
    OwnPullRequest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitStatus {
    pub commit: CommitId,
    pub context: String,
    pub passed: bool,
    /// At most 140 characters.
    pub description: String,
}

impl CommitStatus {
    /// The status that CAF itself sets.
    pub const OWN_CONTEXT: &str = "caf/acceptance";
}

/// A CI job that failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedJob {
    pub name: String,
    pub url: Option<String>,
    /// At most [`FailedJob::LOG_BYTES`] of its log, up to its last error. Without a log, what the host says of the job.
    pub log: String,
}

impl FailedJob {
    pub const LOG_BYTES: usize = 16_000;
}
