//! How a tracker's API fails, limits its callers and pages its lists.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use caf_domain::{Failure, FailureKind, Timestamp};
use caf_ports::{Clock, Result, SystemClock};
use http::StatusCode;
use serde::de::DeserializeOwned;

use super::Reply;

/// A longer list is an error, so that a service whose pages loop cannot keep CAF busy for ever.
pub(crate) const MOST_PAGES: usize = 100;

const LONGEST_REASON: usize = 500;
const SHORTEST_HOLD: Duration = Duration::from_secs(1);
const USUAL_HOLD: Duration = Duration::from_secs(60);
/// The services' quotas last an hour at most.
const LONGEST_HOLD: Duration = Duration::from_secs(3660);

/// Builds one service's error messages, and refuses calls to it while a rate limit lasts.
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

    /// A 2xx reply that does not parse is usually a proxy's or a maintenance page, so the failure is transient.
    pub fn parse<T: DeserializeOwned>(&self, action: &str, reply: &Reply) -> Result<T> {
        serde_json::from_slice(&reply.body).map_err(|error| self.unreadable(action, &error.to_string()))
    }

    pub fn unreadable(&self, action: &str, why: &str) -> Failure {
        self.failure(action, StatusCode::BAD_GATEWAY, &format!("its answer could not be read ({why})"))
    }

    /// Every item of a list that is paged by cursor. `page` gives the items after a cursor, and the next one if any.
    pub async fn all_pages<T, F>(&self, action: &str, page: impl Fn(Option<String>) -> F) -> Result<Vec<T>>
    where
        F: Future<Output = Result<(Vec<T>, Option<String>)>>,
    {
        let (items, is_whole) = first_pages(page).await?;
        if is_whole { Ok(items) } else { Err(self.endless(action)) }
    }

    /// Like [`Self::all_pages`], for a newest-first list. If it is too long, the oldest items are dropped.
    pub async fn newest_pages<T, F>(&self, page: impl Fn(Option<String>) -> F) -> Result<Vec<T>>
    where
        F: Future<Output = Result<(Vec<T>, Option<String>)>>,
    {
        let (items, is_whole) = first_pages(page).await?;
        if !is_whole {
            tracing::warn!("{} lists more than {MOST_PAGES} pages of tickets; older ones are left out", self.name);
        }
        Ok(items)
    }

    pub fn endless(&self, action: &str) -> Failure {
        Failure::refused(format!("CAF could not {action}: {} lists more than {MOST_PAGES} pages of them.", self.name))
    }
}

/// Turns a refusal, such as for a missing permission, into `None`. For data that CAF can do without.
pub(crate) fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Failure { kind: FailureKind::Refused, message }) => {
            tracing::info!("{message}");
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// The items of up to [`MOST_PAGES`], and whether those are all.
async fn first_pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<(Vec<T>, bool)>
where
    F: Future<Output = Result<(Vec<T>, Option<String>)>>,
{
    let (mut all, mut cursor) = (Vec::new(), None);
    for _ in 0..MOST_PAGES {
        let (items, next) = page(cursor).await?;
        all.extend(items);
        cursor = next;
        if cursor.is_none() {
            break;
        }
    }
    Ok((all, cursor.is_none()))
}
