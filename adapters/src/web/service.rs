//! The ways in which the trackers' APIs are alike.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use caf_domain::{Failure, Timestamp};
use caf_ports::{Clock, Result, SystemClock};
use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Reply;

/// A longer list is refused, so that a service which pages in a circle holds nothing up for ever.
pub(crate) const MOST_PAGES: usize = 100;

const LONGEST_REASON: usize = 500;
const SHORTEST_HOLD: Duration = Duration::from_secs(1);
const USUAL_HOLD: Duration = Duration::from_secs(60);
/// The services' quotas last an hour at most.
const LONGEST_HOLD: Duration = Duration::from_secs(3660);

/// Words one service's failures, and holds its calls back while a rate limit lasts.
pub(crate) struct Service {
    pub name: &'static str,
    pub token_variable: &'static str,
    held_until: AtomicI64,
}

impl Service {
    pub fn new(name: &'static str, token_variable: &'static str) -> Self {
        Self { name, token_variable, held_until: AtomicI64::new(0) }
    }

    /// Fails while a rate limit lasts: calls made during one can prolong it.
    pub fn ready(&self) -> Result<()> {
        let until = Timestamp(self.held_until.load(Ordering::Relaxed));
        if until > SystemClock.now() { Err(self.limited(until)) } else { Ok(()) }
    }

    /// Starts a hold that lasts until `reset`, if the service named one.
    pub fn hold(&self, reset: Option<Timestamp>) -> Failure {
        let now = SystemClock.now();
        let until = reset.unwrap_or(now + USUAL_HOLD).clamp(now + SHORTEST_HOLD, now + LONGEST_HOLD);
        self.limited(Timestamp(self.held_until.fetch_max(until.0, Ordering::Relaxed)).max(until))
    }

    fn limited(&self, until: Timestamp) -> Failure {
        Failure::limited(format!("{}'s rate limit is used up until {}", self.name, until.to_minute()), Some(until))
    }

    /// Classes a failure that is no rate limit by its HTTP status. `action` completes "could not".
    pub fn failure(&self, action: &str, status: StatusCode, reason: &str) -> Failure {
        let (name, reason) = (self.name, reason.chars().take(LONGEST_REASON).collect::<String>());
        let reason = if reason.is_empty() { format!("HTTP {status}") } else { reason };
        let reason = reason.trim_end_matches('.');
        match status.as_u16() {
            401 => {
                Failure::transient(format!("{name} rejected the credential: {reason}. Check {}.", self.token_variable))
            }
            408 | 500.. => Failure::transient(format!("{name} failed to {action}: {reason}.")),
            300..=399 => Failure::refused(format!(
                "{name} redirected the request to {action} to another host, or in a circle. Check its apiUrl setting."
            )),
            _ => Failure::refused(format!("{name} refused to {action}: {reason}.")),
        }
    }

    /// A success that cannot be read is most often a proxy's or a maintenance page, so it may pass.
    pub fn parse<T: DeserializeOwned>(&self, action: &str, reply: &Reply) -> Result<T> {
        serde_json::from_slice(&reply.body).map_err(|error| self.unreadable(action, &error.to_string()))
    }

    pub fn unreadable(&self, action: &str, why: &str) -> Failure {
        self.failure(action, StatusCode::BAD_GATEWAY, &format!("its answer could not be read ({why})"))
    }

    pub fn endless(&self, action: &str) -> Failure {
        Failure::refused(format!("CAF could not {action}: {} lists more than {MOST_PAGES} pages of them.", self.name))
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.header(name)?.trim().parse().ok()
    }

    /// The time that a `Retry-After` header names.
    pub fn retry_after(&self) -> Option<Timestamp> {
        Some(SystemClock.now() + Duration::from_secs(self.number("retry-after")?.try_into().ok()?))
    }
}

/// A time as the services write it, in RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct DateTime(pub Timestamp);

impl TryFrom<String> for DateTime {
    type Error = caf_domain::Invalid;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

pub(crate) fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp(time.0.saturating_sub(time.0.rem_euclid(1000)))
}

/// People name a state in any letter case.
#[cfg(any(feature = "jira", feature = "linear"))]
pub(crate) fn same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}
