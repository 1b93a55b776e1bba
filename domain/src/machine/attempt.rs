//! The budget and spend of one start of an agent.
//!
//! An estimate counts against the day while the agent runs. So agents that run at once see each other's spend, and one
//! that never reports its cost is paid for all the same.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::context::Context;
use crate::{Cost, Timestamp, Usd};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Attempt {
    pub budget: Usd,
    started_at: Timestamp,
    /// The estimate that has been added to the day's spend so far, and when.
    metered: Usd,
    metered_at: Timestamp,
}

impl Attempt {
    pub fn new(budget: Usd, now: Timestamp) -> Self {
        Self { budget, started_at: now, metered: Usd::ZERO, metered_at: now }
    }

    /// Gives up half of its budget, for an agent that starts with it.
    pub fn share_budget(&mut self) -> Usd {
        let half = Usd(self.budget.0 / 2);
        self.budget = self.budget.saturating_sub(half);
        half
    }

    pub fn meter(&mut self, estimate: Usd, cx: &mut Context) {
        if estimate > self.metered {
            cx.spend(estimate.saturating_sub(self.metered));
            (self.metered, self.metered_at) = (estimate, cx.now);
        }
    }

    /// Whether other agents have used up today's budget since this one started. The CLI enforces its own limit.
    pub fn day_budget_used_by_others(&self, day: Usd, spent: Usd) -> bool {
        let spent_by_others = spent.saturating_sub(self.metered);
        spent >= day && day.saturating_sub(spent_by_others) < self.budget
    }

    /// The cost to use when the agent reported none.
    pub fn estimate(&self) -> Cost {
        Cost { usd: self.metered, estimated: self.metered > Usd::ZERO }
    }

    /// How long it is known to have run.
    pub fn metered_for(&self) -> Duration {
        self.metered_at.since(self.started_at)
    }

    /// Replaces the estimate in the day's spend with the real `cost`.
    pub fn settle(self, cost: Usd, cx: &mut Context) {
        cx.spend(cost.saturating_sub(self.metered));
        // Another day's estimate is not in today's spend.
        if self.started_at.day() == cx.now.day() {
            cx.refund(self.metered.saturating_sub(cost));
        }
    }
}
