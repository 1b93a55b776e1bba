use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{TicketKey, Trigger};

use crate::Result;

/// Two lanes, so that triage never waits behind an agent: deliveries, which are never lost, and wake-ups, which may be.
///
/// The two `next_` calls wait until there is something to take. Dropping their future loses no delivery.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait Queue: Send + Sync {
    /// Stores the id and the trigger in one durable write. The id is remembered for `dedupe_for`, and for as long as
    /// the delivery is unfinished.
    async fn deliver(&self, id: &str, trigger: &Trigger, dedupe_for: Duration) -> Result<Delivered>;

    /// Takes the oldest delivery. If its taker dies before it is finished or postponed, it comes back after about
    /// `queue.leaseMs`.
    async fn next_delivery(&self) -> Result<Delivery>;

    async fn finish(&self, delivery: &Delivery) -> Result<()>;

    /// The delivery comes back after `delay`, however often this is done.
    async fn postpone(&self, delivery: &Delivery, delay: Duration) -> Result<()>;

    /// How many deliveries are unfinished.
    async fn backlog(&self) -> Result<u64>;

    /// Asks some worker to look at the ticket. Waking a ticket that already has a wake-up waiting piles nothing up.
    async fn wake(&self, key: &TicketKey) -> Result<()>;

    /// Takes the oldest wake-up, for good.
    async fn next_wake(&self) -> Result<TicketKey>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivered {
    Queued,
    Duplicate,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Delivery {
    pub id: String,
    pub trigger: Trigger,
    /// How often it has been postponed.
    pub postponed: u32,
}
