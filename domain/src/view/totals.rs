//! Totals that are updated as events arrive, so that reading them does not slow down as the history grows.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Closed, Group, RunSummary, Status};
use crate::{Agent, Event, EventKind, Gate, Job, RepoName, Usd};

/// The cap on a single amount, so that no sum overflows in storage.
const MOST: u64 = 1 << 40;

/// Something that is counted for each repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Count {
    /// Rows of any kind, by current status.
    Runs(Status),
    In(Group),
    /// Rows in [`Group::Attention`].
    Awaiting(Status),
    /// Pipeline rows, by current status.
    Tickets(Status),
    /// Pipeline rows with an attempt that has ended. `Millis` is the total time of those attempts.
    Timed,
    Millis,
    /// Millionths of a dollar.
    Spent(Agent),
    /// Agent turns whose cost is an estimate.
    Estimates,
    Stops(Gate),
    Retries(Gate),
    Merged,
    ClosedUnmerged,
}

/// Counts and daily spend, or what some events add to them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally {
    pub counts: BTreeMap<(RepoName, Count), i64>,
    /// Millionths of a dollar, by [day](crate::Timestamp::day).
    pub spend: BTreeMap<(i64, RepoName), i64>,
}

impl Tally {
    pub(super) fn add(&mut self, run: &RunSummary) {
        self.weigh(run, 1);
    }

    pub(super) fn remove(&mut self, run: &RunSummary) {
        self.weigh(run, -1);
    }

    /// Adds the cumulative counts, which stay whatever later happens to the run.
    pub(super) fn count(&mut self, run: &RunSummary, event: &Event) {
        match &event.kind {
            _ if run.result().is_some() => {}
            EventKind::AgentEnded { agent, cost, .. } => {
                let amount = cost.usd.0.min(MOST) as i64;
                *self.spend.entry((event.at.day(), run.repo.clone())).or_default() += amount;
                self.change(run, Count::Spent(*agent), amount);
                self.change(run, Count::Estimates, cost.estimated.into());
            }
            EventKind::GateRetried { gate, .. } => self.change(run, Count::Retries(*gate), 1),
            EventKind::RunEnded { gate: Some(gate), .. } => self.change(run, Count::Stops(*gate), 1),
            _ => {}
        }
    }

    fn weigh(&mut self, run: &RunSummary, sign: i64) {
        self.change(run, Count::Runs(run.status()), sign);
        self.change(run, Count::In(run.group()), sign);
        if run.group() == Group::Attention {
            self.change(run, Count::Awaiting(run.status()), sign);
        }
        if run.job != Job::Pipeline {
            return;
        }
        self.change(run, Count::Tickets(run.status()), sign);
        self.change(run, Count::Timed, sign * i64::from(!run.took.is_zero()));
        self.change(run, Count::Millis, sign * run.took.as_millis().min(MOST.into()) as i64);
        match run.closed {
            Some(Closed::PullMerged) => self.change(run, Count::Merged, sign),
            Some(Closed::PullUnmerged) => self.change(run, Count::ClosedUnmerged, sign),
            Some(Closed::Ticket) | None => {}
        }
    }

    fn change(&mut self, run: &RunSummary, count: Count, by: i64) {
        *self.counts.entry((run.repo.clone(), count)).or_default() += by;
    }

    /// Every repository that has a row.
    pub fn repos(&self) -> Vec<&RepoName> {
        let mut repos: Vec<_> = self.counts.keys().map(|(repo, _)| repo).collect();
        repos.dedup();
        repos
    }

    /// The totals of one repository, in any letter case, or of all.
    pub fn totals(&self, only: Option<&str>) -> Totals {
        let is_wanted = |repo: &RepoName| only.is_none_or(|only| only.eq_ignore_ascii_case(repo.as_str()));
        let mut totals = Totals::default();
        for ((_, count), value) in self.counts.iter().filter(|((repo, _), _)| is_wanted(repo)) {
            *totals.counts.entry(*count).or_default() += u64::try_from(*value).unwrap_or(0);
        }
        for ((day, _), value) in self.spend.iter().filter(|((_, repo), _)| is_wanted(repo)) {
            *totals.spend.entry(*day).or_default() += u64::try_from(*value).unwrap_or(0);
        }
        totals
    }
}

/// A [`Tally`], summed up. Each rate and average is `None` while its denominator is zero.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Totals {
    counts: BTreeMap<Count, u64>,
    spend: BTreeMap<i64, u64>,
}

impl Totals {
    pub fn get(&self, count: Count) -> u64 {
        self.counts.get(&count).copied().unwrap_or(0)
    }

    pub fn runs(&self) -> u64 {
        Status::ALL.into_iter().map(|status| self.get(Count::Runs(status))).sum()
    }

    pub fn tickets(&self) -> u64 {
        Status::ALL.into_iter().map(|status| self.get(Count::Tickets(status))).sum()
    }

    pub fn spent(&self) -> Usd {
        Usd(Agent::ALL.into_iter().map(|agent| self.get(Count::Spent(agent))).sum())
    }

    pub fn spent_on(&self, day: i64) -> Usd {
        Usd(self.spend.get(&day).copied().unwrap_or(0))
    }

    /// The share of successes among the tickets that succeeded, stopped for a person or failed. Tickets that were
    /// cancelled, or wait for answers or approval, don't count.
    pub fn success_rate(&self) -> Option<f64> {
        let [good, stopped, failed] =
            [Status::Succeeded, Status::NeedsPerson, Status::Failed].map(|status| self.get(Count::Tickets(status)));
        share(good, good + stopped + failed)
    }

    /// Review and fix jobs are part of what a ticket costs.
    pub fn cost_per_ticket(&self) -> Option<Usd> {
        self.spent().0.checked_div(self.tickets()).map(Usd)
    }

    pub fn time_per_ticket(&self) -> Option<Duration> {
        self.get(Count::Millis).checked_div(self.get(Count::Timed)).map(Duration::from_millis)
    }

    /// The share of closed pull requests that were merged.
    pub fn merge_rate(&self) -> Option<f64> {
        share(self.get(Count::Merged), self.get(Count::Merged) + self.get(Count::ClosedUnmerged))
    }

    /// All spend counts, since work that was thrown away is part of the price.
    pub fn cost_per_merged_pull(&self) -> Option<Usd> {
        self.spent().0.checked_div(self.get(Count::Merged)).map(Usd)
    }

    /// The gates, starting with the one that has stopped the most runs.
    pub fn gates(&self) -> [Gate; 3] {
        let mut gates = [Gate::Implementation, Gate::Validate, Gate::Reviewer];
        gates.sort_by_key(|gate| std::cmp::Reverse(self.get(Count::Stops(*gate))));
        gates
    }
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
