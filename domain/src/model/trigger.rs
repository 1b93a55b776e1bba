use serde::{Deserialize, Serialize};

use super::{Brief, Comment, CommentId, Issue, RepoName, TicketKey, Timestamp};

/// Something that happened outside, as a webhook or a poll reports it. Nobody's permission has been checked yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    /// A ticket got the ready label or entered the ready state, at the tracker's time `at`.
    Ready { target: Target, brief: Brief, by: String, at: Timestamp },
    /// A ticket was closed or cancelled.
    Closed { target: Target, issue: Issue, at: Timestamp },
    /// A new comment on a GitHub issue.
    IssueComment { target: Target, issue: Issue, comment: Comment },
    /// A new comment in a pull request's conversation.
    PullComment { repo: RepoName, number: u64, comment: Comment },
    /// A new reply in an inline thread.
    Reply { repo: RepoName, number: u64, root: CommentId, comment: Comment },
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
    /// Names the source event, alike whether a webhook or a poll saw it.
    pub fn source_id(&self) -> String {
        match self {
            Self::Ready { brief, at, .. } => format!("ready:{}:{}", brief.issue.id, at.0),
            Self::Closed { issue, at, .. } => format!("closed:{}:{}", issue.id, at.0),
            Self::IssueComment { comment, .. } | Self::PullComment { comment, .. } => format!("comment:{}", comment.id),
            Self::Reply { comment, .. } => format!("reply:{}", comment.id),
        }
    }
}
