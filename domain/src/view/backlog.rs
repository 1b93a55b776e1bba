//! Tickets that wait for a worker. Only workers emit events, so this is read from the store and overlaid on the
//! history's rows.

use super::{Group, RunFilter, RunList, RunState, RunSummary, Status};
use crate::{Job, RepoName, Request, RunId, TicketKey, Timestamp};

/// The rows of the tickets that wait for a worker, in their order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Backlog(pub Vec<RunSummary>);

/// A ticket that waits for a worker.
pub struct Waiting<'a> {
    pub key: &'a TicketKey,
    pub repo: &'a RepoName,
    /// `None` until a worker has put it in the line.
    pub place: Option<usize>,
    pub rows: Vec<RunSummary>,
    /// Those that have started no run yet, oldest first.
    pub requests: Vec<&'a Request>,
}

impl Backlog {
    /// A ticket that is only due to post a comment adds nothing.
    pub fn add(&mut self, Waiting { key, repo, place, rows, requests }: Waiting, now: Timestamp) {
        let asked = requests.into_iter().rev().find_map(|request| match request {
            Request::Review { .. } => Some((Job::Review, None)),
            Request::Fix { .. } => Some((Job::Fix, None)),
            request => request.is_for_pipeline().then(|| (Job::Pipeline, request.brief())),
        });
        let pipeline = RunId::pipeline(repo, key);
        let is_resumed = |run: &&RunSummary| run.id == pipeline && asked.is_some_and(|(job, _)| job == Job::Pipeline);
        let known = rows.iter().find(|run| run.result().is_none()).or_else(|| rows.iter().find(is_resumed));
        let row = match (known, asked) {
            (Some(run), _) => {
                let state = RunState::Queued { interrupted: run.status() == Status::Running };
                RunSummary { state, took: run.elapsed(run.updated_at), ..run.clone() }
            }
            (None, Some((job, brief))) => {
                let id = if job == Job::Pipeline { pipeline } else { RunId(format!("pr-review:queued:{key}")) };
                let title = brief.map(|brief| &brief.title).or(rows.first().map(|run| &run.title));
                RunSummary {
                    title: crate::text::markdown::cut(title.map_or("", String::as_str), 500).into(),
                    ticket_url: brief.and_then(|brief| brief.url.clone()),
                    ..RunSummary::queued(id, key.clone(), job, repo.clone(), now)
                }
            }
            (None, None) => return,
        };
        self.0.push(RunSummary { place, ..row });
    }

    pub fn find(&self, id: &RunId) -> Option<&RunSummary> {
        self.0.iter().find(|run| run.id == *id)
    }

    /// Overlays the backlog on a stored page. Under a group or status filter, rows that are now queued are removed from
    /// the page or added to it.
    pub fn lay_over(&self, list: &mut RunList, filter: &RunFilter) {
        if filter.group.is_none() && filter.status.is_none() {
            return list.runs.iter_mut().for_each(|run| self.find(&run.id).into_iter().for_each(|q| run.clone_from(q)));
        }
        list.runs.retain(|run| self.find(&run.id).is_none());
        if filter.after.is_none() && (filter.group == Some(Group::Active) || filter.status == Some(Status::Queued)) {
            list.runs.extend(self.0.iter().filter(|run| filter.matches(run)).take(filter.limit).cloned());
        }
    }
}

/// The first page of each [`Group`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Board {
    pub attention: RunList,
    pub active: RunList,
    pub finished: RunList,
}

impl Board {
    /// All runs, starting with those that wait for a person.
    pub fn into_runs(self) -> impl Iterator<Item = RunSummary> {
        [self.attention, self.active, self.finished].into_iter().flat_map(|list| list.runs)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
pub struct QueueCounts {
    /// Triggers that are not yet triaged, and tickets that wait for a worker.
    pub waiting: u64,
    pub active: u64,
    /// Parked until a known time.
    pub delayed: u64,
    /// Runs in which something broke.
    pub failed: u64,
}

/// Notice that a row was added or changed. The receiver must read the row again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunChange {
    pub repo: RepoName,
    pub key: TicketKey,
    pub is_new: bool,
}
