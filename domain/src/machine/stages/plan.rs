//! The planner writes the spec. It may need answers, or a person's approval, before any code is written.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Stop, Task, Verdict};
use crate::reports::{Reading, SpecStatus};
use crate::{Access, Agent, Artifact, Edit, Project, Scope, WriteRules, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {}

impl Rules for Plan {
    fn begin(&mut self, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        case.planned = false;
        None
    }

    fn agent(&self, _: &Case) -> Option<Agent> {
        Some(Agent::Planner)
    }

    fn next(&self, case: &Case, project: &Project) -> Effect {
        // A spec that a person put on the base branch is a starting point. Old tasks and reports would pass for new.
        let is_stale = |artifact: &Artifact| *artifact == Artifact::Tasks || !Artifact::SPEC.contains(artifact);
        let stale = Artifact::ALL.into_iter().filter(is_stale).filter(|_| case.answers.is_none());
        let rules = WriteRules {
            scope: Scope::Only(vec![case.key().task_dir()]),
            prepare: stale.map(Edit::Remove).collect(),
            trusted_settings: false,
        };
        Effect::Agent(Task { prompt: text::prompt::planner(case, project), rules, access: Access::Full })
    }

    fn unread_report(&self, case: &Case) -> Option<String> {
        let missing = |artifact| Some(text::no_report(Agent::Planner, &case.files().text(artifact).err()?));
        match (stop_for(case), &case.spec().status) {
            (_, Some(Reading::Unclear(why))) => Some(text::unreadable(Artifact::Requirements, why)),
            (Some(Stop::Spec(_)), _) => missing(Artifact::Requirements),
            (None, _) => missing(Artifact::Tasks),
            (Some(_), _) => None,
        }
    }

    fn apply(&mut self, _: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        stop_for(case).map_or(Verdict::PASSED, |stop| Some(Verdict::Stop(stop)))
    }
}

fn stop_for(case: &Case) -> Option<Stop> {
    let gated = case.record.gated;
    if let Err(why) = case.files().text(Artifact::Requirements)
        && (gated || case.files().has(Artifact::Requirements))
    {
        return Some(Stop::Spec(why));
    }
    let spec = case.spec();
    let open: Vec<_> = spec.open_questions().cloned().collect();
    match &spec.status {
        Some(Reading::Clear(SpecStatus::NeedsClarification)) => Some(Stop::Clarify(open)),
        Some(Reading::Clear(SpecStatus::Draft)) if !open.is_empty() => Some(Stop::Clarify(open)),
        _ if gated && !open.is_empty() => Some(Stop::Clarify(open)),
        _ if gated => Some(Stop::Approval),
        Some(Reading::Clear(SpecStatus::NeedsHuman)) => Some(Stop::Spec("The planner marked it `NEEDS_HUMAN`.".into())),
        Some(Reading::Unclear(why)) => Some(Stop::Spec(text::unclear(why))),
        Some(Reading::Clear(SpecStatus::Draft | SpecStatus::Approved)) | None => None,
    }
}
