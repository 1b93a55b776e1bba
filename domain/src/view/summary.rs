//! The rows of the history, folded from events.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Tally;
use crate::{
    Agent, Cost, Event, EventKind, Gate, Job, Origin, RepoName, RunDetails, RunId, RunResult, StageName, TicketKey,
    Timestamp,
};

/// A ticket's pipeline with all its attempts, or one job on its pull request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    pub id: RunId,
    pub key: TicketKey,
    pub job: Job,
    pub title: String,
    pub repo: RepoName,
    /// Counts from 1.
    pub attempt: u32,
    /// When the first attempt started.
    pub started_at: Timestamp,
    pub attempt_started_at: Timestamp,
    pub updated_at: Timestamp,
    /// The total time of the attempts that have ended.
    pub took: Duration,
    pub stage: Option<StageName>,
    pub state: RunState,
    /// The total over all attempts.
    pub cost: Cost,
    pub ticket_url: Option<String>,
    pub pull_number: Option<u64>,
    pub pull_url: Option<String>,
    /// The gate that stopped the last attempt.
    pub gate: Option<Gate>,
    /// Empty until the attempt ends.
    pub details: RunDetails,
    pub closed: Option<Closed>,
    /// Why a comment of the last attempt, such as its questions or its outcome, reached nobody.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undelivered: Option<String>,
    /// Where a queued run stands in the line for a worker, counted from 1.
    #[serde(skip)]
    pub place: Option<usize>,
    /// Another of the ticket's rows has started since.
    pub superseded: bool,
    pub scoped: bool,
    /// The last attempt comes from an older history file.
    pub imported: bool,
    /// The highest retry count of each gate agent.
    pub retry_counts: BTreeMap<String, u32>,
    pub(super) gate_agent: Agent,
    pub(super) piv_phase: Option<String>,
    pub(super) artifact_link: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunState {
    /// Waiting for a worker. This comes from the [`Backlog`](super::Backlog), not from an event.
    Queued {
        /// It was running when its worker stopped or died.
        interrupted: bool,
    },
    Running {
        agent: Option<Agent>,
    },
    Parked {
        reason: String,
        until: Timestamp,
    },
    Ended {
        result: RunResult,
        reason: String,
    },
}

/// What was closed after a run. A closed run needs no further action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Closed {
    Ticket,
    PullMerged,
    PullUnmerged,
}

/// All the rows of one ticket, in any order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TicketRuns(pub Vec<RunSummary>);

impl TicketRuns {
    /// Applies one event to the rows, and updates `tally` to match.
    pub fn apply(&mut self, key: &TicketKey, event: &Event, tally: &mut Tally) {
        let started = event.started_run(key);
        for run in &mut self.0 {
            tally.remove(run);
            run.superseded = started.as_ref().map_or(run.superseded, |id| *id != run.id);
            if !run.superseded || matches!(event.kind, EventKind::PullClosed { .. } | EventKind::TicketClosed) {
                tally.count(run, event);
                run.advance(event);
            }
            tally.add(run);
        }
        if started.is_some_and(|id| self.0.iter().all(|run| run.id != id)) {
            self.0.extend(RunSummary::fold(None, key, event).inspect(|run| tally.add(run)));
        }
    }
}

impl Event {
    /// The row that this event starts, or starts again.
    pub(super) fn started_run(&self, key: &TicketKey) -> Option<RunId> {
        let EventKind::RunStarted { repo, origin, .. } = &self.kind else { return None };
        Some(origin.id.clone().unwrap_or_else(|| RunId::pipeline(repo, key)))
    }
}

impl RunSummary {
    /// The ticket's latest row after one more event. There is none before its first run.
    pub fn fold(summary: Option<Self>, key: &TicketKey, event: &Event) -> Option<Self> {
        let mut summary = match (event.started_run(key), &event.kind) {
            (Some(id), EventKind::RunStarted { job, repo, .. }) => summary
                .filter(|summary| summary.id == id)
                .unwrap_or_else(|| Self::queued(id, key.clone(), *job, repo.clone(), event.at)),
            _ => summary?,
        };
        summary.advance(event);
        Some(summary)
    }

    pub fn result(&self) -> Option<RunResult> {
        match self.state {
            RunState::Ended { result, .. } => Some(result),
            RunState::Queued { .. } | RunState::Running { .. } | RunState::Parked { .. } => None,
        }
    }

    /// How long all attempts have taken, without the time between them.
    pub fn elapsed(&self, now: Timestamp) -> Duration {
        match self.state {
            RunState::Queued { .. } | RunState::Ended { .. } => self.took,
            RunState::Running { .. } | RunState::Parked { .. } => self.took + now.since(self.attempt_started_at),
        }
    }

    /// A row before its first attempt.
    pub(super) fn queued(id: RunId, key: TicketKey, job: Job, repo: RepoName, at: Timestamp) -> Self {
        Self {
            id,
            key,
            job,
            title: String::new(),
            repo,
            attempt: 0,
            started_at: at,
            attempt_started_at: at,
            updated_at: at,
            took: Duration::ZERO,
            stage: None,
            state: RunState::Queued { interrupted: false },
            cost: Cost::default(),
            ticket_url: None,
            pull_number: None,
            pull_url: None,
            gate: None,
            details: RunDetails::default(),
            closed: None,
            undelivered: None,
            place: None,
            superseded: false,
            scoped: false,
            imported: false,
            retry_counts: BTreeMap::new(),
            gate_agent: Agent::Validator,
            piv_phase: None,
            artifact_link: None,
        }
    }

    fn advance(&mut self, event: &Event) {
        match &event.kind {
            EventKind::RunStarted { title, origin, .. } => self.begin_attempt(title, origin, event.at),
            EventKind::PullClosed { merged: true } => self.closed = Some(Closed::PullMerged),
            EventKind::PullClosed { merged: false } if self.closed != Some(Closed::PullMerged) => {
                self.closed = Some(Closed::PullUnmerged);
            }
            EventKind::TicketClosed => self.closed = self.closed.or(Some(Closed::Ticket)),
            EventKind::CommentLost { reason } => self.undelivered = Some(reason.clone()),
            EventKind::SpecOutdated => {
                if let RunState::Ended { result: RunResult::NeedsApproval, reason } = &mut self.state {
                    *reason = "The spec was not approved, because its branch has moved. Read it there.".into();
                    self.details.commit = None;
                }
            }
            // A request that is parked or turned away after the run is not part of it.
            _ if self.result().is_some() => {}
            _ => self.go_on(event),
        }
    }

    fn begin_attempt(&mut self, title: &str, origin: &Origin, at: Timestamp) {
        // `RunStarted` comes twice in one attempt if the ticket was listed while its repository was unreachable.
        let is_under_way = matches!(self.state, RunState::Running { .. } | RunState::Parked { .. });
        let attempt = origin.imported.unwrap_or(self.attempt.saturating_add((!is_under_way).into()));
        if attempt != self.attempt {
            self.took = self.elapsed(self.updated_at);
            (self.attempt, self.attempt_started_at) = (attempt, at);
        }
        self.title = crate::text::markdown::cut(title, 500).into();
        (self.updated_at, self.stage, self.state) = (at, None, RunState::Running { agent: None });
        (self.gate, self.details, self.undelivered) = (None, RunDetails::default(), None);
        (self.scoped, self.imported) = (origin.scoped, origin.imported.is_some());
        self.closed = self.closed.filter(|closed| *closed == Closed::PullMerged);
        self.ticket_url = origin.ticket_url.clone().or(self.ticket_url.take());
        self.link_pull(origin.pull_number, origin.pull_url.as_ref());
    }

    fn go_on(&mut self, event: &Event) {
        self.note_agent_event(event);
        self.state = match &event.kind {
            EventKind::StageEntered { stage } => {
                self.stage = Some(*stage);
                // The reviewer may have started in the stage before.
                RunState::Running { agent: (*stage == StageName::Review).then_some(Agent::Reviewer) }
            }
            EventKind::AgentStarted { beside: true, .. } if self.stage == Some(StageName::Validate) => return,
            EventKind::AgentStarted { agent, .. } => RunState::Running { agent: Some(*agent) },
            EventKind::AgentEnded { agent, cost, .. } => {
                self.cost += *cost;
                match &self.state {
                    RunState::Running { agent: shown } => RunState::Running { agent: shown.filter(|it| it != agent) },
                    waiting @ RunState::Parked { .. } => waiting.clone(),
                    _ => RunState::Running { agent: None },
                }
            }
            EventKind::Parked { reason, until, .. } => RunState::Parked { reason: reason.clone(), until: *until },
            EventKind::RunEnded { result, reason, gate, pull_url, details } => {
                self.link_pull(details.pull_number, pull_url.as_ref());
                (self.took, self.gate, self.details) = (self.elapsed(event.at), *gate, details.clone());
                RunState::Ended { result: *result, reason: reason.clone() }
            }
            _ => return,
        };
        self.updated_at = event.at;
    }

    fn link_pull(&mut self, number: Option<u64>, url: Option<&String>) {
        self.pull_number = number.or(self.pull_number);
        self.pull_url = url.cloned().or(self.pull_url.take());
    }
}
