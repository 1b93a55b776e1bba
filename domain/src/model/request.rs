use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Brief, Comment, CommentId, CommitId, Issue, Thread, Timestamp, UniqueId};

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
    /// Resume with a note, which may be empty. A note also reopens a finished run, and turns down a spec that waits for
    /// approval.
    Resume(Note),
    /// Tell the agents something. A planner or implementer at work hears it at once.
    Steer(Note),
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
    /// A command on a pull request that is closed by now. The ticket refuses it, unless it has taken it already.
    TooLate {
        pull: u64,
    },
    /// A build of `commit` is red.
    FixBuild {
        commit: CommitId,
    },
    /// The base branch has moved, so the pull request may conflict with it.
    ResolveConflict,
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
    /// A request whose saved form is damaged, or was written by a newer version.
    Unreadable,
}

impl Request {
    pub(crate) fn brief(&self) -> Option<&Brief> {
        match self {
            Self::Ready { brief, .. } => Some(brief),
            _ => None,
        }
    }

    pub(crate) fn note(&self) -> Option<&Note> {
        if let Self::Resume(note) | Self::Steer(note) = self { Some(note) } else { None }
    }

    /// The issue on which it was asked.
    pub(crate) fn issue(&self) -> Option<&Issue> {
        match self {
            Self::Ready { brief, .. } => Some(&brief.issue),
            Self::Cancel { from } | Self::Resume(Note { from, .. }) | Self::Steer(Note { from, .. }) => match from {
                Some(Thread::Issue(issue)) => Some(issue),
                _ => None,
            },
            _ => None,
        }
    }

    /// The pull request on which it was asked.
    pub(crate) fn pull(&self) -> Option<u64> {
        match self {
            Self::Retry { pull } => *pull,
            Self::Resume(Note { from: Some(Thread::Pull(pull)), .. }) => Some(pull.number),
            Self::Approve { pull, .. } | Self::Review { pull } | Self::Fix { pull, .. } | Self::TooLate { pull } => {
                Some(*pull)
            }
            _ => None,
        }
    }

    pub(crate) fn is_review_or_fix(&self) -> bool {
        matches!(self, Self::Review { .. } | Self::Fix { .. })
    }

    pub(crate) fn is_auto_fix(&self) -> bool {
        matches!(self, Self::FixBuild { .. } | Self::ResolveConflict)
    }

    /// It asks for the ticket to be started, or resumed from wherever it stands.
    pub(crate) fn is_start(&self) -> bool {
        matches!(self, Self::Ready { .. } | Self::Retry { .. } | Self::Resume(_))
    }

    /// It asks for the ticket itself to be worked on.
    #[doc(hidden)]
    pub fn is_for_pipeline(&self) -> bool {
        self.is_start() || matches!(self, Self::Approve { .. })
    }

    /// It comes from a reply or a submitted review, and not from a command.
    pub(crate) fn is_reply(&self) -> bool {
        matches!(self, Self::Fix { scope: FixScope::Scoped { .. }, .. })
    }
}

/// What a person says to a ticket's agents.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// The comment that held it, or an id of its own.
    pub id: CommentId,
    pub author: String,
    pub text: String,
    pub at: Timestamp,
    /// Where it was said; `None` is the shell.
    pub from: Option<Thread>,
}

impl Note {
    /// Agents are shown no more of one.
    pub const MAX_BYTES: usize = 60_000;

    /// One from a shell or a program.
    pub fn new(text: &str, now: Timestamp) -> Self {
        let id = CommentId(UniqueId::derive(&format!("{now}:{text}")).to_string());
        Self { id, author: "operator".into(), text: text.trim().into(), at: now, from: None }
    }

    /// Says why agents cannot be given it.
    pub fn check(&self) -> Result<(), String> {
        match self.text.len() {
            0 => Err("The note is empty.".into()),
            1..=Self::MAX_BYTES => Ok(()),
            _ => Err(format!("The note is longer than {} bytes.", Self::MAX_BYTES)),
        }
    }
}

/// Which comments a fix deals with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FixScope {
    /// Every open thread and conversation comment, and the text of each review.
    #[default]
    Global,
    /// The inline threads with these `roots`; and these `reviews`, which request changes, with their authors' threads.
    Scoped { roots: BTreeSet<CommentId>, reviews: Vec<Comment> },
}

impl FixScope {
    pub(crate) fn is_global(&self) -> bool {
        *self == Self::Global
    }

    /// Widens this scope to cover `other` too.
    pub(crate) fn extend(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Scoped { roots, reviews }, Self::Scoped { roots: more_roots, reviews: more_reviews }) => {
                roots.extend(more_roots.iter().cloned());
                reviews.extend(more_reviews.iter().cloned());
            }
            _ => *self = Self::Global,
        }
    }
}

/// A request in a ticket's inbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InboxEntry {
    /// A ticket takes each source event once.
    pub source_id: String,
    pub request: Request,
    /// When it was asked, by the service's clock. Permission lookups can make requests arrive out of that order.
    pub asked_at: Option<Timestamp>,
}

impl InboxEntry {
    /// How the source id of an operator's [act](crate::view::Act) starts. Those are noted on the ticket.
    pub const ACT: &str = "act:";

    /// A request from a shell or a program. It needs no lookup, so no cancel can overtake it; only a cancel needs a time.
    pub fn direct(source_id: String, request: Request, now: Timestamp) -> Self {
        let asked_at = matches!(request, Request::Cancel { .. }).then(|| now.earlier_by(Timestamp::CLOCK_SKEW));
        Self { source_id, request, asked_at }
    }
}
