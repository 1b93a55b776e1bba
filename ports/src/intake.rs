use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{Brief, Target, Timestamp, TrackerName, Trigger};

use crate::Result;

/// Verifies and decodes one service's webhooks. It calls nothing outside.
pub trait Webhook: Send + Sync {
    /// Its route is `/webhooks/<name>`.
    fn name(&self) -> TrackerName;

    /// The HTTP status that the service expects for a queued delivery.
    fn queued_status(&self) -> u16;

    /// How long a delivery's id is remembered.
    fn dedupe_for(&self) -> Duration;

    fn decode(&self, headers: &dyn Headers, body: &[u8], now: Timestamp) -> Result<Decoded, Rejection>;
}

/// A request's headers, by lower-case name.
pub trait Headers {
    fn get(&self, name: &str) -> Option<&str>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decoded {
    Trigger {
        delivery_id: String,
        trigger: Box<Trigger>,
    },
    Ping,
    /// Correctly signed, but not an event that CAF acts on. Holds the reason.
    Ignored(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rejection {
    /// Forged, unsigned or stale: 401.
    Unauthorized(&'static str),
    /// Signed, but unusable: 400.
    Malformed(String),
}

/// Finds the triggers that webhooks missed.
#[async_trait]
pub trait Poller: Send + Sync {
    /// Names its saved cursor, such as `github:acme/shop`.
    fn name(&self) -> String;

    /// Triggers that happened at or after `since`, oldest first. `cursor` is what the last poll returned. A trigger may
    /// be reported twice, but none is left out.
    async fn poll(&self, since: Timestamp, cursor: Option<String>) -> Result<Polled>;

    /// Every open ticket that is marked ready, however long ago, with its current text.
    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        Ok(Vec::new())
    }

    /// Refuses, and says what to fix, if the tracker lacks the label or state that marks a ticket ready, or if CAF
    /// could not poll it or comment there. It changes nothing.
    async fn check(&self) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Polled {
    pub triggers: Vec<Trigger>,
    pub cursor: String,
}

/// One line of `/health`.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait HealthCheck: Send + Sync {
    /// Its key under `services`.
    fn name(&self) -> &'static str;

    async fn is_up(&self) -> bool;
}
