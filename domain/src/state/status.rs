use serde::{Deserialize, Serialize};

use super::stop::GateFailure;
use crate::reports::Question;

/// How far the work on the ticket's branch has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum TicketStatus {
    /// The store has seen no run. The branch's state file may know more.
    #[default]
    Unknown,
    /// The spec is not finished. A retry runs the planner.
    Planning(Vec<Question>),
    AwaitingApproval,
    /// The code has not passed its gates. A retry runs the implementers, and shows them `failure`.
    Stopped {
        failure: Option<GateFailure>,
        by: StoppedBy,
    },
    Done,
}

/// The kind of run that left unfinished work on the branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum StoppedBy {
    Ticket,
    AutoFix,
    /// A later fix of review comments that passes puts `before` back.
    CommentFix {
        before: Box<TicketStatus>,
    },
}

impl TicketStatus {
    pub fn is_past_planning(&self) -> bool {
        !matches!(self, Self::Planning(_) | Self::AwaitingApproval)
    }

    pub fn is_stopped_by_follow_up(&self) -> bool {
        matches!(self, Self::Stopped { by: StoppedBy::AutoFix | StoppedBy::CommentFix { .. }, .. })
    }

    pub fn before_comment_fix(&self) -> Option<&Self> {
        if let Self::Stopped { by: StoppedBy::CommentFix { before }, .. } = self { Some(before) } else { None }
    }
}
