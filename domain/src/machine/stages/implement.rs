//! The implementers do their tasks, one after the other, and each must report success.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Exit, Outcome, Rules, Setback, Stop, Task, Verdict, skips};
use crate::machine::record::Standing;
use crate::reports::{Reading, VerifyReport, VerifyStatus};
use crate::{Agent, Artifact, CheckoutOp, CommitId, Gate, Project, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Implement {
    /// People's commits after this one are still to be looked up.
    manual_since: Option<CommitId>,
    /// Never empty once the stage has begun.
    waiting: Vec<Agent>,
}

impl Rules for Implement {
    fn begin(&mut self, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        self.waiting = case.tasks().implementers();
        case.planned = !self.waiting.is_empty() || case.errand.is_some();
        if self.waiting.is_empty() {
            let why = case.files().text(Artifact::Tasks).err();
            return Some(Verdict::Stop(Stop::Spec(
                why.unwrap_or("`tasks.md` has no frontend or backend task.".into()),
            )));
        }
        if !self.waiting.iter().all(|agent| case.tasks().skips.iter().any(|skip| skip.agent == *agent)) {
            self.waiting.retain(|agent| !skips(*agent, case, cx));
        }
        let is_resume = matches!(case.record.standing, Standing::Stopped(_)) && case.verify_reports.is_empty();
        self.manual_since = case.record.pushed.clone().filter(|ours| is_resume && *ours != case.snapshot.work.parent);
        None
    }

    fn agent(&self, _: &Case) -> Option<Agent> {
        self.manual_since.is_none().then(|| self.waiting[0])
    }

    fn next(&self, case: &Case, project: &Project) -> Effect {
        if let Some(since) = self.manual_since.clone() {
            return Effect::Step(
                case.in_checkout(CheckoutOp::ManualChanges { since, own_subject: text::commit::SUBJECT }),
            );
        }
        let agent = self.waiting[0];
        Task::writing_code(text::prompt::implementer(agent, case, project), Artifact::VerifyReport, case)
    }

    fn unread_report(&self, case: &Case) -> Option<String> {
        read_status(self.waiting[0], case).err()
    }

    fn apply(&mut self, outcome: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        if let Outcome::ManualChanges(stat) = outcome {
            (case.manual_changes, self.manual_since) = (stat, None);
            return None;
        }
        let agent = self.waiting.remove(0);
        let report = case.files().text(Artifact::VerifyReport).map(str::to_owned);
        case.verify_reports.retain(|(author, _)| *author != agent);
        case.verify_reports.extend(report.ok().map(|text| (agent, text)));
        case.verify_reports.sort();
        let reason = match read_status(agent, case) {
            Err(why) => why,
            Ok(VerifyStatus::NeedsHuman) => text::needs_human(agent),
            Ok(VerifyStatus::Success) if !self.waiting.is_empty() => return None,
            Ok(VerifyStatus::Success) if case.errand.is_some() && !case.has_new_code() => {
                return Some(Verdict::Exit(Exit::Idle));
            }
            Ok(VerifyStatus::Success) if !case.snapshot.changed.is_empty() => return Verdict::PASSED,
            Ok(VerifyStatus::Success) => "Success was reported, but nothing outside `.caf/` changed.".into(),
        };
        Some(Verdict::Failed(Setback::with_report(Gate::Implementation, reason, Artifact::VerifyReport, case.files())))
    }

    fn halted(&mut self, stop: Stop, _: &mut Case) -> Option<Verdict> {
        // The diff stat is only context, and a state file may name a commit that no longer exists.
        let was_looking_up = matches!(stop, Stop::Broke(_)) && self.manual_since.take().is_some();
        (!was_looking_up).then_some(Verdict::Stop(stop))
    }
}

/// `Err` says what could not be read.
fn read_status(agent: Agent, case: &Case) -> Result<VerifyStatus, String> {
    let report = case.files().text(Artifact::VerifyReport).map_err(|why| text::no_report(agent, &why))?;
    match VerifyReport::read(report).status {
        Reading::Clear(status) => Ok(status),
        Reading::Unclear(why) => Err(text::unreadable(Artifact::VerifyReport, &why)),
    }
}
