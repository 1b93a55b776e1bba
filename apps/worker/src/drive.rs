//! One ticket, under one lease: apply, save, perform, until it has to wait.

use std::time::Duration;

use caf_domain::{
    Changes, Context, Failure, Next, Outcome, Project, Request, Shared, Step, Ticket, TicketKey, Timestamp, text,
};
use caf_ports::{Acquired, CancellationToken, Checkpoint, LeaseError, Result, Save};
use tokio::time::sleep;
use tracing::{debug, info, warn};

use crate::Worker;
use crate::dispatch::BREATHER;
use crate::lease::{ActiveTicket, HeldLease};
use crate::perform::Performer;
use crate::supervise::Meter;

/// A ticket of a project that this worker lacks is left to the others, or to a mended config.
const UNKNOWN_PROJECT_WAIT: Duration = Duration::from_mins(1);

/// What the ticket has yet to be told.
enum News {
    TakenUp { taken_over: bool },
    Performed(Box<Step>, Box<Outcome>),
}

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
        let (mut news, mut checkpoint) = (News::TakenUp { taken_over }, None);
        let due = loop {
            let posted = match &news {
                News::Performed(step, _) if let Step::Post { post, .. } = &**step => Some(post.clone()),
                _ => None,
            };
            let saved = self.take_in(news, checkpoint).await;
            if let (Err(LeaseError::Lost), Some(post)) = (&saved, posted) {
                // The worker that took over may have posted it too.
                performer.remove_copies(&post).await;
            }
            saved?;
            let step = match self.ticket.next(self.worker.now(), self.project) {
                _ if self.shutdown.is_cancelled() => break Some(self.worker.now()),
                Next::Do(step) => step,
                Next::SleepUntil(time) => break Some(time),
                Next::AwaitInput => break None,
            };
            let outcome = self.supervise_step(&mut performer, &step).await;
            let unsaved = outcome.new_work().filter(|work| !self.ticket.checkpoints().contains(&work.head));
            checkpoint = performer.checkpoint(unsaved).await;
            news = News::Performed(step, outcome.into());
        };
        // The next lease may want the same checkout.
        drop(performer);
        self.release(due).await
    }

    /// Tells the ticket of its inbox and the news, and saves it.
    async fn take_in(&mut self, news: News, checkpoint: Option<Checkpoint>) -> Result<(), LeaseError> {
        let (worker, key) = (self.worker, &self.held.lease.key);
        let inbox = self.persist(|| async { Ok(worker.ports.store.inbox(key).await?) }).await?;
        let shared = self.shared().await?;
        let mut cx = Context::new(worker.now(), self.project, shared);
        let mut consumed = Vec::new();
        for entry in inbox {
            self.ticket.receive(worker.settings.redactor.data(entry.request).unwrap_or(Request::Unreadable), &mut cx);
            consumed.push(entry.source_id);
        }
        match news {
            News::TakenUp { taken_over } => self.ticket.take_up(taken_over, &mut cx),
            News::Performed(step, outcome) => {
                self.ticket.meter(self.meter.take(), &mut cx);
                self.ticket.apply(&step, *outcome, &mut cx);
            }
        }
        if !self.shutdown.is_cancelled() {
            self.ticket.prepare(&mut cx);
        }
        self.save(cx, consumed, checkpoint).await
    }

    pub async fn shared(&self) -> Result<Shared, LeaseError> {
        self.persist(|| async { Ok(self.worker.ports.store.shared(self.worker.now()).await?) }).await
    }

    /// Saves the ticket with what it has told `cx`, and passes its events on.
    pub async fn save(
        &mut self,
        cx: Context<'_>,
        consumed: Vec<String>,
        checkpoint: Option<Checkpoint>,
    ) -> Result<(), LeaseError> {
        self.saves += 1;
        let (ports, lease, at) = (&self.worker.ports, &self.held.lease, cx.now());
        let Changes { events, spent, refunded, hold } = cx.into_changes();
        let (ticket, keep) = (self.ticket.clone(), self.ticket.checkpoints());
        let save = Save { number: self.saves, at, ticket, consumed, events, spent, refunded, hold, checkpoint, keep };
        self.persist(|| ports.store.save(lease, &save)).await?;
        for event in &save.events {
            text::activity(event).inspect(|line| info!("{line}"));
            ports.observers.iter().for_each(|observer| observer.observe(&lease.key, event));
        }
        Ok(())
    }

    async fn release(&self, due: Option<Timestamp>) -> Result<(), LeaseError> {
        debug!(?due, "releasing the ticket");
        self.persist(|| self.worker.ports.store.release(&self.held.lease, due, self.worker.now())).await
    }

    /// What is in hand may be paid work, so a store that is away is waited for, until shutdown.
    async fn persist<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, LeaseError>
    where
        F: Future<Output = Result<T, LeaseError>>,
    {
        loop {
            match attempt().await {
                Err(LeaseError::Store(error)) if !self.shutdown.is_cancelled() => {
                    warn!(%error, "the store failed; trying again");
                    sleep(BREATHER.min(self.worker.settings.lease / 5)).await;
                }
                result => return result,
            }
        }
    }
}
