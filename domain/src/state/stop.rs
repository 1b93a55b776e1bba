use serde::{Deserialize, Serialize};

use crate::reports::Question;
use crate::{Agent, Artifact, Gate, LeftOut, Limit, PauseCause, RunResult, SetupProblem, TaskFiles};

/// Why the work did not pass a gate, for the implementer or person who must act on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateFailure {
    pub gate: Gate,
    /// A sentence of Markdown.
    pub reason: String,
    /// The file that `details` is the text of. `None` when they are CAF's own words.
    pub report: Option<Artifact>,
    pub details: String,
}

impl GateFailure {
    pub fn new(gate: Gate, reason: impl Into<String>, details: impl Into<String>) -> Self {
        Self { gate, reason: reason.into(), report: None, details: details.into() }
    }

    pub fn with_report(gate: Gate, reason: impl Into<String>, report: Artifact, files: &TaskFiles) -> Self {
        Self { report: Some(report), ..Self::new(gate, reason, files.text(report).unwrap_or_default()) }
    }
}

/// Why a run ends before it has passed every gate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    Clarify(Vec<Question>),
    Approval,
    /// The spec cannot be worked from, for this reason.
    Spec(String),
    Gate(GateFailure),
    /// Nothing failed, and every criterion is one that a person must check.
    OnlyManual,
    /// Git cannot hold these changes as they are.
    Uncommittable(Vec<LeftOut>),
    /// A review job's report could not be read, for this reason.
    NoReview(String),
    Budget,
    /// The sandbox ended this agent.
    OverLimit(Agent, Limit),
    Cancelled,
    Setup(SetupProblem),
    /// A step was refused, or crashed at every attempt.
    Error(String),
    /// No checkout, checkpoint or branch has the run's commits.
    WorkLost(String),
}

/// Why no agent can start for a while. The run then goes on by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    Pause(PauseCause),
    DayBudget,
}

impl Stop {
    pub fn result(&self) -> RunResult {
        match self {
            Self::Clarify(_) => RunResult::NeedsAnswers,
            Self::Approval => RunResult::NeedsApproval,
            Self::Spec(_)
            | Self::Gate(_)
            | Self::OnlyManual
            | Self::Uncommittable(_)
            | Self::Budget
            | Self::OverLimit(..) => RunResult::NeedsPerson,
            Self::Cancelled => RunResult::Cancelled,
            Self::NoReview(_) | Self::Setup(_) | Self::Error(_) | Self::WorkLost(_) => RunResult::Failed,
        }
    }

    pub fn gate(&self) -> Option<Gate> {
        match self {
            Self::Gate(failure) => Some(failure.gate),
            Self::OnlyManual => Some(Gate::Validate),
            Self::Uncommittable(_) => Some(Gate::Implementation),
            _ => None,
        }
    }

    /// Nothing is wrong with the work, so a retry continues the stage that was running.
    pub fn is_interruption(&self) -> bool {
        matches!(
            self,
            Self::Budget | Self::OverLimit(..) | Self::Cancelled | Self::Setup(_) | Self::Error(_) | Self::NoReview(_)
        )
    }

    pub fn opens_draft(&self) -> bool {
        matches!(self.result(), RunResult::NeedsApproval | RunResult::NeedsPerson)
    }
}
