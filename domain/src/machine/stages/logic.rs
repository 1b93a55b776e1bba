//! What every stage implements.

use super::task::Task;
use crate::machine::context::RunContext;
use crate::machine::route::Exit;
use crate::machine::step::{Outcome, Step, WRONG_OUTCOME};
use crate::state::{GateFailure, RunView, Stop};
use crate::{Agent, EventKind, Snapshot};

/// A method that gives `None` leaves the stage running; a [`Verdict`] ends it.
pub(in crate::machine) trait StageLogic {
    /// `Err` if the stage has nothing to do.
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict>
    where
        Self: Sized;

    fn next(&self, view: RunView) -> Effect;

    /// Takes the outcome of an [`Effect::Step`] that succeeded.
    fn apply(&mut self, _outcome: Outcome, _cx: &mut RunContext) -> Option<Verdict> {
        Some(Verdict::bug())
    }

    /// Why the report of the agent that has just succeeded cannot be read, if it cannot.
    fn unreadable_report(&self, _view: RunView) -> Option<String> {
        None
    }

    /// The agent's work is already in the run's snapshot.
    fn agent_succeeded(&mut self, _cx: &mut RunContext) -> Option<Verdict> {
        Some(Verdict::bug())
    }

    /// The step cannot be done. A stage that can do without it goes on.
    fn step_stopped(&mut self, stop: Stop, _cx: &mut RunContext) -> Option<Verdict> {
        Some(Verdict::Stop(stop))
    }

    /// Earlier work that the stage may go back to.
    fn fallback(&self) -> Option<&Snapshot> {
        None
    }
}

pub(in crate::machine) enum Effect {
    Step(Step),
    Agent(Task),
}

pub(in crate::machine) enum Verdict {
    Exit(Exit),
    /// The work failed a gate. The run decides whether that is a retry or a stop.
    Failed(GateFailure),
    Stop(Stop),
}

impl Verdict {
    pub const PASSED: Self = Self::Exit(Exit::Passed);

    pub fn bug() -> Self {
        Self::Stop(Stop::Error(WRONG_OUTCOME.into()))
    }
}

/// Whether the planner asked to skip this agent, and may. Records the skip.
pub(super) fn skip(agent: Agent, cx: &mut RunContext) -> bool {
    if !cx.policy().agents_may_be_skipped || cx.run.kind.is_follow_up() {
        return false;
    }
    let Some(skip) = cx.run.tasks().skips.iter().find(|skip| skip.agent == agent).cloned() else { return false };
    if !cx.run.notes.skips.contains(&skip) {
        cx.emit(EventKind::AgentSkipped { agent, reason: skip.reason.clone() });
        cx.run.notes.skips.push(skip);
    }
    true
}
