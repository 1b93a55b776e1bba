//! Finds the tickets that need a worker. One that is due is looked at right away, for all that takes no slot: its inbox,
//! comments, a cancel, publishing. For agents and checks it then waits in line.

use std::time::Duration;

use caf_ports::{CancellationToken, Line, Result};
use tokio::task::{JoinError, JoinSet};
use tokio::time::{sleep, timeout};
use tracing::{Instrument, error, info_span, warn};

use crate::drive::Slot;
use crate::lease::Leased;
use crate::{TICK, Worker};

/// The delay after a store or queue error, so that an outage does not flood the log.
pub(crate) const ERROR_BACKOFF: Duration = Duration::from_secs(2);
/// How many tickets are looked at at once, so that a silent service holds up few others.
const LOOKS: usize = 32;

impl Worker {
    pub(crate) async fn dispatch(&self, shutdown: &CancellationToken) {
        tokio::join!(self.look_at_woken(shutdown), self.fill_slots(shutdown));
    }

    async fn look_at_woken(&self, shutdown: &CancellationToken) {
        let mut looks = JoinSet::new();
        let take_tickets = async {
            loop {
                make_room(&mut looks, LOOKS).await;
                match self.ports.queue.next_wake().await {
                    Ok(key) => {
                        let (worker, shutdown, span) = (self.clone(), shutdown.clone(), info_span!("ticket", %key));
                        let look = async move {
                            match worker.lease(&key).await {
                                Ok(Some(leased)) => worker.work_on(leased, Slot::None, &shutdown).await,
                                Ok(None) => {}
                                Err(error) => warn!(%error, "the ticket could not be taken up"),
                            }
                        };
                        looks.spawn(look.instrument(span));
                    }
                    Err(error) => {
                        warn!(%error, "the queue cannot be read");
                        sleep(ERROR_BACKOFF).await;
                    }
                }
            }
        };
        shutdown.run_until_cancelled(take_tickets).await;
        make_room(&mut looks, 1).await;
    }

    /// A shutdown ends only the waits. Dropping a lease that is half taken would hold the ticket until that runs out.
    async fn fill_slots(&self, shutdown: &CancellationToken) {
        let mut slots = JoinSet::new();
        while shutdown.run_until_cancelled(make_room(&mut slots, self.settings.concurrency)).await.is_some() {
            match self.first_in_line().await {
                Ok(Some(leased)) => {
                    let (worker, shutdown) = (self.clone(), shutdown.clone());
                    let span = info_span!("ticket", key = %leased.acquired.lease.key);
                    slots.spawn(async move { worker.work_on(leased, Slot::Held, &shutdown).await }.instrument(span));
                }
                Ok(None) => _ = shutdown.run_until_cancelled(timeout(TICK, self.line_changed.notified())).await,
                Err(error) => {
                    warn!(%error, "the next ticket could not be taken up");
                    shutdown.run_until_cancelled(sleep(ERROR_BACKOFF)).await;
                }
            }
        }
        make_room(&mut slots, 1).await;
    }

    async fn first_in_line(&self) -> Result<Option<Leased>> {
        let store = &*self.ports.store;
        let line = Line::read(store, self.now()).await?;
        for key in &line.tickets {
            if let Some(leased) = self.lease(key).await? {
                if let Err(error) = line.take_turn(store, key).await {
                    warn!(%error, "its project may get the next turn too");
                }
                return Ok(Some(leased));
            }
        }
        Ok(None)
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
        for key in self.ports.store.due(self.now(), 4 * LOOKS).await? {
            self.ports.queue.wake(&key).await?;
        }
        Ok(())
    }
}

/// Waits until fewer than `limit` tasks are left.
pub(crate) async fn make_room(tasks: &mut JoinSet<()>, limit: usize) {
    while tasks.len() >= limit.max(1) {
        report(tasks.join_next().await);
    }
}

/// Forgets the tasks that have ended.
pub(crate) fn reap(tasks: &mut JoinSet<()>) {
    while let ended @ Some(_) = tasks.try_join_next() {
        report(ended);
    }
}

fn report(ended: Option<Result<(), JoinError>>) {
    if let Some(Err(panic)) = ended {
        error!(%panic, "a task failed; its work is taken over when its lease runs out");
    }
}
