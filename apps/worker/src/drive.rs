//! One ticket, under one lease: apply, save, perform, until it has to wait.

use std::time::Duration;

use caf_domain::{
    Changes, Context, Failure, FailureKind, Next, Outcome, Project, Step, Ticket, TicketKey, Timestamp, text,
};
use caf_ports::{Acquired, CancellationToken, Checkpoint, LeaseError, Result, Save};
use tokio::time::sleep;
use tracing::{debug, info, warn};

use crate::dispatch::BREATHER;
use crate::perform::Performer;
use crate::tenure::{InHand, Tenure};
use crate::{TICK, Worker};

/// After a stop is asked for: an agent must end and have its work taken in; anything else is safe to abandon.
const GRACE_FOR_LONG_STEP: Duration = Duration::from_secs(20);
const GRACE: Duration = Duration::from_secs(2);

/// A ticket of a project that this worker lacks is left to the others, or to a mended config.
const UNKNOWN_PROJECT_WAIT: Duration = Duration::from_mins(1);

/// What the ticket has yet to be told.
enum News {
    TakenUp { taken_over: bool },
    Performed(Box<Step>, Box<Outcome>),
}

struct Driver<'a> {
    worker: &'a Worker,
    project: &'a Project,
    tenure: &'a Tenure<'a>,
    shutdown: &'a CancellationToken,
    ticket: Ticket,
    saves: u64,
}

impl Worker {
    /// Does nothing unless the ticket is due.
    pub(crate) async fn work_on(&self, key: &TicketKey, shutdown: &CancellationToken) -> Result<()> {
        let Some(_in_hand) = InHand::take(self, key) else { return Ok(()) };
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
        let tenure = Tenure::new(self, lease, until);
        let ticket = ticket.unwrap_or_else(|| Ticket::new(key.clone(), fastrand::u64(..)));
        let driver = Driver { worker: self, project, tenure: &tenure, shutdown, ticket, saves: 0 };
        let driven = tokio::select! {
            biased;
            driven = driver.run(taken_over) => driven,
            never = tenure.heartbeat() => match never {},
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
        let mut performer = Performer::new(self.worker, self.project, self.tenure);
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
            let outcome = self.perform(&mut performer, &step).await;
            let unsaved = outcome.new_work().filter(|work| !self.ticket.checkpoints().contains(&work.head));
            checkpoint = performer.checkpoint(unsaved).await;
            news = News::Performed(step, outcome.into());
        };
        // The next lease may want the same checkout.
        drop(performer);
        self.release(due).await
    }

    /// Tells the ticket of its inbox and the news, and saves it.
    ///
    /// An inbox that cannot be read may hold a cancel, so the ticket goes no further than its last outcome. It gives up
    /// its slot, and is tried again when its lease has run out.
    async fn take_in(&mut self, news: News, checkpoint: Option<Checkpoint>) -> Result<(), LeaseError> {
        let (worker, key) = (self.worker, &self.tenure.lease.key);
        let store = &worker.ports.store;
        let read = || async {
            match store.inbox(key).await {
                Err(outage) if outage.kind == FailureKind::Transient => Err(outage.into()),
                inbox => Ok((inbox, store.shared(worker.now()).await?)),
            }
        };
        let (inbox, unreadable, shared) = match self.persist(read).await? {
            (Ok(inbox), shared) => (inbox, None, shared),
            (Err(failure), _) if matches!(news, News::TakenUp { .. }) => return Err(failure.into()),
            (Err(failure), shared) => (Vec::new(), Some(failure), shared),
        };

        let at = worker.now();
        let mut cx = Context::new(at, self.project, shared);
        let mut consumed = Vec::new();
        for entry in inbox {
            if let Some(request) = worker.settings.redactor.data(entry.request) {
                self.ticket.receive(request, &mut cx);
            }
            consumed.push(entry.source_id);
        }
        match news {
            News::TakenUp { taken_over } => self.ticket.take_up(taken_over, &mut cx),
            News::Performed(step, outcome) => self.ticket.apply(&step, *outcome, &mut cx),
        }
        if !self.shutdown.is_cancelled() && unreadable.is_none() {
            self.ticket.prepare(&mut cx);
        }

        self.saves += 1;
        let Changes { events, spent, hold } = cx.into_changes();
        let (ticket, keep) = (self.ticket.clone(), self.ticket.checkpoints());
        let save = Save { number: self.saves, at, ticket, consumed, events, spent, hold, checkpoint, keep };
        self.persist(|| store.save(&self.tenure.lease, &save)).await?;
        for event in &save.events {
            text::activity(event).inspect(|line| info!("{line}"));
            worker.ports.observers.iter().for_each(|observer| observer.observe(key, event));
        }
        unreadable.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// The outcome has every credential hidden, so nothing that the ticket later says can hold one.
    async fn perform(&self, performer: &mut Performer<'_>, step: &Step) -> Outcome {
        let stop = CancellationToken::new();
        let give_up = async {
            tokio::select! {
                biased;
                () = self.shutdown.cancelled() => {}
                () = self.cancelled_or_lost(), if step.is_long() => {}
            }
            stop.cancel();
            sleep(if step.is_long() { GRACE_FOR_LONG_STEP } else { GRACE }).await;
        };
        let outcome = tokio::select! {
            biased;
            outcome = performer.perform(step, &stop) => outcome.unwrap_or_else(Outcome::Failed),
            () = give_up => Outcome::Interrupted,
        };
        let spoilt =
            || Outcome::Failed(Failure::refused("A credential is too like a commit id to be hidden. Replace it."));
        let outcome = self.worker.settings.redactor.data(outcome).unwrap_or_else(spoilt);
        if let Outcome::Failed(failure) = &outcome {
            warn!(kind = ?failure.kind, "{}", text::markdown::plain(&failure.message));
        }
        outcome
    }

    async fn cancelled_or_lost(&self) {
        while self.tenure.lost.run_until_cancelled(sleep(TICK)).await.is_some() {
            let inbox = self.worker.ports.store.inbox(&self.tenure.lease.key).await.unwrap_or_default();
            if inbox.iter().any(|entry| self.ticket.is_cancelled_by(&entry.request)) {
                return;
            }
        }
    }

    async fn release(&self, due: Option<Timestamp>) -> Result<(), LeaseError> {
        debug!(?due, "releasing the ticket");
        self.persist(|| self.worker.ports.store.release(&self.tenure.lease, due, self.worker.now())).await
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
