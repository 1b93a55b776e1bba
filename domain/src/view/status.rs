//! A run's status, and why it is not progressing.

use serde::{Deserialize, Serialize};

use super::{RunState, RunSummary};
use crate::{Job, RunResult};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Queued,
    Running,
    Parked,
    NeedsAnswers,
    NeedsApproval,
    NeedsPerson,
    Failed,
    Cancelled,
    Succeeded,
}

impl Status {
    pub const ALL: [Self; 9] = [
        Self::Queued,
        Self::Running,
        Self::Parked,
        Self::NeedsAnswers,
        Self::NeedsApproval,
        Self::NeedsPerson,
        Self::Failed,
        Self::Cancelled,
        Self::Succeeded,
    ];
}

impl From<RunResult> for Status {
    fn from(result: RunResult) -> Self {
        match result {
            RunResult::Succeeded => Self::Succeeded,
            RunResult::NeedsAnswers => Self::NeedsAnswers,
            RunResult::NeedsApproval => Self::NeedsApproval,
            RunResult::NeedsPerson => Self::NeedsPerson,
            RunResult::Cancelled => Self::Cancelled,
            RunResult::Failed => Self::Failed,
        }
    }
}

/// The parts of a list of runs, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    /// Waiting for a person.
    Attention,
    /// Queued, running or parked: no person is needed.
    Active,
    Finished,
}

impl RunSummary {
    pub fn status(&self) -> Status {
        match self.state {
            RunState::Queued { .. } => Status::Queued,
            RunState::Running { .. } => Status::Running,
            RunState::Parked { .. } => Status::Parked,
            RunState::Ended { result, .. } => result.into(),
        }
    }

    pub fn group(&self) -> Group {
        match self.result() {
            None => Group::Active,
            Some(RunResult::Succeeded | RunResult::Cancelled) => Group::Finished,
            Some(_) if self.is_overtaken() => Group::Finished,
            Some(_) => Group::Attention,
        }
    }

    /// Why the run is not progressing, as a line of Markdown.
    pub fn reason(&self) -> Option<&str> {
        match &self.state {
            RunState::Queued { interrupted: true } => Some("Its worker stopped. The next free worker goes on with it."),
            RunState::Queued { interrupted: false } => Some("Waiting for a free worker."),
            RunState::Running { .. } => None,
            RunState::Parked { reason, .. } | RunState::Ended { reason, .. } => Some(reason),
        }
    }

    /// What a person is to do, as a line of Markdown.
    pub fn next_step(&self) -> Option<&str> {
        match self.state {
            RunState::Queued { .. } => {
                Some("If no other run is under way, check that `caf up` or `caf worker` is running.")
            }
            _ if self.is_overtaken() => None,
            _ => self.details.next_step.as_deref(),
        }
    }

    /// Whether nothing is left to do for this run. A later job does not replace a pipeline: reviewing a stopped
    /// pipeline's draft does not fix it.
    pub(super) fn is_overtaken(&self) -> bool {
        self.closed.is_some() || (self.superseded && self.job != Job::Pipeline)
    }
}
