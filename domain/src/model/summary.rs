use serde::{Deserialize, Serialize};

use super::{Agent, Cost, Event, EventKind, Job, RepoName, RunResult, StageName, TicketKey, Timestamp};

/// A ticket's events, folded: its latest run, and what all its runs cost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    pub key: TicketKey,
    pub job: Job,
    pub title: String,
    pub repo: RepoName,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub stage: Option<StageName>,
    pub state: RunState,
    pub cost: Cost,
    pub pull_url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunState {
    Running { agent: Option<Agent> },
    Parked { reason: String, until: Timestamp },
    Ended { result: RunResult, reason: String },
}

impl RunSummary {
    /// Takes one more event into the summary. There is none before a ticket's first run.
    pub fn fold(summary: Option<Self>, key: &TicketKey, event: &Event) -> Option<Self> {
        if let EventKind::RunStarted { job, title, repo } = &event.kind {
            let (cost, pull_url) = summary.map(|earlier| (earlier.cost, earlier.pull_url)).unwrap_or_default();
            return Some(Self {
                key: key.clone(),
                job: *job,
                title: title.clone(),
                repo: repo.clone(),
                started_at: event.at,
                updated_at: event.at,
                stage: None,
                state: RunState::Running { agent: None },
                cost,
                pull_url,
            });
        }
        let mut summary = summary?;
        if !matches!(summary.state, RunState::Ended { .. }) {
            summary.advance(event);
        }
        Some(summary)
    }

    pub fn result(&self) -> Option<RunResult> {
        match self.state {
            RunState::Ended { result, .. } => Some(result),
            RunState::Running { .. } | RunState::Parked { .. } => None,
        }
    }

    fn advance(&mut self, event: &Event) {
        self.updated_at = event.at;
        self.state = match &event.kind {
            EventKind::StageEntered { stage } => {
                self.stage = Some(*stage);
                RunState::Running { agent: None }
            }
            EventKind::AgentStarted { agent, .. } => RunState::Running { agent: Some(*agent) },
            EventKind::AgentEnded { cost, .. } => {
                self.cost += *cost;
                RunState::Running { agent: None }
            }
            EventKind::Parked { reason, until, .. } => RunState::Parked { reason: reason.clone(), until: *until },
            EventKind::RunEnded { result, reason, pull_url, .. } => {
                self.pull_url = pull_url.clone().or(self.pull_url.take());
                RunState::Ended { result: *result, reason: reason.clone() }
            }
            _ => return,
        };
    }
}
