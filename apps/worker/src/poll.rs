//! Asks the trackers for the triggers that webhooks missed, and queues them as a webhook would.

use std::collections::HashSet;
use std::time::Duration;

use caf_domain::{Timestamp, Trigger, saved};
use caf_ports::{Poller, Result};
use tokio::time::sleep;
use tracing::warn;

use crate::Worker;

/// Longer than the overlap between any poller's rounds. A ticket's inbox also drops duplicates.
const DEDUPE_FOR: Duration = Duration::from_hours(24);
const LAST_ROUND: &str = "poll:last-round";
/// Prefixes a start time that was recorded while the kill switch was on. Toggling the switch resets the start time, so
/// triggers that were rejected are not picked up later.
const PAUSED: &str = "paused ";

impl Worker {
    pub(crate) async fn poll(&self) {
        let Some(interval) = self.settings.poll_interval.filter(|_| !self.ports.pollers.is_empty()) else { return };
        loop {
            // Workers that share a store also share the API quota, so only one polls in each round.
            if self.claim_round(interval).await.unwrap_or(false) {
                for poller in &self.ports.pollers {
                    if let Err(error) = self.poll_one(&**poller).await {
                        warn!(poller = poller.name(), %error, "polling failed; the next round will catch up");
                    }
                }
            }
            sleep(interval).await;
        }
    }

    async fn claim_round(&self, interval: Duration) -> Result<bool> {
        let (store, now) = (&self.ports.store, self.now());
        let last = store.note(LAST_ROUND).await?.and_then(|last| last.parse::<Timestamp>().ok());
        let is_taken = last.is_some_and(|last| last <= now && now.since(last) < interval.mul_f64(0.9));
        if !is_taken {
            store.set_note(LAST_ROUND, &now.to_string()).await?;
        }
        Ok(!is_taken)
    }

    async fn poll_one(&self, poller: &dyn Poller) -> Result<()> {
        let store = &self.ports.store;
        let [start_note, cursor_note, pending_note] =
            ["start", "cursor", "pending"].map(|what| format!("poll:{}:{what}", poller.name()));
        let mark = if self.settings.triggers_enabled { "" } else { PAUSED };
        let since = match store.note(&start_note).await?.and_then(|start| start.strip_prefix(mark)?.parse().ok()) {
            Some(since) => since,
            None => {
                let now = self.now();
                store.set_note(&start_note, &format!("{mark}{now}")).await?;
                now
            }
        };
        let cursor = store.note(&cursor_note).await?;
        let mut polled = poller.poll(since, cursor.clone()).await;
        let found = polled.iter_mut().flat_map(|polled| polled.triggers.drain(..));
        let found: Vec<_> = found.filter(|it| self.takes(it) && self.settings.projects.screen(it).is_ok()).collect();
        self.queue_until_finished(&pending_note, found).await?;
        let moved = polled?.cursor;
        if cursor.as_ref() == Some(&moved) { Ok(()) } else { store.set_note(&cursor_note, &moved).await }
    }

    /// Queues the `found` triggers, and again those of earlier rounds that triage has not finished. The cursor moves
    /// past them, so the store keeps them in `note`, in case Redis loses the queue.
    async fn queue_until_finished(&self, note: &str, found: Vec<Trigger>) -> Result<()> {
        let (store, queue) = (&self.ports.store, &self.ports.queue);
        let noted = store.note(note).await?.unwrap_or_default();
        let earlier = noted.lines().filter_map(|line| saved::decode::<Trigger>(line).ok());
        let (mut pending, mut ids) = (String::new(), HashSet::new());
        for trigger in earlier.chain(found) {
            let id = format!("poll:{}", trigger.source_id());
            if ids.insert(id.clone()) && !queue.is_finished(&id, trigger.lane()).await? {
                queue.deliver(&id, &trigger, DEDUPE_FOR).await?;
                pending += &(saved::encode(&trigger)? + "\n");
            }
        }
        if pending == noted { Ok(()) } else { store.set_note(note, &pending).await }
    }
}
