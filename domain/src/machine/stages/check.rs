//! CAF runs the project's checks and the criteria's commands itself, before any validator is paid.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Setback, Stop, Verdict};
use crate::{CheckoutOp, Evidence, Examined, Gate, Project, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Check {}

impl Rules for Check {
    fn next(&self, case: &Case, _: &Project) -> Effect {
        Effect::Step(case.in_checkout(CheckoutOp::Examine(case.check_plan().into())))
    }

    fn apply(&mut self, outcome: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        let evidence = match evidence_of(outcome, case) {
            Ok(evidence) => evidence,
            Err(stop) => return Some(Verdict::Stop(stop)),
        };
        let setback = evidence.failed().then(|| {
            Setback::new(Gate::Validate, text::evidence::failure_reason(&evidence), text::evidence::failures(&evidence))
        });
        if setback.is_none() {
            case.record.changed_tests = case.check_plan().declared;
        }
        case.evidence = case.judged(evidence);
        setback.map(Verdict::Failed).or(Verdict::PASSED)
    }
}

/// `Err` if the change could not be judged, which no implementer can mend.
pub(super) fn evidence_of(outcome: Outcome, case: &mut Case) -> Result<Evidence, Stop> {
    let Outcome::Examined { examined, took } = outcome else { return Err(Stop::Broke(super::MISMATCH.into())) };
    case.book_commands(1, took);
    match *examined {
        Examined::Judged(evidence) => Ok(evidence),
        Examined::Broken(problem) => Err(Stop::Setup(problem)),
        Examined::NeedsCredentials(run) => Err(Stop::Gate(Setback::new(
            Gate::Validate,
            text::NEEDS_CREDENTIALS,
            text::markdown::code_block(&run.tail),
        ))),
    }
}
