//! Finds tickets that are due, gives each a slot, and cleans up after them.

use std::time::Duration;

use caf_ports::{CancellationToken, Result};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracing::{Instrument, error, warn};

use crate::{TICK, Worker};

/// The delay after a store or queue error, so that an outage does not flood the log.
pub(crate) const ERROR_BACKOFF: Duration = Duration::from_secs(2);
const PRUNE_EVERY: Duration = Duration::from_hours(1);

impl Worker {
    pub(crate) async fn dispatch(&self, shutdown: &CancellationToken) {
        let mut slots = JoinSet::new();
        let take_tickets = async {
            loop {
                make_room(&mut slots, self.settings.concurrency).await;
                match self.ports.queue.next_wake().await {
                    Ok(key) => {
                        let (worker, shutdown) = (self.clone(), shutdown.clone());
                        let span = tracing::info_span!("ticket", %key);
                        let work = async move {
                            if let Err(error) = worker.work_on(&key, &shutdown).await {
                                warn!(%error, "the ticket could not be taken up");
                            }
                        };
                        slots.spawn(work.instrument(span));
                    }
                    Err(error) => {
                        warn!(%error, "the queue cannot be read");
                        sleep(ERROR_BACKOFF).await;
                    }
                }
            }
        };
        shutdown.run_until_cancelled(take_tickets).await;
        make_room(&mut slots, 1).await;
    }

    /// Periodically wakes the tickets that the store says are due. Wake-ups alone are not enough: they can be lost, and
    /// none is sent when a sleep ends or a worker dies.
    pub(crate) async fn sweep(&self) {
        loop {
            if let Err(error) = self.wake_due().await {
                warn!(%error, "due tickets cannot be woken");
                sleep(ERROR_BACKOFF).await;
            }
            sleep(TICK).await;
        }
    }

    async fn wake_due(&self) -> Result<()> {
        for key in self.ports.store.due(self.now(), 32 + self.settings.concurrency).await? {
            self.ports.queue.wake(&key).await?;
        }
        Ok(())
    }

    pub(crate) async fn prune(&self) {
        loop {
            let (ports, before) = (&self.ports, self.now().earlier_by(self.settings.retention));
            let results = [
                ports.store.prune(before).await,
                ports.transcripts.prune(before).await,
                ports.workspace.prune(before).await,
            ];
            for error in results.into_iter().filter_map(Result::err) {
                warn!(%error, "old data could not be deleted");
            }
            sleep(PRUNE_EVERY).await;
        }
    }
}

/// Waits until fewer than `limit` tasks are left.
pub(crate) async fn make_room(tasks: &mut JoinSet<()>, limit: usize) {
    while tasks.len() >= limit.max(1) {
        if let Some(Err(panic)) = tasks.join_next().await {
            error!(%panic, "a task failed; its work is taken over when its lease runs out");
        }
    }
}
