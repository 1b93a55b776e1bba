//! One ticket, under one lease: apply, save, perform, until it has to wait.

use std::time::Duration;

use caf_domain::{
    Changes, Context, Failure, InboxEntry, Input, Next, Project, Request, Step, Ticket, TicketKey, Timestamp, Usd, text,
};
use caf_ports::{Acquired, CancellationToken, Checkpoint, LeaseError, Result, Save};
use tokio::time::sleep;
use tracing::{debug, info, warn};

use crate::Worker;
use crate::dispatch::ERROR_BACKOFF;
use crate::lease::{ActiveTicket, HeldLease};
use crate::perform::Performer;
use crate::supervise::Meter;

/// A ticket whose project is not in this worker's config waits this long, for another worker or a fixed config.
const UNKNOWN_PROJECT_WAIT: Duration = Duration::from_mins(1);

pub(crate) struct Driver<'a> {
    pub worker: &'a Worker,
    pub project: &'a Project,
    pub held: &'a HeldLease<'a>,
    pub meter: &'a Meter,
    pub shutdown: &'a CancellationToken,
    pub ticket: Ticket,
    saves: u64,
}

impl Worker {
    /// Does nothing unless the ticket is due.
    pub(crate) async fn work_on(&self, key: &TicketKey, shutdown: &CancellationToken) -> Result<()> {
        let Some(_active) = ActiveTicket::take(self, key) else { return Ok(()) };
        let (store, now) = (&self.ports.store, self.now());
        let until = now + self.settings.lease;
        let Some(Acquired { lease, ticket, taken_over }) = store.acquire(key, now, until).await? else { return Ok(()) };
        let project = match self.project_of(key) {
            Ok(project) => project,
            // Not released, since an entry in its inbox would make it due again at once.
            Err(failure) => {
                return store
                    .renew(&lease, now + UNKNOWN_PROJECT_WAIT)
                    .await
                    .map_err(Failure::transient)
                    .and(Err(failure));
            }
        };
        let held = HeldLease::new(self, lease, until);
        let ticket = ticket.unwrap_or_else(|| Ticket::new(key.clone(), fastrand::u64(..)));
        let meter = &Meter::default();
        let driver = Driver { worker: self, project, held: &held, meter, shutdown, ticket, saves: 0 };
        let driven = tokio::select! {
            biased;
            driven = driver.run(taken_over) => driven,
            never = held.heartbeat() => match never {},
        };
        if let Err(error) = driven {
            warn!(%error, "the ticket is left to another worker");
        }
        Ok(())
    }

    pub(crate) fn project_of(&self, key: &TicketKey) -> Result<&Project> {
        let unknown = || Failure::refused(format!("No project has the ticket prefix {}.", key.prefix()));
        self.settings.projects.of_key(key).ok_or_else(unknown)
    }
}

impl Driver<'_> {
    async fn run(mut self, taken_over: bool) -> Result<(), LeaseError> {
        let mut performer = Performer::new(self.worker, self.project, self.held, self.meter);
        self.handle(Input::Leased { inbox: self.inbox().await?, taken_over }, None).await?;
        let due = loop {
            let step = match self.ticket.next(self.worker.now(), self.project) {
                _ if self.shutdown.is_cancelled() => break Some(self.worker.now()),
                Next::Do(step) => step,
                Next::SleepUntil(time) => break Some(time),
                Next::AwaitInput => break None,
            };
            let outcome = Box::new(self.supervise_step(&mut performer, &step).await);
            let unsaved = outcome.new_work().filter(|work| !self.ticket.checkpoints().contains(&work.head));
            let checkpoint = performer.checkpoint(unsaved).await;
            let posted = if let Step::Post { post, .. } = &*step { Some(post.clone()) } else { None };
            let input = Input::StepEnded { inbox: self.inbox().await?, step, outcome, spent: self.meter.take() };
            let saved = self.handle(input, checkpoint).await;
            if let (Err(LeaseError::Lost), Some(post)) = (&saved, posted) {
                // The worker that took over may have posted it too.
                performer.remove_copies(&post).await;
            }
            saved?;
        };
        // The next lease may want the same checkout.
        drop(performer);
        self.release(due).await
    }

    /// With every credential hidden.
    async fn inbox(&self) -> Result<Vec<InboxEntry>, LeaseError> {
        let (store, redactor) = (&self.worker.ports.store, &self.worker.settings.redactor);
        let inbox = self.persist(|| async { Ok(store.inbox(&self.held.lease.key).await?) }).await?;
        let redacted = |entry: InboxEntry| InboxEntry {
            request: redactor.data(entry.request).unwrap_or(Request::Unreadable),
            ..entry
        };
        Ok(inbox.into_iter().map(redacted).collect())
    }

    /// Gives the ticket its input, saves it, and passes its events on. Returns what all tickets have spent today.
    pub async fn handle(&mut self, input: Input, checkpoint: Option<Checkpoint>) -> Result<Usd, LeaseError> {
        let (ports, lease) = (&self.worker.ports, &self.held.lease);
        let shared = self.persist(|| async { Ok(ports.store.shared(self.worker.now()).await?) }).await?;
        let consumed = input.inbox().iter().map(|entry| entry.source_id.clone()).collect();
        let at = self.worker.now();
        let cx = Context::new(at, self.project, shared).shutting_down(self.shutdown.is_cancelled());
        let Changes { events, spent, refunded, pause } = self.ticket.handle(input, cx);

        self.saves += 1;
        let (ticket, keep) = (self.ticket.clone(), self.ticket.checkpoints());
        let save = Save { number: self.saves, at, ticket, consumed, events, spent, refunded, pause, checkpoint, keep };
        self.persist(|| ports.store.save(lease, &save)).await?;
        for event in &save.events {
            text::activity(event).inspect(|line| info!("{line}"));
            ports.observers.iter().for_each(|observer| observer.observe(&lease.key, event));
        }
        Ok((shared.spent_today + spent).saturating_sub(refunded))
    }

    async fn release(&self, due: Option<Timestamp>) -> Result<(), LeaseError> {
        debug!(?due, "releasing the ticket");
        self.persist(|| self.worker.ports.store.release(&self.held.lease, due, self.worker.now())).await
    }

    /// Retries until shutdown while the store is down, since what is to be saved may be paid work.
    async fn persist<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, LeaseError>
    where
        F: Future<Output = Result<T, LeaseError>>,
    {
        loop {
            match attempt().await {
                Err(LeaseError::Store(error)) if !self.shutdown.is_cancelled() => {
                    warn!(%error, "the store failed; trying again");
                    sleep(ERROR_BACKOFF.min(self.worker.settings.lease / 5)).await;
                }
                result => return result,
            }
        }
    }
}
