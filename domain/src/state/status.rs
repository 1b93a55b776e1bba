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
        /// Set if a fix of review comments caused the stop. A later one that passes puts this status back.
        before_comment_fix: Option<Box<TicketStatus>>,
    },
    Done,
}

impl TicketStatus {
    pub fn is_past_planning(&self) -> bool {
        !matches!(self, Self::Planning(_) | Self::AwaitingApproval)
    }

    pub fn before_comment_fix(&self) -> Option<&Self> {
        if let Self::Stopped { before_comment_fix, .. } = self { before_comment_fix.as_deref() } else { None }
    }
}
