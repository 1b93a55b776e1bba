//! The implementers do their tasks, one after the other, and each must report success.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict, skip};
use super::task::Task;
use crate::machine::context::RunContext;
use crate::machine::route::Exit;
use crate::machine::step::{CheckoutOp, Outcome, Step};
use crate::reports::{Reading, VerifyReport, VerifyStatus};
use crate::state::{GateFailure, RunData, RunKind, RunView, Stop, TicketStatus};
use crate::{Agent, Artifact, CommitId, Gate, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Implement {
    phase: Phase,
    agent: Agent,
    /// The implementers that come after `agent`.
    waiting: VecDeque<Agent>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// Looks up what people have committed since CAF pushed this commit.
    ReadingManualChanges(CommitId),
    Working,
}

impl StageLogic for Implement {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        cx.run.verdicts.early_review = None;
        let mut waiting = VecDeque::from(cx.run.tasks().implementers());
        // The planner may skip one implementer, but not all.
        if !waiting.iter().all(|agent| cx.run.tasks().skips.iter().any(|skip| skip.agent == *agent)) {
            waiting.retain(|agent| !skip(*agent, cx));
        }
        let Some(agent) = waiting.pop_front() else {
            let why = cx.run.files().text(Artifact::Tasks).err();
            return Err(Verdict::Stop(Stop::Spec(why.unwrap_or("`tasks.md` has no frontend or backend task.".into()))));
        };
        let is_resume = matches!(cx.status, TicketStatus::Stopped { .. }) && cx.run.notes.verify_reports.is_empty();
        let phase = match &cx.ticket.pushed {
            Some(ours) if is_resume && *ours != cx.run.snapshot.work.parent => {
                Phase::ReadingManualChanges(ours.clone())
            }
            _ => Phase::Working,
        };
        Ok(Self { phase, agent, waiting })
    }

    fn next(&self, view: RunView) -> Effect {
        match self.phase.clone() {
            Phase::ReadingManualChanges(since) => {
                Effect::Step(Step::in_checkout(view.run, CheckoutOp::ManualChanges { since }))
            }
            Phase::Working => {
                let prompt = text::prompt::implementer(self.agent, view);
                let task = Task::writing_code(self.agent, prompt, Artifact::VerifyReport, view.run);
                Effect::Agent(Task { sequel: Some(text::prompt::sent_back(self.agent, view)), ..task })
            }
        }
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let Outcome::ManualChanges(stat) = outcome else { return Some(Verdict::bug()) };
        cx.run.briefing.manual_changes = stat;
        self.phase = Phase::Working;
        None
    }

    fn unreadable_report(&self, view: RunView) -> Option<String> {
        read_status(self.agent, view.run).err()
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        let (agent, run) = (self.agent, &mut *cx.run);
        let report = run.files().text(Artifact::VerifyReport).map(str::to_owned);
        run.notes.verify_reports.retain(|(author, _)| *author != agent);
        run.notes.verify_reports.extend(report.ok().map(|text| (agent, text)));
        run.notes.verify_reports.sort();
        if let Some(summary) = Some(run.summary()).filter(|it| !it.is_empty() && run.kind == RunKind::Ticket) {
            cx.ticket.summary = summary;
        }
        let said = &cx.ticket.conversation;
        if self.waiting.is_empty() {
            // A note that came while this one worked may be meant for the other.
            self.waiting.extend(run.notes.verify_reports.iter().map(|it| it.0).filter(|it| said.has_new_note_for(*it)));
        }
        let is_ticket = run.kind == RunKind::Ticket;
        run.notes.changed_nothing = is_ticket && *cx.status == TicketStatus::Done && !run.has_new_code();
        let reason = match read_status(agent, run) {
            Err(why) => why,
            Ok(VerifyStatus::NeedsHuman) if is_ticket && said.is_ahead_of_spec() && run.proposes_spec_change() => {
                run.briefing.continues_spec = true;
                return Some(Verdict::Exit(Exit::SpecOutdated));
            }
            Ok(VerifyStatus::NeedsHuman) => text::needs_human(agent),
            Ok(VerifyStatus::Success) if let Some(next) = self.waiting.pop_front() => {
                self.agent = next;
                return None;
            }
            Ok(VerifyStatus::Success) if run.kind.is_auto_fix() && !run.has_new_code() => {
                return Some(Verdict::Exit(Exit::NothingToDo));
            }
            Ok(VerifyStatus::Success) if !run.snapshot.changed.is_empty() => return Some(Verdict::PASSED),
            Ok(VerifyStatus::Success) => "Success was reported, but nothing outside `.caf/` changed.".into(),
        };
        Some(Verdict::Failed(GateFailure::with_report(
            Gate::Implementation,
            reason,
            Artifact::VerifyReport,
            run.files(),
        )))
    }

    fn step_stopped(&mut self, stop: Stop, _: &mut RunContext) -> Option<Verdict> {
        // The agent can do without the diff stat, and a state file may name a commit that no longer exists.
        if let (Phase::ReadingManualChanges(_), Stop::Error(_)) = (&self.phase, &stop) {
            self.phase = Phase::Working;
            return None;
        }
        Some(Verdict::Stop(stop))
    }
}

/// `Err` says what could not be read.
fn read_status(agent: Agent, run: &RunData) -> Result<VerifyStatus, String> {
    let report = run.files().text(Artifact::VerifyReport).map_err(|why| text::no_report(agent, &why))?;
    match VerifyReport::read(report).status {
        Reading::Clear(status) => Ok(status),
        Reading::Unclear(why) => Err(text::unreadable(Artifact::VerifyReport, &why)),
    }
}
