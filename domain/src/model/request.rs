use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Brief, Comment, CommentId, CommitId, Issue, Thread, Timestamp};

/// What a permitted person asks of a ticket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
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
    /// A build of `commit` is red.
    Repair {
        commit: CommitId,
    },
    /// The base branch has moved, so the pull request may conflict with it.
    Rejoin,
    /// A ticket that blocked this one was closed.
    Unblocked,
    PullClosed {
        number: u64,
        merged: bool,
    },
    /// The ticket was closed in its tracker, at the tracker's time `at`.
    Closed {
        issue: Issue,
        at: Timestamp,
    },
    /// Stands for one whose saved form is damaged, or is a newer version's.
    Unreadable,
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
            _ => None,
        }
    }

    pub(crate) fn is_follow_up(&self) -> bool {
        matches!(self, Self::Review { .. } | Self::Fix { .. })
    }

    pub(crate) fn is_errand(&self) -> bool {
        matches!(self, Self::Repair { .. } | Self::Rejoin)
    }

    /// It asks for the ticket itself to be worked on.
    pub(crate) fn is_for_pipeline(&self) -> bool {
        matches!(self, Self::Ready { .. } | Self::Retry { .. } | Self::Approve { .. })
    }

    /// Replies and reviews, which are no commands.
    pub(crate) fn is_reply(&self) -> bool {
        matches!(self, Self::Fix { scope: FixScope::Scoped { .. }, .. })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FixScope {
    /// Every open thread and conversation comment.
    #[default]
    Global,
    /// The inline threads with these `roots`; and these `reviews`, which request changes, with their authors' threads.
    Scoped { roots: BTreeSet<CommentId>, reviews: Vec<Comment> },
}

/// A request in a ticket's inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InboxEntry {
    /// A ticket takes each source event once.
    pub source_id: String,
    pub request: Request,
}
