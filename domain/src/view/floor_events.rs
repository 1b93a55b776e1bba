//! Translates a run's events into scenes for the Agent Floor. The result is append-only: later events never change
//! earlier scenes.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::{Desk, DeskState, Place, RunSummary, Step, StepStatus};
use crate::{
    Agent, AgentEnd, Artifact, Cost, Event, EventKind, Gate, Invalid, Job, RunResult, StageName, Timestamp, text,
};

/// An event's position in its run, and a floor event's position among those of that event. Displays as `3.1`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FloorCursor(pub u64, pub u64);

impl fmt::Display for FloorCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl FromStr for FloorCursor {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parts = text.split_once('.').and_then(|(event, part)| event.parse().ok().zip(part.parse().ok()));
        parts.map(|(event, part)| Self(event, part)).ok_or_else(|| Invalid::new(text, "a cursor such as 3.1"))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct FloorEvent {
    pub cursor: FloorCursor,
    pub attempt: u32,
    pub at: Timestamp,
    pub scene: Scene,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Scene {
    /// Holds the row as it was at that time.
    RunStarted(Box<RunSummary>),
    AgentState {
        desk: Desk,
        state: DeskState,
        detail: Detail,
    },
    Handoff {
        from: Place,
        to: Place,
        file: Option<Artifact>,
    },
    Step {
        step: Step,
        status: StepStatus,
        note: String,
        /// Why a gate sent the work back.
        reason: Option<String>,
        pull_number: Option<u64>,
    },
    Usage {
        desk: Desk,
        cost: Cost,
        took: Duration,
    },
    /// `None` for an imported attempt whose result is unknown, but which another attempt followed.
    RunFinished(Option<Box<RunSummary>>),
}

/// What else is known of a desk's new state.
#[derive(Debug, Clone, PartialEq)]
pub enum Detail {
    None,
    /// `reason` is there if the agent broke down.
    Ended {
        end: AgentEnd,
        reason: Option<String>,
    },
    Parked {
        reason: String,
        until: Timestamp,
    },
    Retry {
        gate: Gate,
        count: u32,
        max: u32,
    },
    StoppedAt(Gate),
    /// An imported `verify_details`.
    Verify(serde_json::Value),
}

#[derive(Default)]
pub(super) struct Narrator {
    /// The attempt that is under way.
    attempt: Option<u32>,
    step: Option<Step>,
    /// The desk that has the work, and the report that it will pass on.
    holder: Option<(Desk, Option<Artifact>)>,
    /// The retry that the next agent to write code will work on.
    retry: Option<Detail>,
    scenes: Vec<Scene>,
}

impl Narrator {
    /// The floor events for `event`, which must already have been applied to `run`.
    pub fn tell(&mut self, place: u32, run: &RunSummary, event: &Event) -> Vec<FloorEvent> {
        let earlier = self.attempt.unwrap_or(run.attempt);
        match &event.kind {
            EventKind::RunStarted { .. } => self.start(run),
            EventKind::StageEntered { stage } => self.enter(*stage, run),
            EventKind::AgentStarted { beside: true, .. } => {
                self.set(Desk::Reviewer, DeskState::Reviewing, Detail::None)
            }
            EventKind::AgentStarted { agent, .. } => self.seat(*agent, run),
            EventKind::AgentEnded { agent, end, cost, took, .. } => {
                self.scenes.push(Scene::Usage { desk: (*agent).into(), cost: *cost, took: *took });
                let broke =
                    matches!(end, AgentEnd::TimedOut | AgentEnd::Crashed { .. } | AgentEnd::ModelNotFound { .. });
                let state = if broke { DeskState::Error } else { DeskState::Idle };
                let reason = broke.then(|| text::agent_end(*agent, end));
                self.set((*agent).into(), state, Detail::Ended { end: end.clone(), reason });
            }
            EventKind::AgentSkipped { agent, .. } => self.set((*agent).into(), DeskState::Offduty, Detail::None),
            EventKind::GateRetried { gate, count, limit, reason } => {
                if let Some(step) = self.step.take() {
                    let (status, note, reason) = (StepStatus::Fail, format!("retry {count}"), Some(reason.clone()));
                    self.scenes.push(Scene::Step { step, status, note, reason, pull_number: None });
                }
                self.retry = Some(Detail::Retry { gate: *gate, count: *count, max: *limit });
            }
            EventKind::Parked { reason, until, .. } => {
                self.set_holder(DeskState::Blocked, Detail::Parked { reason: reason.clone(), until: *until });
            }
            EventKind::Imported(line) => {
                line.verify_details
                    .iter()
                    .for_each(|it| self.set_holder(DeskState::Verifying, Detail::Verify(it.clone())));
            }
            EventKind::RunEnded { result, .. } => self.finish(*result, run),
            _ => {}
        }
        let stamp = |(scene, part)| {
            let attempt = if scene == Scene::RunFinished(None) { earlier } else { run.attempt };
            FloorEvent { cursor: FloorCursor(place.into(), part), attempt, at: event.at, scene }
        };
        self.scenes.drain(..).zip(0..).map(stamp).collect()
    }

    fn start(&mut self, run: &RunSummary) {
        if self.attempt != Some(run.attempt) {
            let unfinished = self.attempt.map(|_| Scene::RunFinished(None));
            let scenes = unfinished.into_iter().chain([Scene::RunStarted(run.clone().into())]).collect();
            *self = Self { attempt: Some(run.attempt), scenes, ..Self::default() };
        }
    }

    fn enter(&mut self, stage: StageName, run: &RunSummary) {
        let step = match stage {
            StageName::Answers | StageName::Plan => Step::Plan,
            StageName::Approve => Step::Spec,
            StageName::Check | StageName::Validate => Step::Qa,
            StageName::Review | StageName::ReviewPull | StageName::CollectComments | StageName::Fix => Step::Review,
            // A stopped run also enters `Publish`, so the previous step's result is known only at the end.
            StageName::Document | StageName::Publish => return,
            _ => Step::Impl,
        };
        if self.step != Some(step) {
            self.end_step(StepStatus::Pass, "", run);
            self.step = Some(step);
            self.mark(step, StepStatus::Active, "", run);
        }
    }

    fn seat(&mut self, agent: Agent, run: &RunSummary) {
        let desk = Desk::from(agent);
        match self.holder.replace((desk, agent.report(run.job))) {
            Some((from, _)) if from == desk => {}
            Some((from, file)) => self.hand(Place::Desk(from), Place::Desk(desk), file),
            None => self.hand(Place::Human, Place::Desk(desk), None),
        }
        let retry = self.retry.clone().filter(|_| matches!(run.stage, Some(StageName::Implement | StageName::Fix)));
        let state = match desk {
            _ if retry.is_some() => DeskState::Retrying,
            Desk::Planner => DeskState::Planning,
            Desk::Frontend | Desk::Backend | Desk::Docs => DeskState::Implementing,
            Desk::Qa => DeskState::Verifying,
            Desk::Reviewer if run.stage == Some(StageName::Fix) => DeskState::Fixing,
            Desk::Reviewer => DeskState::Reviewing,
        };
        self.set(desk, state, retry.unwrap_or(Detail::None));
    }

    fn finish(&mut self, result: RunResult, run: &RunSummary) {
        let stopped_at = run.gate.map_or(Detail::None, Detail::StoppedAt);
        if run.details.unpublished && run.gate.is_none() {
            self.end_step(StepStatus::Pass, "", run);
            self.step = Some(Step::Pr);
        }
        let (state, to) = match result {
            RunResult::Succeeded => {
                self.end_step(StepStatus::Pass, "", run);
                if run.job == Job::Pipeline {
                    self.mark(Step::Pr, StepStatus::Pass, "", run);
                }
                (DeskState::Celebrating, Some(Place::Outbox))
            }
            RunResult::NeedsAnswers | RunResult::NeedsApproval => {
                self.end_step(StepStatus::Pass, "", run);
                let note = if result == RunResult::NeedsAnswers { "needs answers" } else { "needs approval" };
                self.mark(Step::Spec, StepStatus::Active, note, run);
                (DeskState::Blocked, Some(Place::Human))
            }
            RunResult::NeedsPerson => {
                self.end_step(StepStatus::Fail, "needs a person", run);
                (DeskState::Blocked, Some(Place::Human))
            }
            // The step has neither passed nor failed.
            RunResult::Cancelled => (DeskState::Idle, None),
            RunResult::Failed => {
                self.end_step(StepStatus::Fail, "failed", run);
                (DeskState::Error, None)
            }
        };
        if let Some(((from, file), to)) = self.holder.zip(to) {
            self.hand(Place::Desk(from), to, file);
        }
        self.set_holder(state, stopped_at);
        self.scenes.push(Scene::RunFinished(Some(run.clone().into())));
        self.attempt = None;
    }

    fn end_step(&mut self, status: StepStatus, note: &str, run: &RunSummary) {
        if let Some(step) = self.step.take() {
            self.mark(step, status, note, run);
        }
    }

    fn mark(&mut self, step: Step, status: StepStatus, note: &str, run: &RunSummary) {
        let pull_number = run.pull_number.filter(|_| step == Step::Pr);
        self.scenes.push(Scene::Step { step, status, note: note.into(), reason: None, pull_number });
    }

    fn hand(&mut self, from: Place, to: Place, file: Option<Artifact>) {
        self.scenes.push(Scene::Handoff { from, to, file });
    }

    fn set(&mut self, desk: Desk, state: DeskState, detail: Detail) {
        self.scenes.push(Scene::AgentState { desk, state, detail });
    }

    fn set_holder(&mut self, state: DeskState, detail: Detail) {
        if let Some((desk, _)) = self.holder {
            self.set(desk, state, detail);
        }
    }
}
