//! The reviewer reads the change before its pull request opens.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Setback, Stop, Task, Verdict, skips};
use crate::machine::verdicts::Review as Found;
use crate::reports::{Reading, ReviewNotes, ReviewVerdict};
use crate::{Agent, Artifact, Gate, Project, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Review {}

impl Rules for Review {
    fn begin(&mut self, case: &mut Case, cx: &mut Context) -> Option<Verdict> {
        if !skips(Agent::Reviewer, case, cx) {
            return None;
        }
        case.review = case.judged(Found::Skipped);
        Verdict::PASSED
    }

    fn agent(&self, _: &Case) -> Option<Agent> {
        Some(Agent::Reviewer)
    }

    fn next(&self, case: &Case, _: &Project) -> Effect {
        Effect::Agent(Task::judging(text::prompt::reviewer(case), &[Artifact::ReviewNotes], case))
    }

    fn unread_report(&self, case: &Case) -> Option<String> {
        read_verdict(case).err()
    }

    fn apply(&mut self, _: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        let verdict = read_verdict(case);
        case.review = case.judged(Found::Reported(verdict.clone().ok()));
        let setback = |reason: &str| Setback::with_report(Gate::Reviewer, reason, Artifact::ReviewNotes, case.files());
        match verdict {
            Ok(ReviewVerdict::Approve | ReviewVerdict::Defer) => Verdict::PASSED,
            Ok(ReviewVerdict::ChangesRequested) => Some(Verdict::Failed(setback("The reviewer requested changes."))),
            // Its author has been asked twice, and no implementer can mend it.
            Err(why) => Some(Verdict::Stop(Stop::Gate(setback(&why)))),
        }
    }
}

/// `Err` says what could not be read.
pub(super) fn read_verdict(case: &Case) -> Result<ReviewVerdict, String> {
    let notes = case.files().text(Artifact::ReviewNotes).map_err(|why| text::no_report(Agent::Reviewer, &why))?;
    match ReviewNotes::read(notes).verdict {
        Reading::Clear(verdict) => Ok(verdict),
        Reading::Unclear(why) => Err(text::unreadable(Artifact::ReviewNotes, &why)),
    }
}
