//! Where a retry goes on from.

use serde::{Deserialize, Serialize};

use super::context::RunContext;
use super::publish::{FinishedRun, Publish};
use super::run::Start;
use crate::state::{BranchTip, Ending, GateFailure, Overtaken, PublishError, RunData, RunKind, Stop, TicketStatus};
use crate::{Artifact, CommitId, Gate, RemoteState, Request, StageName, text};

/// A retry continues `suspended`, if there is one and it still fits the branch. Otherwise it starts a new run, at the
/// stage that `status` calls for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ResumePoint {
    pub status: TicketStatus,
    pub suspended: Option<Box<SuspendedRun>>,
}

/// A run that was cut short. Continuing it pays for no finished stage again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SuspendedRun {
    pub data: RunData,
    pub start: Start,
    /// Some of its work is in its checkpoint alone.
    pub is_unpushed: bool,
    /// It was cancelled with no branch, was overtaken, or lost what it built on to a force-push. A ready trigger then
    /// starts over, but a retry still continues it.
    pub is_set_aside: bool,
}

impl SuspendedRun {
    /// Deleting the branch gives the run up. So do new commits on it, unless the run has work that is nowhere else.
    pub fn still_fits(&self, request: &Request, remote: &RemoteState) -> bool {
        let tip = BranchTip::of(remote);
        let starts_over = self.is_set_aside && request.brief().is_some();
        !starts_over && (self.data.remote == tip || (self.is_unpushed && tip.is_some()))
    }

    pub fn checkpoints(&self) -> impl Iterator<Item = &CommitId> {
        let fallback = if let Start::Continue(stage) = &self.start { stage.logic().fallback() } else { None };
        fallback.into_iter().chain([&*self.data.snapshot]).map(|snapshot| &snapshot.work.head)
    }
}

/// Where a retry would continue this very run. `None` if a retry must start a new one.
pub(super) fn start_of_retry(finished: &FinishedRun, cx: &mut RunContext) -> Option<Start> {
    let FinishedRun { ending, interrupted, at, was_pushed } = finished;
    if !cx.view().may_be_suspended() {
        return None;
    }
    let publish_again =
        || Start::Publish(Publish::new(Ending::new(ending.last_stage, ending.stop.clone()), *at).into());
    match (&ending.error, &ending.stop) {
        (_, Some(Stop::WorkLost(_))) => None,
        (Some(PublishError::Conflict { .. } | PublishError::Overtaken(Overtaken::AlreadyPushed)), _) => None,
        (Some(PublishError::Credential(paths)), _) => {
            Some(remove(paths, text::credential_found(paths), ending, cx.run))
        }
        (Some(PublishError::TooLarge(said)), _) => Some(remove(&[], text::too_large(said), ending, cx.run)),
        _ if let Some(stage) = interrupted => cx.run.has_work().then(|| Start::Continue(stage.clone())),
        (_, Some(Stop::Clarify(_))) if ending.left_work_unpushed() => Some(Start::Enter(StageName::Answers)),
        (Some(PublishError::PullClosed), None) if cx.run.kind == RunKind::Ticket => Some(publish_again()),
        (Some(PublishError::NoPull(_)), None | Some(Stop::Approval)) => Some(publish_again()),
        _ if ending.left_work_unpushed() => Some(publish_again()),
        // This follow-up pushed nothing, so the ticket's status is unchanged and only this run can be retried.
        (None, Some(Stop::Gate(failure))) if cx.run.kind.is_follow_up() && !was_pushed => {
            cx.run.briefing.gate_failure = Some(failure.clone());
            Some(Start::Enter(stage_that_writes_code(&cx.run.kind)))
        }
        _ => None,
    }
}

/// Starts at the agent that may write `paths`, and tells it why they could not be pushed.
fn remove(paths: &[String], reason: String, ending: &Ending, run: &mut RunData) -> Start {
    run.briefing.gate_failure = Some(GateFailure::new(Gate::Implementation, reason, ""));
    run.verdicts = Default::default();
    let is_in_spec = run.paths(&Artifact::SPEC).iter().any(|spec| paths.contains(spec));
    let is_for_planner = !run.kind.is_follow_up() && (is_in_spec || !ending.is_past_planning(&run.kind));
    Start::Enter(if is_for_planner { StageName::Answers } else { stage_that_writes_code(&run.kind) })
}

fn stage_that_writes_code(kind: &RunKind) -> StageName {
    if kind.fixes().is_some() { StageName::Fix } else { StageName::Implement }
}
