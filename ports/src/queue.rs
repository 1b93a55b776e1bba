use std::time::Duration;

use async_trait::async_trait;
use caf_domain::triage::Lane;
use caf_domain::{TicketKey, Trigger};

use crate::Result;

/// Separate queues for wake-ups and for each [`Lane`] of deliveries, so that none waits behind another. Deliveries are
/// durable; wake-ups may be lost.
///
/// The two `next_` calls wait until there is something to take. Dropping their future loses no delivery.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait Queue: Send + Sync {
    /// Stores the id and the trigger in one durable write. The id is remembered for `dedupe_for`, and for as long as
    /// the delivery is unfinished.
    async fn deliver(&self, id: &str, trigger: &Trigger, dedupe_for: Duration) -> Result<Delivered>;

    /// Takes the lane's oldest delivery. If the worker dies before finishing or postponing it, it comes back after about
    /// `queue.leaseMs`.
    async fn next_delivery(&self, lane: Lane) -> Result<Delivery>;

    /// Takes up to `most` further deliveries in the same way, oldest first, without waiting for any.
    async fn more_deliveries(&self, _lane: Lane, _most: usize) -> Result<Vec<Delivery>> {
        Ok(Vec::new())
    }

    async fn finish(&self, delivery: &Delivery) -> Result<()>;

    /// Whether a delivery with this id was finished, and is still remembered.
    async fn is_finished(&self, id: &str, lane: Lane) -> Result<bool>;

    /// The delivery comes back after `delay`. There is no limit on how often.
    async fn postpone(&self, delivery: &Delivery, delay: Duration) -> Result<()>;

    /// How many deliveries are unfinished.
    async fn backlog(&self) -> Result<u64>;

    /// Asks some worker to look at the ticket. If a wake-up for it is already queued, no second one is added.
    async fn wake(&self, key: &TicketKey) -> Result<()>;

    /// Removes and returns the oldest wake-up. It is not redelivered.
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
