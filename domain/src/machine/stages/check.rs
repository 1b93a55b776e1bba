//! CAF runs the project's checks and the criteria's commands itself, before any validator is paid.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::machine::context::RunContext;
use crate::machine::step::{CheckoutOp, Outcome, Step, WRONG_OUTCOME};
use crate::state::{GateFailure, RunView, Stop};
use crate::{Cost, Evidence, Examined, Gate, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Check {}

impl StageLogic for Check {
    fn enter(_: &mut RunContext) -> Result<Self, Verdict> {
        Ok(Self {})
    }

    fn next(&self, view: RunView) -> Effect {
        Effect::Step(Step::in_checkout(view.run, CheckoutOp::Examine(view.check_plan().into())))
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let evidence = match evidence_of(outcome, cx) {
            Ok(evidence) => evidence,
            Err(stop) => return Some(Verdict::Stop(stop)),
        };
        let verdict = if evidence.failed() {
            let (reason, details) = (text::evidence::failure_reason(&evidence), text::evidence::failures(&evidence));
            Verdict::Failed(GateFailure::new(Gate::Validate, reason, details))
        } else {
            cx.ticket.changed_tests = cx.view().check_plan().declared;
            Verdict::PASSED
        };
        cx.run.verdicts.evidence = cx.run.judged(evidence);
        Some(verdict)
    }
}

/// `Err` if the change could not be judged, which no implementer can fix.
pub(super) fn evidence_of(outcome: Outcome, cx: &mut RunContext) -> Result<Evidence, Stop> {
    let Outcome::Examined { examined, snapshot, took } = outcome else { return Err(Stop::Error(WRONG_OUTCOME.into())) };
    if let Some(snapshot) = snapshot {
        cx.run.snapshot = (*snapshot).into();
    }
    cx.ticket.add_to_ledger(None, 1, Cost::default(), took);
    match *examined {
        Examined::Judged(evidence) => Ok(evidence),
        Examined::Broken(problem) => Err(Stop::Setup(problem)),
        Examined::NeedsCredentials(run) => {
            let output = text::markdown::code_block(&run.tail);
            Err(Stop::Gate(GateFailure::new(Gate::Validate, text::NEEDS_CREDENTIALS, output)))
        }
    }
}
