//! One ticket, under one lease: apply, save, perform, until it has to wait.

use std::sync::Arc;

use caf_domain::{
    Changes, Context, Failure, InboxEntry, Input, Next, Project, Request, Step, Ticket, TicketKey, Timestamp, Usd, text,
};
use caf_ports::{Acquired, CancellationToken, Checkpoint, Lease, LeaseError, Result, Save};
use tokio::time::sleep;
use tracing::{debug, info, warn};

use crate::Worker;
use crate::beside::SecondAgent;
use crate::dispatch::ERROR_BACKOFF;
use crate::lease::{HeldLease, Leased};
use crate::perform::Performer;
use crate::supervise::Meter;

/// Whether the ticket has one of the worker's slots, which agents and checks need.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Slot {
    Held,
    None,
}

pub(crate) struct Driver<'a> {
    pub worker: &'a Worker,
    pub project: &'a Project,
    pub held: &'a Arc<HeldLease>,
    pub meter: &'a Meter,
    pub shutdown: &'a CancellationToken,
    pub ticket: Ticket,
    pub second: Option<SecondAgent>,
    slot: Slot,
    saves: u64,
}

impl Worker {
    pub(crate) async fn work_on(&self, leased: Leased, slot: Slot, shutdown: &CancellationToken) {
        let Leased { acquired: Acquired { lease, ticket, taken_over }, until, active } = leased;
        let ticket = ticket.unwrap_or_else(|| Ticket::new(lease.key.clone(), fastrand::u64(..)));
        let driven = match self.project_of(&lease.key) {
            Ok(project) => {
                let (held, meter) = (&Arc::new(HeldLease::new(self.clone(), lease, until)), &Meter::default());
                let driver =
                    Driver { worker: self, project, held, meter, shutdown, ticket, second: None, slot, saves: 0 };
                tokio::select! {
                    biased;
                    driven = driver.run(taken_over) => driven,
                    never = held.heartbeat() => match never {},
                }
            }
            Err(error) => {
                warn!(%error, "the ticket waits for a worker that has its project");
                self.work_without_project(&lease, ticket).await
            }
        };
        if let Err(error) = driven {
            warn!(%error, "the ticket is left to another worker");
        }
        drop(active);
        self.line_changed.notify_one();
    }

    pub(crate) fn project_of(&self, key: &TicketKey) -> Result<&Project> {
        let unknown = || Failure::refused(format!("No project has the ticket prefix {}.", key.prefix()));
        self.settings.projects.of_key(key).ok_or_else(unknown)
    }

    async fn work_without_project(&self, lease: &Lease, mut ticket: Ticket) -> Result<(), LeaseError> {
        let (store, now) = (&self.ports.store, self.now());
        let inbox = self.inbox(&lease.key).await?;
        let consumed = source_ids(&inbox);
        let (changes, schedule) = ticket.handle_without_project(inbox, now);
        let save = save_of(1, now, &ticket, consumed, changes);
        store.save(lease, &save).await?;
        self.pass_on(&save);
        store.release(lease, schedule, now).await
    }

    /// With every credential hidden.
    async fn inbox(&self, key: &TicketKey) -> Result<Vec<InboxEntry>> {
        let redacted = |entry: InboxEntry| InboxEntry {
            request: self.settings.redactor.data(entry.request).unwrap_or(Request::Unreadable),
            ..entry
        };
        Ok(self.ports.store.inbox(key).await?.into_iter().map(redacted).collect())
    }

    fn pass_on(&self, save: &Save) {
        for event in &save.events {
            text::activity(event).inspect(|line| info!("{line}"));
            self.ports.observers.iter().for_each(|observer| observer.observe(save.ticket.key(), event));
        }
    }
}

fn source_ids(inbox: &[InboxEntry]) -> Vec<String> {
    inbox.iter().map(|entry| entry.source_id.clone()).collect()
}

fn save_of(number: u64, at: Timestamp, ticket: &Ticket, consumed: Vec<String>, changes: Changes) -> Save {
    let (Changes { events, spent, refunded, pause }, keep) = (changes, ticket.checkpoints());
    Save { number, at, ticket: ticket.clone(), consumed, events, spent, refunded, pause, checkpoint: None, keep }
}

impl Driver<'_> {
    async fn run(mut self, taken_over: bool) -> Result<(), LeaseError> {
        let mut performer = Performer::new(self.worker, self.project, self.held, self.meter);
        self.handle(Input::Leased { inbox: self.inbox().await?, taken_over }, None).await?;
        let mut indexed_pull = None;
        while let Some(step) = self.next_step() {
            if let Some(pull) = self.ticket.pull().filter(|pull| indexed_pull != Some(pull.number)) {
                self.worker.index_pull(&self.project.repo, pull.number, self.ticket.key()).await;
                indexed_pull = Some(pull.number);
            }
            self.see_to_second_agent(&performer.refusals).await;
            let outcome = Box::new(self.supervise_step(&mut performer, &step).await);
            let unsaved = outcome.new_work().filter(|work| !self.ticket.checkpoints().contains(&work.head));
            let checkpoint = performer.checkpoint(unsaved).await;
            performer.keep_diff(outcome.new_work()).await;
            self.report_second_agent(*step == Step::AwaitBeside).await?;
            let posted = if let Step::Post { post, .. } = &*step { Some(post.clone()) } else { None };
            let input = Input::StepEnded { inbox: self.inbox().await?, step, outcome, spent: self.meter.take() };
            let saved = self.handle(input, checkpoint).await;
            if let (Err(LeaseError::Lost), Some(post)) = (&saved, posted) {
                // The worker that took over may have posted it too.
                performer.remove_copies(&post).await;
            }
            saved?;
        }
        // The next lease may want the same checkout.
        drop(performer);
        self.end_second_agent().await?;
        let schedule = self.ticket.schedule(self.worker.now(), self.project);
        debug!(?schedule, "releasing the ticket");
        self.persist(|| self.worker.ports.store.release(&self.held.lease, schedule, self.worker.now())).await
    }

    fn next_step(&self) -> Option<Box<Step>> {
        let next = match self.slot {
            Slot::Held => self.ticket.next(self.worker.now(), self.project),
            Slot::None => self.ticket.next_without_slot(self.worker.now(), self.project),
        };
        match next {
            Next::Do(step) if !self.shutdown.is_cancelled() => Some(step),
            _ => None,
        }
    }

    async fn inbox(&self) -> Result<Vec<InboxEntry>, LeaseError> {
        self.persist(|| async { Ok(self.worker.inbox(&self.held.lease.key).await?) }).await
    }

    /// Gives the ticket its input, saves it, and passes its events on. Returns what all tickets have spent today.
    pub async fn handle(&mut self, input: Input, checkpoint: Option<Checkpoint>) -> Result<Usd, LeaseError> {
        let store = &self.worker.ports.store;
        let shared = self.persist(|| async { Ok(store.shared(self.worker.now()).await?) }).await?;
        let (consumed, at) = (source_ids(input.inbox()), self.worker.now());
        let spent_before = shared.spent_today;
        let cx = Context::new(at, self.project, shared).shutting_down(self.shutdown.is_cancelled());
        let changes = self.ticket.handle(input, cx.with_slot(self.slot == Slot::Held));

        self.saves += 1;
        let save = Save { checkpoint, ..save_of(self.saves, at, &self.ticket, consumed, changes) };
        self.persist(|| store.save(&self.held.lease, &save)).await?;
        self.worker.pass_on(&save);
        Ok((spent_before + save.spent).saturating_sub(save.refunded))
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
