//! The reviewer reads the change before its pull request opens.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict, skip};
use super::task::Task;
use crate::machine::context::RunContext;
use crate::machine::step::{CheckoutOp, Outcome, Step};
use crate::reports::{Reading, ReviewNotes, ReviewVerdict};
use crate::state::{self, GateFailure, RunView, Stop};
use crate::{Agent, Artifact, Gate, TaskFiles, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Review {}

impl StageLogic for Review {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        if skip(Agent::Reviewer, cx) {
            cx.run.verdicts.review = cx.run.judged(state::Review::Skipped);
            return Err(Verdict::PASSED);
        }
        Ok(Self {})
    }

    fn next(&self, view: RunView) -> Effect {
        match view.run.early_review() {
            Some(notes) => Effect::Step(Step::in_checkout(view.run, CheckoutOp::Edit(notes.clone()))),
            None => Effect::Agent(task(view)),
        }
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let Outcome::Edited(snapshot) = outcome else { return Some(Verdict::bug()) };
        cx.run.snapshot = snapshot.into();
        cx.run.verdicts.early_review = None;
        self.agent_succeeded(cx)
    }

    fn unreadable_report(&self, view: RunView) -> Option<String> {
        read_verdict(view.run.files()).err()
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        let (verdict, run) = (read_verdict(cx.run.files()), &mut *cx.run);
        run.verdicts.review = run.judged(state::Review::Reported(verdict.clone().ok()));
        let failure =
            |reason: &str| GateFailure::with_report(Gate::Reviewer, reason, Artifact::ReviewNotes, run.files());
        Some(match verdict {
            Ok(ReviewVerdict::Approve | ReviewVerdict::Defer) => Verdict::PASSED,
            Ok(ReviewVerdict::ChangesRequested) => Verdict::Failed(failure("The reviewer requested changes.")),
            // The reviewer has been asked twice, and no implementer can fix its report.
            Err(why) => Verdict::Stop(Stop::Gate(failure(&why))),
        })
    }
}

pub(in crate::machine) fn task(view: RunView) -> Task {
    Task::judging(Agent::Reviewer, text::prompt::reviewer(view), &[Artifact::ReviewNotes], view.run)
}

/// `Err` says what could not be read.
pub(in crate::machine) fn read_verdict(files: &TaskFiles) -> Result<ReviewVerdict, String> {
    let notes = files.text(Artifact::ReviewNotes).map_err(|why| text::no_report(Agent::Reviewer, &why))?;
    match ReviewNotes::read(notes).verdict {
        Reading::Clear(verdict) => Ok(verdict),
        Reading::Unclear(why) => Err(text::unreadable(Artifact::ReviewNotes, &why)),
    }
}
