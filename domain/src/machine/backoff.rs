//! When a step that failed is tried again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::context::Context;
use crate::{EventKind, Failure, FailureKind, Runner, Timestamp};

/// A service that tells us to wait longer than this may be wrong, so it is asked again.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);

/// This many outages in a row may need a person: a revoked token looks like an outage too.
const OUTAGES_BEFORE_ALERT: u32 = 6;

/// The failures of one step so far, and when it may be tried again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Backoff {
    until: Option<Timestamp>,
    outages: u32,
    crashes: u32,
    /// The wait is for this runner's pause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paused: Option<Runner>,
}

impl Backoff {
    pub fn waits_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.until.filter(|until| *until > now)
    }

    /// Schedules another try, or gives `None` to give up. Only crashes count against the limit on attempts.
    pub fn retry_at(&mut self, failure: &Failure, cx: &Context) -> Option<Timestamp> {
        match failure.kind {
            FailureKind::Transient => Some(self.back_off(None, cx)),
            FailureKind::Limited { until } => Some(self.back_off(until, cx)),
            FailureKind::Refused => None,
            FailureKind::Crashed => {
                self.crashes += 1;
                let attempts_left = self.crashes < cx.policy().attempts;
                self.until = attempts_left.then(|| cx.now + cx.policy().backoff_after(self.crashes));
                self.until
            }
        }
    }

    /// [`Backoff::retry_at`], with an event that says why the ticket is not moving.
    pub fn park_after(&mut self, failure: &Failure, cx: &mut Context) -> bool {
        let Some(until) = self.retry_at(failure, cx) else { return false };
        let alert = failure.kind != FailureKind::Crashed && self.outages == OUTAGES_BEFORE_ALERT;
        cx.emit(EventKind::Parked { reason: failure.message.clone(), until, alert });
        true
    }

    /// [`Backoff::back_off`], for as long as the agent has this `runner`.
    pub fn wait_for(&mut self, runner: Runner, named: Option<Timestamp>, cx: &Context) -> Timestamp {
        let until = self.back_off(named, cx);
        self.paused = Some(runner);
        until
    }

    /// Ends a wait for any other runner.
    pub fn turn_to(&mut self, runner: Runner) {
        if self.paused.is_some_and(|paused| paused != runner) {
            *self = Self::default();
        }
    }

    pub fn is_for_runner(&self) -> bool {
        self.paused.is_some()
    }

    /// Waits until `named`, if that is still ahead, and otherwise for a growing time.
    pub fn back_off(&mut self, named: Option<Timestamp>, cx: &Context) -> Timestamp {
        (self.outages, self.paused) = (self.outages.saturating_add(1), None);
        let until = match named.filter(|named| *named > cx.now) {
            Some(named) => named.min(cx.now + LONGEST_WAIT),
            None => cx.now + cx.policy().backoff_after(self.outages),
        };
        *self.until.insert(until)
    }
}
