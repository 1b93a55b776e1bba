//! The queries that the dashboard, the terminal panel and the command line share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use caf_domain::triage::Projects;
use caf_domain::view::{
    Act, Backlog, Board, Count, Group, QueueCounts, RunChange, RunFilter, RunList, RunPage, RunState, RunSummary,
    Status, Tally, Waiting,
};
use caf_domain::{Failure, FailureKind, InboxEntry, RunId, Ticket, TicketKey};

use crate::{Clock, History, Line, Queue, Result, Store, Transcripts, append_and_wake};

/// How many of the tickets that wait for a worker are listed, and how many are counted.
const QUEUED_SHOWN: usize = 50;
const QUEUED_COUNTED: usize = 10_000;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// The history, combined with the tickets that wait for a worker. Cheap to clone.
#[derive(Clone)]
pub struct Monitor {
    pub history: Arc<dyn History>,
    pub transcripts: Arc<dyn Transcripts>,
    pub store: Arc<dyn Store>,
    pub queue: Arc<dyn Queue>,
    pub clock: Arc<dyn Clock>,
    pub projects: Arc<Projects>,
}

impl Monitor {
    /// One page of rows.
    pub async fn list(&self, filter: &RunFilter) -> Result<RunList> {
        self.list_with(&self.backlog().await?, filter).await
    }

    /// Up to `filter.limit` rows of each group, and as many queued ones.
    pub async fn board(&self, filter: &RunFilter) -> Result<Board> {
        let backlog = self.backlog().await?;
        let of = async |group| self.list_with(&backlog, &RunFilter { group: Some(group), ..filter.clone() }).await;
        let (attention, active, finished) =
            tokio::try_join!(of(Group::Attention), of(Group::Active), of(Group::Finished))?;
        Ok(Board { attention, active, finished })
    }

    pub async fn run(&self, id: &RunId) -> Result<Option<RunSummary>> {
        match self.backlog().await?.find(id) {
            Some(queued) => Ok(Some(queued.clone())),
            None => self.history.run_by_id(id).await,
        }
    }

    pub async fn page(&self, id: &RunId) -> Result<Option<RunPage>> {
        let Some(run) = self.run(id).await? else { return Ok(None) };
        let events = self.history.events(&run.key, 0).await?;
        Ok(Some(RunPage::new(run, events)))
    }

    /// All counts, and the spend of the last `days` days.
    pub async fn tally(&self, days: u16) -> Result<Tally> {
        self.history.tally(self.clock.now().day() + 1 - i64::from(days)).await
    }

    pub async fn queue_counts(&self) -> Result<QueueCounts> {
        let totals = self.tally(0).await?.totals(None);
        let [active, delayed, failed] =
            [Status::Running, Status::Parked, Status::Failed].map(|status| totals.get(Count::Runs(status)));
        let due = self.waiting(QUEUED_COUNTED).await?;
        let waiting = self.queue.backlog().await? + due.len() as u64;
        let mut counts = QueueCounts { waiting, active, delayed, failed };
        // A run that its worker has left, or whose wait is over, counts as waiting only.
        for (key, _) in due.iter().take(QUEUED_SHOWN) {
            match self.history.run(key).await?.map(|run| run.state) {
                Some(RunState::Running { .. }) => counts.active = counts.active.saturating_sub(1),
                Some(RunState::Parked { .. }) => counts.delayed = counts.delayed.saturating_sub(1),
                _ => {}
            }
        }
        Ok(counts)
    }

    /// A failure for each saved ticket that cannot be read, among those of `runs` and all that have work ahead.
    pub async fn unreadable_tickets(&self, runs: &[RunSummary]) -> Result<Vec<Failure>> {
        let with_work = self.store.with_work_ahead().await?;
        let mut failures = Vec::new();
        for key in runs.iter().map(|run| &run.key).chain(&with_work).collect::<BTreeSet<_>>() {
            match self.store.load(key).await {
                Ok(_) => {}
                Err(outage) if outage.kind == FailureKind::Transient => return Err(outage),
                Err(failure) => failures.push(failure),
            }
        }
        Ok(failures)
    }

    /// It is refused, with the reason, if `act` does not apply to the run.
    pub async fn ask(&self, run: &RunSummary, act: Act) -> Result<()> {
        let (request, now) = (run.request(act).map_err(Failure::refused)?, self.clock.now());
        if request.is_for_pipeline() && self.is_about_to_resume(&run.key).await? {
            return Err(Failure::refused(format!("{} has been asked to go on already.", run.key)));
        }
        let entry = InboxEntry::direct(format!("{}{:x}", InboxEntry::ACT, fastrand::u128(..)), request, now);
        append_and_wake(&*self.store, &*self.queue, &run.key, &entry, now).await.map(drop)
    }

    /// Watches for changes from now on, whichever process makes them.
    pub async fn watch(&self) -> Result<Watch> {
        let (revision, _) = self.history.changes(u64::MAX).await?;
        Ok(Watch { monitor: self.clone(), revision, waiting: self.waiting(QUEUED_SHOWN).await? })
    }

    /// Its row does not show that while a worker is admitting the request, or beyond [`QUEUED_SHOWN`].
    async fn is_about_to_resume(&self, key: &TicketKey) -> Result<bool> {
        let (inbox, ticket) = (self.store.inbox(key).await?, self.store.load(key).await?);
        let taken = ticket.iter().filter_map(Ticket::waiting_request);
        Ok(taken.chain(inbox.iter().map(|entry| &entry.request)).any(|request| request.is_for_pipeline()))
    }

    async fn list_with(&self, backlog: &Backlog, filter: &RunFilter) -> Result<RunList> {
        let mut list = self.history.runs(filter).await?;
        backlog.lay_over(&mut list, filter);
        Ok(list)
    }

    /// Up to `limit` tickets that wait for a worker: those in line with their places, then those not yet looked at.
    async fn waiting(&self, limit: usize) -> Result<Vec<(TicketKey, Option<usize>)>> {
        let now = self.clock.now();
        let (line, due) = tokio::try_join!(Line::read(&*self.store, now), self.store.due(now, limit))?;
        let in_line: BTreeSet<_> = line.tickets.iter().collect();
        let others = due.iter().filter(|key| !in_line.contains(key)).map(|key| (key.clone(), None));
        Ok(line.tickets.iter().cloned().zip((1..).map(Some)).chain(others).take(limit).collect())
    }

    async fn backlog(&self) -> Result<Backlog> {
        let mut backlog = Backlog::default();
        for (key, place) in self.waiting(QUEUED_SHOWN).await? {
            let (rows, inbox) = tokio::try_join!(self.history.runs_of(&key), self.store.inbox(&key))?;
            // One that cannot be read is reported by `unreadable_tickets`.
            let ticket = self.store.load(&key).await.ok().flatten();
            let taken = ticket.iter().filter_map(Ticket::waiting_request);
            let requests = taken.chain(inbox.iter().map(|entry| &entry.request)).collect();
            let of_project = self.projects.of_key(&key).map(|project| &project.repo);
            if let Some(repo) = of_project.or(rows.first().map(|run| &run.repo)).cloned() {
                backlog.add(Waiting { key: &key, repo: &repo, place, rows, requests }, self.clock.now());
            }
        }
        Ok(backlog)
    }
}

/// See [`Monitor::watch`].
pub struct Watch {
    monitor: Monitor,
    revision: u64,
    waiting: Vec<(TicketKey, Option<usize>)>,
}

impl Watch {
    /// Waits until rows have changed, and names some of them. Dropping the future, or a failure, loses no change.
    pub async fn changed(&mut self) -> Result<Vec<RunChange>> {
        let Monitor { history, projects, .. } = &self.monitor;
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let (revision, mut changes) = history.changes(self.revision).await?;
            let (was, is) = (&self.waiting, self.monitor.waiting(QUEUED_SHOWN).await?);
            let moved = is.iter().chain(was).filter(|one| is.contains(one) != was.contains(one));
            changes.extend(moved.map(|(key, _)| key).collect::<BTreeSet<_>>().into_iter().filter_map(|key| {
                Some(RunChange { repo: projects.of_key(key)?.repo.clone(), key: key.clone(), is_new: false })
            }));
            (self.revision, self.waiting) = (revision, is);
            if !changes.is_empty() {
                return Ok(changes);
            }
        }
    }
}
