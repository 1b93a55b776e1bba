//! The state of the Agent Floor's office, folded from floor events.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::{Detail, FloorEvent, Scene, Status};
use crate::{Agent, Artifact, Cost, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Desk {
    Planner,
    Frontend,
    Backend,
    /// Shared by the validator and QA.
    Qa,
    Reviewer,
    Docs,
}

impl Desk {
    pub const ALL: [Self; 6] = [Self::Planner, Self::Frontend, Self::Backend, Self::Qa, Self::Reviewer, Self::Docs];
}

impl From<Agent> for Desk {
    fn from(agent: Agent) -> Self {
        match agent {
            Agent::Planner => Self::Planner,
            Agent::Frontend => Self::Frontend,
            Agent::Backend => Self::Backend,
            Agent::Validator | Agent::Qa => Self::Qa,
            Agent::Reviewer => Self::Reviewer,
            Agent::Documentation => Self::Docs,
        }
    }
}

/// Where a handoff comes from or goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Human,
    Outbox,
    #[serde(untagged)]
    Desk(Desk),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeskState {
    #[default]
    Idle,
    Planning,
    Implementing,
    Verifying,
    Retrying,
    Reviewing,
    Fixing,
    Celebrating,
    Blocked,
    Error,
    Offduty,
}

impl DeskState {
    pub fn is_working(self) -> bool {
        !matches!(self, Self::Idle | Self::Celebrating | Self::Blocked | Self::Error | Self::Offduty)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Plan,
    Spec,
    Impl,
    Qa,
    Review,
    Pr,
}

impl Step {
    pub const ALL: [Self; 6] = [Self::Plan, Self::Spec, Self::Impl, Self::Qa, Self::Review, Self::Pr];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepStatus {
    Active,
    Pass,
    Fail,
}

/// One desk's state. Cost and time are totals over all attempts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DeskView {
    pub state: DeskState,
    /// When the desk entered `state`.
    pub since: Timestamp,
    /// The number of the current retry, and the gate's limit.
    pub retry: Option<(u32, u32)>,
    pub cost: Cost,
    /// The total time of the turns that have ended.
    pub took: Duration,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Floor {
    desks: [DeskView; Desk::ALL.len()],
    /// The steps that have been reached.
    pub steps: BTreeMap<Step, StepStatus>,
    pub last_handoff: Option<(Place, Place, Option<Artifact>)>,
}

impl Floor {
    pub fn after(events: &[FloorEvent]) -> Self {
        let mut floor = Self::default();
        events.iter().for_each(|event| floor.apply(event));
        floor
    }

    pub fn desk(&self, desk: Desk) -> DeskView {
        self.desks[desk as usize]
    }

    fn apply(&mut self, event: &FloorEvent) {
        match &event.scene {
            Scene::RunStarted(_) => {
                self.desks.iter_mut().for_each(|desk| (desk.state, desk.retry) = (DeskState::Idle, None));
                self.steps.retain(|_, status| *status == StepStatus::Pass);
            }
            Scene::AgentState { desk, state, detail } => {
                let retry = if let Detail::Retry { count, max, .. } = detail { Some((*count, *max)) } else { None };
                let desk = &mut self.desks[*desk as usize];
                (desk.state, desk.since, desk.retry) = (*state, event.at, retry);
            }
            Scene::Handoff { from, to, file } => self.last_handoff = Some((*from, *to, *file)),
            Scene::Step { step, status, .. } => {
                if *status == StepStatus::Active {
                    // Work that is sent back must pass the later steps again.
                    self.steps.retain(|other, status| other < step || *status == StepStatus::Fail);
                }
                self.steps.insert(*step, *status);
            }
            Scene::Usage { desk, cost, took } => {
                let desk = &mut self.desks[*desk as usize];
                desk.cost += *cost;
                desk.took += *took;
            }
            Scene::RunFinished(Some(run)) if run.status() == Status::Cancelled => {
                self.steps.retain(|_, status| *status != StepStatus::Active);
            }
            Scene::RunFinished(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::StepStatus::{Active, Fail, Pass};
    use super::*;

    #[test]
    fn work_that_the_reviewer_sent_back_is_no_longer_shown_as_validated() {
        let told =
            [(Step::Plan, Pass), (Step::Impl, Pass), (Step::Qa, Pass), (Step::Review, Fail), (Step::Impl, Active)];
        let events = told.map(|(step, status)| {
            let scene = Scene::Step { step, status, note: String::new(), reason: None, pull_number: None };
            FloorEvent { cursor: Default::default(), attempt: 1, at: Timestamp(0), scene }
        });
        let shown = Vec::from_iter(Floor::after(&events).steps);
        assert_eq!(shown, [(Step::Plan, Pass), (Step::Impl, Active), (Step::Review, Fail)]);
    }
}
