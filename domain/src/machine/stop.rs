use serde::{Deserialize, Serialize};

use crate::reports::Question;
use crate::{Artifact, Gate, LeftOut, RunResult, SetupProblem, TaskFiles};

/// A gate's no, with what an implementer or a person needs in order to act on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setback {
    pub gate: Gate,
    /// A sentence of Markdown.
    pub reason: String,
    /// The file that `details` is the text of. `None` when they are CAF's own words.
    pub report: Option<Artifact>,
    pub details: String,
}

impl Setback {
    pub fn new(gate: Gate, reason: impl Into<String>, details: impl Into<String>) -> Self {
        Self { gate, reason: reason.into(), report: None, details: details.into() }
    }

    pub fn with_report(gate: Gate, reason: impl Into<String>, report: Artifact, files: &TaskFiles) -> Self {
        Self { report: Some(report), ..Self::new(gate, reason, files.text(report).unwrap_or_default()) }
    }
}

/// Why a run ends before it has passed every gate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stop {
    Clarify(Vec<Question>),
    Approval,
    /// The spec cannot be worked from, for this reason.
    Spec(String),
    Gate(Setback),
    /// Nothing failed, and every criterion is one that a person must check.
    OnlyManual,
    Unfaithful(Vec<LeftOut>),
    /// A review job's report could not be read, for this reason.
    NoReview(String),
    Budget,
    Cancelled,
    Setup(SetupProblem),
    /// A step was refused, or crashed at every attempt.
    Broke(String),
    WorkLost(String),
}

impl Stop {
    pub fn result(&self) -> RunResult {
        match self {
            Self::Clarify(_) => RunResult::NeedsAnswers,
            Self::Approval => RunResult::NeedsApproval,
            Self::Spec(_) | Self::Gate(_) | Self::OnlyManual | Self::Unfaithful(_) | Self::Budget => {
                RunResult::NeedsPerson
            }
            Self::Cancelled => RunResult::Cancelled,
            Self::NoReview(_) | Self::Setup(_) | Self::Broke(_) | Self::WorkLost(_) => RunResult::Failed,
        }
    }

    pub fn gate(&self) -> Option<Gate> {
        match self {
            Self::Gate(setback) => Some(setback.gate),
            Self::OnlyManual => Some(Gate::Validate),
            Self::Unfaithful(_) => Some(Gate::Implementation),
            _ => None,
        }
    }

    /// It is about the run, not the work, so a resume goes on with the very stage that it cut short.
    pub fn interrupts(&self) -> bool {
        matches!(self, Self::Budget | Self::Cancelled | Self::Setup(_) | Self::Broke(_) | Self::NoReview(_))
    }

    pub fn opens_draft(&self) -> bool {
        matches!(self.result(), RunResult::NeedsApproval | RunResult::NeedsPerson)
    }
}
