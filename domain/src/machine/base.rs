//! Before each agent starts, a run looks at how the checks stand on the base.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::run::Run;
use super::stop::Stop;
use super::{CheckoutOp, Context, Step};
use crate::{Baseline, EventKind, Job, StageName, text};

/// How long the first implementer waits for the base's checks.
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct BaseLook {
    /// The next agent may start with what is known.
    pub is_fresh: bool,
    has_waited: bool,
}

impl Run {
    /// The step that must come before the next agent, if there is one.
    pub(super) fn base_step(&self) -> Option<Step> {
        if self.base_look.is_fresh || self.knows_base() || self.case.job == Job::Review || self.has_attempt() {
            return None;
        }
        let patience = if self.writes_code() && !self.base_look.has_waited { PATIENCE } else { Duration::ZERO };
        Some(self.case.in_checkout(CheckoutOp::TryBase { patience }))
    }

    pub(super) fn base_tried(&mut self, mut baseline: Baseline, took: Duration, cx: &mut Context) {
        self.case.book_commands(0, took);
        if let Some(problem) = baseline.problem.take() {
            return self.halt(Stop::Setup(problem), cx);
        }
        self.base_look = BaseLook { is_fresh: true, has_waited: self.base_look.has_waited || self.writes_code() };
        if baseline.is_complete {
            cx.emit(EventKind::BaseTried { summary: text::base_summary(&baseline) });
        }
        self.case.base_checks = Some(baseline);
    }

    /// Code is not worth paying for if it can never be checked. A spec still is.
    pub(super) fn is_interrupted_by(&self, baseline: &Baseline) -> bool {
        let is_news = baseline.commit == self.case.snapshot.work.base && !self.knows_base();
        baseline.problem.is_some() && is_news && self.writes_code() && self.has_attempt()
    }

    fn knows_base(&self) -> bool {
        self.case.baseline().is_some_and(|baseline| baseline.is_complete)
    }

    fn writes_code(&self) -> bool {
        matches!(self.stage.name(), StageName::Implement | StageName::Fix)
    }
}
