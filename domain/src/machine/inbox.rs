//! Requests that wait their turn, and what tells a stale request from a new one.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Request, Timestamp};

/// The replies of one submitted review come as separate webhooks, and make one run.
const REPLIES_ARRIVE_WITHIN: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Inbox {
    /// Each with the time from which it may start.
    deferred: VecDeque<(Request, Timestamp)>,
    /// How many milliseconds the last trigger's own time was behind ours: the clocks' difference, and its delay.
    #[serde(default)]
    clock_lead: Option<i64>,
    /// By the services' clock, as is the next. A ready trigger up to this time is a repeat, or was given during a run or before the ticket was closed.
    ready_until: Timestamp,
    /// When the latest cancel was asked.
    cancelled_at: Timestamp,
    /// The day, and how many follow-ups were asked for on it.
    follow_ups: (i64, u32),
}

impl Inbox {
    pub fn due_at(&self) -> Option<Timestamp> {
        self.deferred.front().map(|(_, at)| *at)
    }

    pub fn take_due(&mut self, now: Timestamp) -> Option<Request> {
        self.deferred.pop_front_if(|(_, at)| *at <= now).map(|(request, _)| request)
    }

    pub fn deferred(&self) -> impl Iterator<Item = &Request> {
        self.deferred.iter().map(|(request, _)| request)
    }

    pub fn defer(&mut self, request: Request, now: Timestamp) {
        if !self.deferred.iter_mut().any(|(waiting, _)| merge(waiting, &request)) {
            let due = if request.is_reply() { now + REPLIES_ARRIVE_WITHIN } else { now };
            self.deferred.push_back((request, due));
        }
    }

    /// Drops what waits. Gives whether there was anything.
    pub fn clear(&mut self) -> bool {
        self.deferred.drain(..).count() > 0
    }

    pub fn ignore_ready_until(&mut self, time: Timestamp) {
        self.ready_until = self.ready_until.max(time);
    }

    pub fn compare_clocks(&mut self, theirs: Timestamp, ours: Timestamp) {
        self.clock_lead = Some(ours.0.saturating_sub(theirs.0));
    }

    /// Our time by the services' clock. It may be too early, so that in doubt a trigger counts as new.
    fn service_time(&self, ours: Timestamp) -> Option<Timestamp> {
        self.clock_lead.map(|lead| Timestamp(ours.0.saturating_sub(lead)))
    }

    /// A ready trigger from during the run is ignored, even if a poll finds it only later.
    pub fn note_run_end(&mut self, now: Timestamp) {
        self.ignore_ready_until(self.service_time(now.earlier_by(Timestamp::CLOCK_SKEW)).unwrap_or_default());
    }

    pub fn ignores_ready_at(&self, time: Timestamp) -> bool {
        time <= self.ready_until
    }

    pub fn note_cancel(&mut self, asked_at: Timestamp) {
        self.cancelled_at = self.cancelled_at.max(asked_at);
    }

    /// Whether a request that was asked at this time has been overtaken by its own cancel.
    pub fn was_cancelled_after(&self, asked_at: Timestamp) -> bool {
        asked_at < self.cancelled_at
    }

    /// Counts one more follow-up, and gives today's count.
    pub fn count_follow_up(&mut self, now: Timestamp) -> u32 {
        let (day, count) = self.follow_ups;
        self.follow_ups = (now.day(), if day == now.day() { count.saturating_add(1) } else { 1 });
        self.follow_ups.1
    }
}

/// Makes `waiting` stand for `new` too, if one run can serve both.
fn merge(waiting: &mut Request, new: &Request) -> bool {
    match (waiting, new) {
        (Request::Fix { scope, .. }, Request::Fix { scope: more, .. }) => {
            scope.extend(more);
            true
        }
        (waiting, new) if waiting.is_start() && new.is_start() => true,
        (waiting, new) => waiting == new,
    }
}
