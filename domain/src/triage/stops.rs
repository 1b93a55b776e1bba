//! Cancels and closings, which never wait behind other triggers or for a service.

use std::time::Duration;

use super::Command;
use crate::Trigger;

/// How long a member's cancel waits to hear that its author is no writer. After that it counts: a run can be resumed,
/// but what it spends cannot be got back.
pub const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

/// The parts of the queue. Each has its own takers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// What no stranger can send, and needs no answer from a service.
    Stops,
    Others,
}

impl Trigger {
    /// Notes that the service names the comment's author as a member of the team. It matters only for a cancel.
    pub fn by_member(self) -> Self {
        if self.is_cancel() { Self::MembersCancel(self.into()) } else { self }
    }

    #[doc(hidden)]
    pub fn lane(&self) -> Lane {
        match self {
            Self::Closed { .. } | Self::PullClosed { .. } | Self::MembersCancel(_) => Lane::Stops,
            _ => Lane::Others,
        }
    }

    fn is_cancel(&self) -> bool {
        matches!(self, Self::IssueComment { comment, .. } | Self::PullComment { comment, .. }
            if Command::of(comment) == Some(Command::Cancel))
    }
}

/// Whether the trigger is a cancel or a closing, which the kill switch lets through.
pub fn only_stops(trigger: &Trigger) -> bool {
    trigger.lane() == Lane::Stops || trigger.is_cancel()
}
