//! Where publishing leaves the ticket, and where a resume goes on.

use super::Publish;
use crate::machine::case::Case;
use crate::machine::closing::{Ending, Trouble};
use crate::machine::record::Standing;
use crate::machine::run::Start;
use crate::machine::stages::Stage;
use crate::machine::stop::{Setback, Stop};
use crate::{Artifact, Gate, Job, StageName, text};

impl Publish {
    /// Where this run leaves the ticket.
    pub fn standing(&self, case: &Case) -> Standing {
        let reached_branch = matches!(self.ending.trouble, None | Some(Trouble::NoPull(_)));
        let at_gate = |gate, stop| Standing::Stopped(Some(Setback::new(gate, text::stop_reason(stop), "")));
        match (&self.ending.stop, case.job) {
            (None, Job::Fix) if let Some(displaced) = case.displaced.as_ref().filter(|_| reached_branch) => {
                displaced.standing.clone()
            }
            (_, Job::Review) | (None, Job::Fix) => case.record.standing.clone(),
            _ if !case.carries_ticket() && (!reached_branch || !self.pushes) => case.record.standing.clone(),
            (None, _) if self.ending.trouble.is_none() => Standing::Done,
            (Some(Stop::Clarify(questions)), _) => Standing::Planning(questions.clone()),
            (Some(Stop::Approval), _) if reached_branch => Standing::AwaitingApproval,
            _ if !case.planned => Standing::Planning(Vec::new()),
            (Some(Stop::Gate(setback)), _) => Standing::Stopped(Some(setback.clone())),
            (Some(stop @ Stop::OnlyManual), _) => at_gate(Gate::Validate, stop),
            (Some(stop @ Stop::Unfaithful(_)), _) => at_gate(Gate::Implementation, stop),
            _ => Standing::Stopped(None),
        }
    }

    /// How the run ended, and where a resume would go on with this very case.
    pub fn conclude(self, case: &mut Case) -> (Ending, Option<Start>) {
        let Self { ending, interrupted, uncommitted, at, .. } = self;
        if let Some(uncommitted) = uncommitted.filter(|_| ending.left_work_unpushed()) {
            case.snapshot = uncommitted;
        }
        let go_on = |stage: Stage| Start::Continue(stage.into());
        let publish_again = || {
            let ending = Ending { stop: ending.stop.clone(), ..Ending::default() };
            go_on(Stage::Publish(Self { ending, at, pushes: true, ..Self::default() }.into()))
        };
        let sequel = match (&ending.trouble, &ending.stop) {
            _ if !case.may_be_resumed() => None,
            (_, Some(Stop::WorkLost(_))) | (Some(Trouble::Conflict { .. }), _) => None,
            (Some(Trouble::Credential(paths)), _) => {
                Some(Start::Enter(stage_that_can_remove(paths, text::credential_found(paths), case)))
            }
            (Some(Trouble::TooLarge(said)), _) => {
                Some(Start::Enter(stage_that_can_remove(&[], text::too_large(said), case)))
            }
            _ if interrupted.is_some() => interrupted.filter(|_| case.has_work()).map(go_on),
            (Some(Trouble::NotPushed(_)), Some(Stop::Clarify(_))) => Some(Start::Enter(StageName::Answers)),
            (Some(Trouble::NotPushed(_)), _) | (Some(Trouble::NoPull(_)), None | Some(Stop::Approval)) => {
                Some(publish_again())
            }
            _ => None,
        };
        (ending, sequel)
    }
}

/// The stage whose agent may write these files. Leaves the reason in the case, for its prompt.
fn stage_that_can_remove(paths: &[String], reason: String, case: &mut Case) -> StageName {
    case.setback = Some(Setback::new(Gate::Implementation, reason, ""));
    (case.validation, case.review, case.docs) = (None, None, None);
    match case.job {
        Job::Fix => StageName::Fix,
        _ if !case.planned || case.paths(&Artifact::SPEC).iter().any(|spec| paths.contains(spec)) => StageName::Answers,
        _ => StageName::Implement,
    }
}
