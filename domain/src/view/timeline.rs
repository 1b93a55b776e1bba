//! A run's stages in the order in which they happened.

use std::time::Duration;

use crate::{Agent, AgentEnd, Cost, Event, EventKind, RunResult, StageName, Timestamp, UniqueId, text};

/// One visit to a stage. A gate that sends the work back makes a second visit to the stages before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StageVisit {
    pub attempt: u32,
    pub stage: StageName,
    pub started_at: Timestamp,
    /// `None` while the stage is running.
    pub ended_at: Option<Timestamp>,
    pub turns: Vec<AgentTurn>,
    /// The stage's gate failed, or the run stopped here.
    pub failed: bool,
    /// Retries, waits, skips and refused hosts, in plain text.
    pub notes: Vec<String>,
}

/// One start of an agent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AgentTurn {
    pub agent: Agent,
    /// Identifies the transcript. A turn that resumes an interrupted one shares its transcript.
    pub conversation: UniqueId,
    pub started_at: Timestamp,
    /// `None` while it runs.
    pub end: Option<AgentEnd>,
    pub cost: Cost,
    pub took: Duration,
    /// Known once it has ended.
    pub model: Option<String>,
}

impl AgentTurn {
    /// How it ended, in a few words.
    pub fn outcome(&self) -> Option<&'static str> {
        self.end.as_ref().map(|end| match end {
            AgentEnd::Succeeded => "finished",
            AgentEnd::Interrupted => "interrupted",
            AgentEnd::TimedOut => "out of time",
            AgentEnd::OutOfBudget => "out of budget",
            AgentEnd::OverLimit(_) => "over a limit",
            AgentEnd::UsageLimit { .. } => "usage limit",
            AgentEnd::AccountRefused { .. } => "account refused",
            AgentEnd::ModelNotFound { .. } => "model not found",
            AgentEnd::ApiOutage { .. } => "model out of reach",
            AgentEnd::Crashed { .. } => "crashed",
        })
    }
}

impl Event {
    /// Its line in a run's history. A hold names no time there: that is soon past, and in UTC.
    pub fn in_hindsight(&self) -> Option<String> {
        let line = text::activity(self)?;
        let EventKind::Parked { until, .. } = self.kind else { return Some(line) };
        Some(line.replacen(&format!("Waiting until {}", until.to_minute()), "Put on hold", 1))
    }
}

/// A long outage would otherwise add a note for each try.
const MOST_NOTES: usize = 8;

#[derive(Default)]
pub(super) struct Timeline {
    pub visits: Vec<StageVisit>,
    last_at: Timestamp,
}

impl Timeline {
    pub fn apply(&mut self, attempt: u32, event: &Event) {
        match &event.kind {
            EventKind::RunStarted { .. } => self.close(self.last_at),
            EventKind::StageEntered { stage } => {
                // A reviewer that began beside the validator is still at work.
                let is_early = |turn: &mut AgentTurn| {
                    *stage == StageName::Review && turn.agent == Agent::Reviewer && turn.end.is_none()
                };
                let turns = Vec::from_iter(self.visits.last_mut().and_then(|visit| visit.turns.pop_if(is_early)));
                self.close(event.at);
                self.visits.push(StageVisit {
                    attempt,
                    stage: *stage,
                    started_at: event.at,
                    ended_at: None,
                    turns,
                    failed: false,
                    notes: Vec::new(),
                });
            }
            EventKind::RunEnded { result, gate, details, .. } => {
                self.close(event.at);
                // Every stopped run passes through `Publish`, so mark that as failed only if publishing failed.
                let stopped = matches!(result, RunResult::NeedsPerson | RunResult::Failed);
                for visit in self.visits.iter_mut().rev().take_while(|visit| visit.attempt == attempt) {
                    if visit.stage != StageName::Publish {
                        visit.failed |= gate.is_some() || (stopped && !details.unpublished);
                        break;
                    }
                    visit.failed |= details.unpublished;
                }
            }
            // A reviewer that is no longer needed ends after its stage.
            EventKind::AgentEnded { agent, end, cost, took, model } => {
                let turns = self.visits.iter_mut().rev().take(2).flat_map(|visit| visit.turns.iter_mut().rev());
                if let Some(turn) = turns.into_iter().find(|turn| turn.agent == *agent) {
                    (turn.end, turn.cost, turn.took) = (Some(end.clone()), *cost, *took);
                    turn.model.clone_from(model);
                }
            }
            _ => self.visits.last_mut().filter(|visit| visit.ended_at.is_none()).map_or((), |visit| visit.apply(event)),
        }
        self.last_at = event.at;
    }

    fn close(&mut self, at: Timestamp) {
        if let Some(visit) = self.visits.last_mut().filter(|visit| visit.ended_at.is_none()) {
            visit.cut_off_turns(at);
            visit.ended_at = Some(at);
        }
    }
}

impl StageVisit {
    fn apply(&mut self, event: &Event) {
        match &event.kind {
            EventKind::AgentStarted { agent, conversation, beside, .. } => {
                if !beside {
                    self.cut_off_turns(event.at);
                }
                self.turns.push(AgentTurn {
                    agent: *agent,
                    conversation: *conversation,
                    started_at: event.at,
                    end: None,
                    cost: Cost::default(),
                    took: Duration::ZERO,
                    model: None,
                });
            }
            EventKind::GateRetried { .. } | EventKind::Parked { .. } | EventKind::AgentSkipped { .. } => {
                self.cut_off_turns(event.at);
                self.failed |= matches!(event.kind, EventKind::GateRetried { .. });
                self.note(event);
            }
            EventKind::HostsRefused { .. } | EventKind::NoteGiven { .. } => self.note(event),
            _ => {}
        }
    }

    fn note(&mut self, event: &Event) {
        self.notes.truncate(MOST_NOTES - 1);
        self.notes.extend(event.in_hindsight());
    }

    /// Marks unfinished turns as interrupted, since an agent whose worker died reports no end.
    fn cut_off_turns(&mut self, at: Timestamp) {
        for turn in self.turns.iter_mut().filter(|turn| turn.end.is_none()) {
            (turn.end, turn.took) = (Some(AgentEnd::Interrupted), at.since(turn.started_at));
        }
    }
}
