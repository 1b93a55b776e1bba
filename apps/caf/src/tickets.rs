//! Starting, cancelling and retrying single tickets.

use caf_domain::reports::Question;
use caf_domain::view::{Action, TicketRuns};
use caf_domain::{Brief, EventKind, Failure, Issue, Next, Request, RunSummary, TicketKey};
use caf_ports::{CancellationToken, Clock, Result, SystemClock};

use crate::Caf;

/// A ticket for [`Caf::run`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewTicket {
    /// Its prefix selects the project.
    pub key: TicketKey,
    /// Where CAF comments. Its tracker must be configured, or added with [`Caf::with_tracker`].
    pub issue: Issue,
    /// One line.
    pub title: String,
    /// Markdown.
    pub description: String,
    /// With the project's spec-gate label, the run stops until its spec is approved.
    pub labels: Vec<String>,
    /// Who wrote it, as the tracker names a comment's author.
    pub author: Option<String>,
    /// Its page in the tracker.
    pub url: Option<String>,
}

impl NewTicket {
    /// A ticket with only a title.
    pub fn new(key: TicketKey, issue: Issue, title: impl Into<String>) -> Self {
        Self {
            key,
            issue,
            title: title.into(),
            description: String::new(),
            labels: Vec::new(),
            author: None,
            url: None,
        }
    }
}

impl Caf {
    /// Runs a ticket in this process until it ends or waits for a person, and returns how it went.
    ///
    /// A run that fails is `Ok`: see [`RunSummary::result`]. `Err` means that no run began, or that storage failed.
    /// After `shutdown` the summary may have no result yet, and the next worker goes on with the run.
    pub async fn run(&self, ticket: NewTicket, shutdown: &CancellationToken) -> Result<RunSummary> {
        let NewTicket { key, issue, title, description, labels, author, url } = ticket;
        let brief = Brief { issue, title, description, labels, author, url };
        self.run_request(&key, Request::Ready { brief, at: SystemClock.now() }, shutdown).await
    }

    /// Resumes a ticket that stopped, failed or was cancelled, and returns as [`Caf::run`] does.
    pub async fn retry(&self, key: &TicketKey, shutdown: &CancellationToken) -> Result<RunSummary> {
        let runs = TicketRuns(self.history().runs_of(key).await?);
        let request = runs.retry(self.has_work_ahead(key).await?).map_err(Failure::refused)?;
        self.run_request(key, request, shutdown).await
    }

    /// Asks whichever worker has the ticket to stop its run, and does not wait. It is refused if nothing is running or
    /// queued.
    pub async fn cancel(&self, key: &TicketKey) -> Result<()> {
        if !self.has_work_ahead(key).await? {
            let run = self.history().run(key).await?.ok_or_else(|| Failure::refused(format!("{key} has no run.")))?;
            run.allows(Action::Cancel).map_err(Failure::refused)?;
        }
        self.submit(key, Request::Cancel { from: None }).await
    }

    /// Leaves a request for whichever worker has the ticket, or takes it next. Nobody's permission is checked.
    ///
    /// It takes what a person can ask for. The requests that CAF makes itself, such as for a red build, are refused.
    pub async fn submit(&self, key: &TicketKey, request: Request) -> Result<()> {
        use Request::{Approve, Cancel, Fix, Ready, Resume, Retry, Review, Steer};
        let refusal = match &request {
            Resume(note) if note.text.is_empty() => None,
            Resume(note) | Steer(note) => note.check().err(),
            Ready { .. } | Retry { .. } | Approve { .. } | Cancel { .. } | Review { .. } | Fix { .. } => None,
            _ => Some("Only Ready, Retry, Resume, Steer, Approve, Cancel, Review and Fix can be submitted.".into()),
        };
        refusal.map_or(Ok(()), |why| Err(Failure::refused(why)))?;
        caf_ports::submit(&*self.storage.store, &*self.storage.queue, key, request, SystemClock.now()).await
    }

    /// Whether the ticket is running, paused or has a request waiting. The history shows a request only once its run
    /// has begun.
    pub async fn has_work_ahead(&self, key: &TicketKey) -> Result<bool> {
        Ok(self.storage.store.with_work_ahead().await?.contains(key))
    }

    /// Whether this installation has run the ticket, or is about to. History that was only imported does not count.
    pub async fn has_taken_up(&self, key: &TicketKey) -> Result<bool> {
        let (store, rules) = (&self.storage.store, self.config().rules());
        if !store.inbox(key).await?.is_empty() {
            return Ok(true);
        }
        let Some((ticket, project)) = store.load(key).await?.zip(rules.of_key(key)) else { return Ok(false) };
        Ok(ticket.next(SystemClock.now(), project) != Next::AwaitInput || self.history().run(key).await?.is_some())
    }

    /// The questions that the planner waits to have answered.
    pub async fn open_questions(&self, key: &TicketKey) -> Result<Vec<Question>> {
        Ok(self.storage.store.load(key).await?.map(|ticket| ticket.open_questions().to_vec()).unwrap_or_default())
    }

    async fn run_request(&self, key: &TicketKey, request: Request, shutdown: &CancellationToken) -> Result<RunSummary> {
        // These checks come first, so that a call which cannot work leaves no request behind.
        if self.config().rules().of_key(key).is_none() {
            return Err(Failure::refused(format!("No project has the ticket prefix of {key}.")));
        }
        let worker = self.worker().await?;

        let history = self.history();
        let (earlier_run, earlier_events) = (history.run(key).await?, history.events(key, 0).await?.len());
        self.submit(key, request).await?;
        let driven = worker.drive(key, shutdown).await;
        self.services.flush().await;
        driven?;
        match history.run(key).await? {
            Some(run) if run.result().is_none() || Some(&run) != earlier_run.as_ref() => Ok(run),
            _ if shutdown.is_cancelled() => {
                Err(Failure::transient(format!("Shut down before {key} began. The next worker will take it up.")))
            }
            _ => {
                let reason =
                    history.events(key, earlier_events).await?.into_iter().find_map(|event| match event.kind {
                        EventKind::TurnedAway { reason } => Some(reason),
                        _ => None,
                    });
                Err(Failure::refused(reason.unwrap_or_else(|| format!("No run of {key} began."))))
            }
        }
    }
}
