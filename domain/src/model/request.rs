use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Brief, CommentId, CommitId, Issue, Thread, Timestamp};

/// What a permitted person asks of a ticket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Start the ticket, or resume it if it has a branch.
    Ready {
        brief: Brief,
        at: Timestamp,
    },
    /// Resume a stopped run. `pull` is where it was asked; `None` is the shell.
    Retry {
        pull: Option<u64>,
    },
    /// Approve the spec as it stands in `commit`.
    Approve {
        pull: u64,
        commit: CommitId,
    },
    Review {
        pull: u64,
    },
    Fix {
        pull: u64,
        scope: FixScope,
    },
    /// `from` is where it was asked; `None` is the shell.
    Cancel {
        from: Option<Thread>,
    },
    /// The ticket was closed in its tracker.
    Closed {
        issue: Issue,
    },
}

impl Request {
    pub(crate) fn brief(&self) -> Option<&Brief> {
        match self {
            Self::Ready { brief, .. } => Some(brief),
            _ => None,
        }
    }

    /// The pull request on which it was asked.
    pub(crate) fn pull(&self) -> Option<u64> {
        match self {
            Self::Retry { pull } => *pull,
            Self::Approve { pull, .. } | Self::Review { pull } | Self::Fix { pull, .. } => Some(*pull),
            Self::Ready { .. } | Self::Cancel { .. } | Self::Closed { .. } => None,
        }
    }

    pub(crate) fn is_follow_up(&self) -> bool {
        matches!(self, Self::Review { .. } | Self::Fix { .. })
    }

    pub(crate) fn is_reply(&self) -> bool {
        matches!(self, Self::Fix { scope: FixScope::Threads(_), .. })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FixScope {
    /// Every open thread and conversation comment.
    #[default]
    Global,
    /// The inline threads with these roots.
    Threads(BTreeSet<CommentId>),
}

/// A request in a ticket's inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InboxEntry {
    /// A ticket takes each source event once.
    pub source_id: String,
    pub request: Request,
}
