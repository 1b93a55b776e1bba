//! Classes a failed reply by its status, error code and headers. Its message is quoted, but never parsed.

use std::time::Duration;

use caf_domain::{AgentEnd, Redactor, Timestamp};
use caf_ports::{Clock, SystemClock};
use http::HeaderMap;
use http::response::Parts;
use serde_json::Value;

use crate::cli::quote;

/// The CLI waits for as long as the provider asks. Beyond this, CAF ends it, and does the waiting itself.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A reset that is further off is not believed.
const FURTHEST_RESET: Duration = Duration::from_hours(31 * 24);

#[derive(Debug, Clone)]
pub(super) struct Fault {
    /// `None` if the request itself was at fault, as when it is too long.
    class: Option<Class>,
    message: String,
    resets_at: Option<Timestamp>,
    /// The CLI must not try again.
    pub lasts: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    UsageLimit,
    AccountRefused,
    ModelNotFound,
    Outage,
}

impl Fault {
    pub fn outage(message: &str) -> Self {
        Self { class: Some(Class::Outage), message: message.into(), resets_at: None, lasts: false }
    }

    /// Of a reply whose status is no success.
    pub fn of_reply(head: &Parts, body: &str) -> Self {
        let error = &serde_json::from_str::<Value>(body).unwrap_or_default()["error"];
        let class = Class::of_code(error).or_else(|| Class::of_status(head.status.as_u16()));
        let message = format!("{}: {}", head.status, error["message"].as_str().unwrap_or(body));
        let wait = wait(&head.headers, error);
        // The header can also be a date, which the CLI may wait for.
        let is_long = wait.map_or(head.headers.contains_key("retry-after"), |wait| wait > LONGEST_WAIT);
        Self { class, message, resets_at: wait.map(|wait| SystemClock.now() + wait), lasts: class.is_some() && is_long }
    }

    /// Of an error that came after the status 200.
    pub fn in_stream(error: &Value) -> Self {
        let class = Class::of_code(error);
        let message = error["message"].as_str().map_or_else(|| error.to_string(), Into::into);
        let resets_at = wait(&HeaderMap::new(), error).map(|wait| SystemClock.now() + wait);
        // For a rate limit, the CLI would wait for as long as the message says.
        Self { class, message, resets_at, lasts: class == Some(Class::UsageLimit) }
    }

    pub fn end(self, redactor: &Redactor) -> Option<AgentEnd> {
        let message = quote(&self.message, redactor);
        Some(match self.class? {
            Class::UsageLimit => AgentEnd::UsageLimit { resets_at: self.resets_at },
            Class::AccountRefused => AgentEnd::AccountRefused { message },
            Class::ModelNotFound => AgentEnd::ModelNotFound { message },
            Class::Outage => AgentEnd::ApiOutage { message },
        })
    }
}

impl Class {
    fn of_code(error: &Value) -> Option<Self> {
        ["code", "type"].into_iter().find_map(|field| match error[field].as_str()? {
            "insufficient_quota" | "invalid_api_key" | "account_deactivated" | "usage_not_included" => {
                Some(Self::AccountRefused)
            }
            code if code.starts_with("billing_") => Some(Self::AccountRefused),
            "rate_limit_exceeded" | "usage_limit_reached" | "slow_down" => Some(Self::UsageLimit),
            "model_not_found" => Some(Self::ModelNotFound),
            "server_error" | "server_is_overloaded" => Some(Self::Outage),
            _ => None,
        })
    }

    fn of_status(status: u16) -> Option<Self> {
        match status {
            429 => Some(Self::UsageLimit),
            401..=403 => Some(Self::AccountRefused),
            404 => Some(Self::ModelNotFound),
            408 | 500.. => Some(Self::Outage),
            _ => None,
        }
    }
}

/// How long the provider asks its client to wait.
fn wait(headers: &HeaderMap, error: &Value) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.parse::<f64>().ok();
    let until = |epoch: f64| epoch - SystemClock.now().0 as f64 / 1000.0;
    // Every reply tells when each of its limits resets. Only one that is used up counts.
    let used_up = |limit| {
        header(&format!("x-ratelimit-remaining-{limit}")).filter(|left| *left == "0")?;
        seconds(header(&format!("x-ratelimit-reset-{limit}"))?)
    };
    let seconds = number("retry-after")
        .or_else(|| Some(number("retry-after-ms")? / 1000.0))
        .or_else(|| error["resets_at"].as_f64().map(until))
        .or_else(|| ["requests", "tokens"].into_iter().filter_map(used_up).reduce(f64::max))?;
    Duration::try_from_secs_f64(seconds).ok().filter(|wait| *wait <= FURTHEST_RESET)
}

/// Reads a time such as `1h6m0.5s` or `20ms`.
fn seconds(text: &str) -> Option<f64> {
    if let Some(millis) = text.strip_suffix("ms") {
        return Some(millis.parse::<f64>().ok()? / 1000.0);
    }
    let units = [('h', 3600.0), ('m', 60.0), ('s', 1.0)];
    let part = |part: &str| {
        units.iter().find_map(|(unit, length)| Some(part.strip_suffix(*unit)?.parse::<f64>().ok()? * length))
    };
    text.split_inclusive(char::is_alphabetic).map(part).sum()
}
