//! The reviewer, in fix mode, acts on review comments and logs what it did about each.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use super::task::Task;
use crate::machine::context::RunContext;
use crate::machine::route::Exit;
use crate::reports::FixLog;
use crate::state::{RunKind, RunView};
use crate::{Agent, Artifact, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Fix {}

impl StageLogic for Fix {
    fn enter(_: &mut RunContext) -> Result<Self, Verdict> {
        Ok(Self {})
    }

    fn next(&self, view: RunView) -> Effect {
        Effect::Agent(Task::writing_code(Agent::Reviewer, text::prompt::fixer(view), Artifact::FixLog, view.run))
    }

    fn unreadable_report(&self, RunView { run, .. }: RunView) -> Option<String> {
        let why = run.files().text(Artifact::FixLog).err()?;
        // A retry need only log what it changed.
        run.kind.fixes()?.entries.is_empty().then(|| text::no_report(Agent::Reviewer, &why))
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        let log = FixLog::read(cx.run.files().text(Artifact::FixLog).unwrap_or_default());
        let changed_code = cx.run.has_new_code();
        let RunKind::FixComments { fixes, .. } = &mut cx.run.kind else { return Some(Verdict::bug()) };
        fixes.entries.extend(log.entries);
        fixes.proposals = log.proposals.or(fixes.proposals.take());
        fixes.changed_code = changed_code;
        Some(Verdict::Exit(if changed_code { Exit::Passed } else { Exit::NothingToDo }))
    }
}
