use serde::{Deserialize, Serialize};

use super::{Brief, Comment, CommentId, CommitId, Issue, RepoName, TicketKey, Timestamp};

/// Something that happened outside, as a webhook or a poll reports it. Nobody's permission has been checked yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Trigger {
    /// A ticket got the ready label or entered the ready state, at the tracker's time `at`.
    Ready { target: Target, brief: Brief, by: String, at: Timestamp },
    /// A ticket that only some may read was made ready or given a command. Its pull request would show it to all.
    Confidential { target: Target, issue: Issue, by: String, at: Timestamp },
    /// A ticket was closed or cancelled.
    Closed { target: Target, issue: Issue, at: Timestamp },
    /// A new comment on a ticket.
    IssueComment { target: Target, issue: Issue, comment: Comment },
    /// A new comment in a pull request's conversation.
    PullComment { repo: RepoName, number: u64, comment: Comment },
    /// A new reply in an inline thread.
    Reply { repo: RepoName, number: u64, root: CommentId, comment: Comment },
    /// A submitted review that requests changes. `review` holds the review's own id and its text, which may be empty.
    ChangesRequested { repo: RepoName, number: u64, review: Comment },
    /// A build of `commit` on `branch` failed or timed out. `build` names it and its attempt.
    BuildFailed { repo: RepoName, branch: String, commit: CommitId, build: String },
    /// A branch that is no ticket's got a new tip.
    BranchMoved { repo: RepoName, branch: String, commit: CommitId },
    /// A pull request from a branch of `repo` itself was merged or closed.
    PullClosed { repo: RepoName, number: u64, branch: String, merged: bool, at: Timestamp },
    /// A comment that cancels, whose author the service itself names as a member of the team. See
    /// [`Trigger::by_member`].
    MembersCancel(Box<Trigger>),
}

/// How a tracker names a ticket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Key(TicketKey),
    /// The key is the repository's project's prefix and this number.
    Numbered {
        repo: RepoName,
        number: u64,
    },
}

impl Trigger {
    /// When it happened, by its service's clock, where the service says.
    pub fn at(&self) -> Option<Timestamp> {
        match self {
            Self::Ready { at, .. }
            | Self::Confidential { at, .. }
            | Self::Closed { at, .. }
            | Self::PullClosed { at, .. } => Some(*at),
            Self::IssueComment { comment, .. }
            | Self::PullComment { comment, .. }
            | Self::Reply { comment, .. }
            | Self::ChangesRequested { review: comment, .. } => Some(comment.at),
            Self::MembersCancel(comment) => comment.at(),
            Self::BuildFailed { .. } | Self::BranchMoved { .. } => None,
        }
    }

    /// The repository in which it happened. `None` for a tracker that is no git host.
    pub fn repo(&self) -> Option<&RepoName> {
        match self {
            Self::Ready { target, .. }
            | Self::Confidential { target, .. }
            | Self::Closed { target, .. }
            | Self::IssueComment { target, .. } => match target {
                Target::Numbered { repo, .. } => Some(repo),
                Target::Key(_) => None,
            },
            Self::PullComment { repo, .. }
            | Self::Reply { repo, .. }
            | Self::ChangesRequested { repo, .. }
            | Self::BuildFailed { repo, .. }
            | Self::BranchMoved { repo, .. }
            | Self::PullClosed { repo, .. } => Some(repo),
            Self::MembersCancel(comment) => comment.repo(),
        }
    }

    /// Names the source event, alike whether a webhook or a poll saw it.
    pub fn source_id(&self) -> String {
        // Each host numbers its comments and builds by itself.
        let on_host = |repo: &RepoName, id: String| repo.host().map(|host| format!("{host}:{id}")).unwrap_or(id);
        match self {
            Self::Ready { brief, at, .. } => format!("ready:{}:{}", brief.issue.id, at.0),
            Self::Confidential { issue, at, .. } => format!("confidential:{}:{}", issue.id, at.0),
            Self::Closed { issue, at, .. } => format!("closed:{}:{}", issue.id, at.0),
            Self::IssueComment { target: Target::Key(_), comment, .. } => format!("comment:{}", comment.id),
            Self::IssueComment { target: Target::Numbered { repo, .. }, comment, .. }
            | Self::PullComment { repo, comment, .. } => on_host(repo, format!("comment:{}", comment.id)),
            Self::Reply { repo, comment, .. } => on_host(repo, format!("reply:{}", comment.id)),
            Self::ChangesRequested { repo, review, .. } => on_host(repo, format!("review:{}", review.id)),
            Self::MembersCancel(comment) => comment.source_id(),
            Self::BuildFailed { repo, commit, build, .. } => on_host(repo, format!("build:{commit}:{build}")),
            Self::BranchMoved { repo, branch, commit } => format!("moved:{repo}:{branch}:{commit}"),
            Self::PullClosed { repo, number, at, .. } => format!("pull-closed:{repo}#{number}:{}", at.0),
        }
    }
}
