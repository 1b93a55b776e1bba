//! The planner writes the spec. It may need answers, or a person's approval, before any code is written.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use super::task::Task;
use crate::machine::context::RunContext;
use crate::reports::{Reading, SpecStatus};
use crate::state::{RunView, Stop};
use crate::{Agent, Artifact, Edit, Scope, WriteRules, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Plan {}

impl StageLogic for Plan {
    fn enter(_: &mut RunContext) -> Result<Self, Verdict> {
        Ok(Self {})
    }

    fn next(&self, view: RunView) -> Effect {
        // A spec that a person put on the base branch is a starting point. Old tasks and reports would pass for new.
        let is_stale = |artifact: &Artifact| *artifact == Artifact::Tasks || !Artifact::SPEC.contains(artifact);
        let prepare = match view.run.briefing.continues_spec {
            false => Artifact::ALL.into_iter().filter(is_stale).map(Edit::Remove).collect(),
            true => Vec::new(),
        };
        let rules = WriteRules { scope: Scope::Only(vec![view.run.key.task_dir()]), prepare, trusted_settings: false };
        Effect::Agent(Task::new(Agent::Planner, text::prompt::planner(view), rules))
    }

    fn unreadable_report(&self, view: RunView) -> Option<String> {
        let missing = |artifact| Some(text::no_report(Agent::Planner, &view.run.files().text(artifact).err()?));
        match (stop_for(view), &view.run.spec().status) {
            (_, Some(Reading::Unclear(why))) => Some(text::unreadable(Artifact::Requirements, why)),
            (Some(Stop::Spec(_)), _) => missing(Artifact::Requirements),
            (None, _) => missing(Artifact::Tasks),
            (Some(_), _) => None,
        }
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        Some(stop_for(cx.view()).map_or(Verdict::PASSED, Verdict::Stop))
    }
}

fn stop_for(RunView { ticket, run, .. }: RunView) -> Option<Stop> {
    let needs_approval = ticket.needs_approval;
    if let Err(why) = run.files().text(Artifact::Requirements)
        && (needs_approval || run.files().has(Artifact::Requirements))
    {
        return Some(Stop::Spec(why));
    }
    let spec = run.spec();
    let open: Vec<_> = spec.open_questions().cloned().collect();
    match &spec.status {
        Some(Reading::Clear(SpecStatus::NeedsClarification)) => Some(Stop::Clarify(open)),
        Some(Reading::Clear(SpecStatus::Draft)) if !open.is_empty() => Some(Stop::Clarify(open)),
        _ if needs_approval && !open.is_empty() => Some(Stop::Clarify(open)),
        _ if needs_approval => Some(Stop::Approval),
        Some(Reading::Clear(SpecStatus::NeedsHuman)) => Some(Stop::Spec("The planner marked it `NEEDS_HUMAN`.".into())),
        Some(Reading::Unclear(why)) => Some(Stop::Spec(text::unclear(why))),
        Some(Reading::Clear(SpecStatus::Draft | SpecStatus::Approved)) | None => None,
    }
}
