//! The reviewer reads the change before its pull request opens.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict, skip};
use super::task::Task;
use crate::machine::context::RunContext;
use crate::reports::{Reading, ReviewNotes, ReviewVerdict};
use crate::state::{self, GateFailure, RunData, RunView, Stop};
use crate::{Agent, Artifact, Gate, text};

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
        Effect::Agent(Task::judging(Agent::Reviewer, text::prompt::reviewer(view), &[Artifact::ReviewNotes], view.run))
    }

    fn unreadable_report(&self, view: RunView) -> Option<String> {
        read_verdict(view.run).err()
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        let (verdict, run) = (read_verdict(cx.run), &mut *cx.run);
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

/// `Err` says what could not be read.
pub(super) fn read_verdict(run: &RunData) -> Result<ReviewVerdict, String> {
    let notes = run.files().text(Artifact::ReviewNotes).map_err(|why| text::no_report(Agent::Reviewer, &why))?;
    match ReviewNotes::read(notes).verdict {
        Reading::Clear(verdict) => Ok(verdict),
        Reading::Unclear(why) => Err(text::unreadable(Artifact::ReviewNotes, &why)),
    }
}
