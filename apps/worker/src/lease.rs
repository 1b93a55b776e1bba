//! A worker's lease on one ticket.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicI64, Ordering};
use std::task::Poll;
use std::time::Duration;

use caf_domain::{Failure, TicketKey, Timestamp};
use caf_ports::{Acquired, CancellationToken, Lease, LeaseError, Result};
use tokio::time::sleep;
use tracing::warn;

use crate::Worker;

pub(crate) struct HeldLease {
    worker: Worker,
    pub lease: Lease,
    /// When the lease expires, as of the last renewal.
    until: AtomicI64,
    pub lost: CancellationToken,
}

impl HeldLease {
    pub fn new(worker: Worker, lease: Lease, until: Timestamp) -> Self {
        Self { worker, lease, until: until.0.into(), lost: CancellationToken::new() }
    }

    /// Renews the lease for as long as this future is polled. A store outage is harmless: the lease stays valid until
    /// another worker takes it.
    pub async fn heartbeat(&self) -> Infallible {
        loop {
            sleep(self.beat()).await;
            if !self.lost.is_cancelled()
                && let Err(error) = self.renew().await
            {
                warn!(%error, "the lease was not renewed");
            }
        }
    }

    /// Checks that the lease is still held. Call it right before each external write, so that a worker that was
    /// suspended past its lease writes nothing.
    pub async fn confirm(&self) -> Result<()> {
        let is_fresh = self.worker.now() + self.beat() < Timestamp(self.until.load(Ordering::Relaxed));
        if is_fresh && !self.lost.is_cancelled() { Ok(()) } else { self.renew().await.map_err(Failure::transient) }
    }

    /// Runs `work`, but drops it if the lease turns out to be lost after a suspension. Otherwise it could still start
    /// an agent that another worker has already paid for.
    pub async fn fenced<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        loop {
            let has_run_out = || self.worker.now() > Timestamp(self.until.load(Ordering::Relaxed));
            let until_run_out =
                poll_fn(|cx| if has_run_out() { Poll::Ready(None) } else { work.as_mut().poll(cx).map(Some) });
            if let done @ Some(_) = until_run_out.await {
                return done;
            }
            match self.renew().await {
                Ok(()) => {}
                Err(LeaseError::Lost) => return None,
                Err(LeaseError::Store(_)) => return Some(work.await),
            }
        }
    }

    async fn renew(&self) -> Result<(), LeaseError> {
        let until = self.worker.now() + self.worker.settings.lease;
        let renewed = self.worker.ports.store.renew(&self.lease, until).await;
        match &renewed {
            Ok(()) => self.until.store(until.0, Ordering::Relaxed),
            Err(LeaseError::Lost) => self.lost.cancel(),
            Err(LeaseError::Store(_)) => {}
        }
        renewed
    }

    fn beat(&self) -> Duration {
        self.worker.settings.lease / 3
    }
}

/// A ticket that this worker has just leased.
pub(crate) struct Leased {
    pub acquired: Acquired,
    pub until: Timestamp,
    pub active: ActiveTicket,
}

impl Worker {
    /// `None` unless the ticket is due or in line.
    pub(crate) async fn lease(&self, key: &TicketKey) -> Result<Option<Leased>> {
        let is_free = self.active_tickets.lock().is_ok_and(|mut active| active.insert(key.clone()));
        let Some(active) = is_free.then(|| ActiveTicket(self.clone(), key.clone())) else { return Ok(None) };
        let now = self.now();
        let until = now + self.settings.lease;
        Ok(self.ports.store.acquire(key, now, until).await?.map(|acquired| Leased { acquired, until, active }))
    }
}

/// A guard that marks a ticket as active in this worker until the guard is dropped.
pub(crate) struct ActiveTicket(Worker, TicketKey);

impl Drop for ActiveTicket {
    fn drop(&mut self) {
        if let Ok(mut active_tickets) = self.0.active_tickets.lock() {
            active_tickets.remove(&self.1);
        }
    }
}
