//! Before each agent starts, the run looks at how the checks stand on the base commit.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::context::RunContext;
use super::step::{CheckoutOp, Step};
use crate::state::{RunData, Stop};
use crate::{Baseline, Cost, EventKind, StageName, text};

/// How long the first implementer waits for the base's checks.
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct BaseLook {
    /// No agent has started since the last look.
    pub is_fresh: bool,
    /// An implementer has waited once, and no other will.
    has_waited: bool,
}

impl BaseLook {
    /// The step that must come before the next agent, if there is one.
    pub fn step(&self, stage: StageName, run: &RunData) -> Option<Step> {
        if self.is_fresh || is_known(run) || run.kind.is_review() {
            return None;
        }
        let patience = if writes_code(stage) && !self.has_waited { PATIENCE } else { Duration::ZERO };
        Some(Step::in_checkout(run, CheckoutOp::TryBase { patience }))
    }

    pub fn apply(
        &mut self,
        mut baseline: Baseline,
        took: Duration,
        stage: StageName,
        cx: &mut RunContext,
    ) -> Result<(), Stop> {
        cx.ticket.add_to_ledger(None, 0, Cost::default(), took);
        if let Some(problem) = baseline.problem.take() {
            return Err(Stop::Setup(problem));
        }
        self.is_fresh = true;
        self.has_waited |= writes_code(stage);
        if baseline.is_complete {
            cx.emit(EventKind::BaseTried { summary: text::base_summary(&baseline) });
        }
        cx.run.base_checks = Some(baseline);
        Ok(())
    }
}

/// Whether `baseline` stops this stage's agent. Code that can never be checked is not worth paying for; a spec still is.
pub(super) fn interrupts(baseline: &Baseline, stage: StageName, run: &RunData) -> bool {
    let is_new = baseline.commit == run.snapshot.work.base && !is_known(run);
    baseline.problem.is_some() && is_new && writes_code(stage)
}

fn is_known(run: &RunData) -> bool {
    run.baseline().is_some_and(|baseline| baseline.is_complete)
}

fn writes_code(stage: StageName) -> bool {
    matches!(stage, StageName::Implement | StageName::Fix)
}
