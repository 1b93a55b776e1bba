//! What follows a failure, wherever it happens.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Context;
use crate::{EventKind, Failure, FailureKind, Timestamp};

/// A service that names a later time is asked again then, in case it was wrong.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);

/// So many outages in a row are more than a hiccup, and may need a person: a revoked token looks like one.
const OUTAGES_BEFORE_ALERT: u32 = 6;

/// The failures of one step so far, and when it may be tried again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pacing {
    until: Option<Timestamp>,
    outages: u32,
    crashes: u32,
}

impl Pacing {
    pub fn waits_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.until.filter(|until| *until > now)
    }

    /// Schedules another try, if there is to be one. Only a crash spends an attempt.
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

    /// [`Pacing::retry_at`], with an event that says why the ticket is not moving.
    pub fn park_after(&mut self, failure: &Failure, cx: &mut Context) -> bool {
        let Some(until) = self.retry_at(failure, cx) else { return false };
        let alert = failure.kind != FailureKind::Crashed && self.outages == OUTAGES_BEFORE_ALERT;
        cx.emit(EventKind::Parked { reason: failure.message.clone(), until, alert });
        true
    }

    /// Waits until `named`, if that is still ahead, and otherwise for a growing time.
    pub fn back_off(&mut self, named: Option<Timestamp>, cx: &Context) -> Timestamp {
        self.outages = self.outages.saturating_add(1);
        let until = match named.filter(|named| *named > cx.now) {
            Some(named) => named.min(cx.now + LONGEST_WAIT),
            None => cx.now + cx.policy().backoff_after(self.outages),
        };
        *self.until.insert(until)
    }
}
