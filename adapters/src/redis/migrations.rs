//! Converts jobs that an earlier release left in Redis.

use bullmq::{Job, JobOptions};
use caf_ports::Result;
use serde::Deserialize;

use super::lane::Lane;
use super::signing::Envelope;

/// The name of a job in which version 1 stored several that arrived together.
pub(super) const BURST: &str = "burst";

/// A burst has no signature of its own. Each item's is checked when the item is taken as a job.
#[derive(Deserialize)]
struct Item {
    name: String,
    envelope: Envelope,
}

/// Replaces a burst with a job for each item, at the head of the queue. Safe to repeat after a crash.
pub(super) async fn split_burst(lane: &Lane, burst: Job) -> Result<()> {
    let items = match Vec::<Item>::deserialize(burst.data()) {
        Ok(items) => items,
        Err(error) => {
            tracing::error!(job = ?burst.id(), %error, "dropped a damaged burst of jobs");
            return lane.remove(burst).await;
        }
    };
    for Item { name, envelope } in items.iter().rev() {
        // The burst holds its items' names, so each would count as a duplicate.
        lane.free_name(name, &burst).await?;
        lane.add_sealed(name, envelope, JobOptions::default().lifo()).await?;
    }
    lane.remove(burst).await
}
