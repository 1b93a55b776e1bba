//! Merges the base branch in, and leaves the conflicts marked for the implementers.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::machine::context::RunContext;
use crate::machine::step::{CheckoutOp, Outcome, Step};
use crate::state::{RunKind, RunView};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct MergeBase {}

impl StageLogic for MergeBase {
    fn enter(_: &mut RunContext) -> Result<Self, Verdict> {
        Ok(Self {})
    }

    fn next(&self, view: RunView) -> Effect {
        Effect::Step(Step::in_checkout(view.run, CheckoutOp::MergeBase))
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let (Outcome::BaseMerged(snapshot), RunKind::ResolveConflict { merged, .. }) = (outcome, &mut cx.run.kind)
        else {
            return Some(Verdict::bug());
        };
        *merged = Some(snapshot.work.code.clone());
        cx.run.snapshot = snapshot.into();
        Some(Verdict::PASSED)
    }
}
