//! The reviewer reads an open pull request, and its verdict is posted as a review of the commit that it read.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use super::review::read_verdict;
use super::task::Task;
use crate::machine::context::RunContext;
use crate::machine::step::{Outcome, Step};
use crate::reports::ReviewVerdict;
use crate::state::{RunKind, RunView, Stop};
use crate::{Agent, Artifact, NewReview, ReviewKind, ReviewResult, Submitted, UniqueId, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) enum ReviewPull {
    Reading,
    /// `as_comment` once the git host has refused a verdict from the pull request's own author.
    Submitting {
        pull: u64,
        verdict: ReviewVerdict,
        as_comment: bool,
    },
}

impl StageLogic for ReviewPull {
    fn enter(_: &mut RunContext) -> Result<Self, Verdict> {
        Ok(Self::Reading)
    }

    fn next(&self, view: RunView) -> Effect {
        let run = view.run;
        let Self::Submitting { pull, verdict, as_comment } = *self else {
            let prompt = text::prompt::pull_reviewer(view);
            return Effect::Agent(Task::judging(Agent::Reviewer, prompt, &[Artifact::ReviewNotes], run));
        };
        let kind = match verdict {
            ReviewVerdict::Approve if !as_comment => ReviewKind::Approve,
            ReviewVerdict::ChangesRequested if !as_comment => ReviewKind::RequestChanges,
            _ => ReviewKind::Comment,
        };
        let body = text::review(view, verdict, as_comment);
        let review = NewReview { commit: run.snapshot.work.parent.clone(), kind, body };
        let id = UniqueId::derive(&format!("review:{}", run.id));
        Effect::Step(Step::SubmitReview { number: pull, id, review })
    }

    fn unreadable_report(&self, view: RunView) -> Option<String> {
        read_verdict(view.run.files()).err()
    }

    fn agent_succeeded(&mut self, cx: &mut RunContext) -> Option<Verdict> {
        match (read_verdict(cx.run.files()), cx.run.kind.pull()) {
            (Ok(verdict), Some(pull)) => *self = Self::Submitting { pull, verdict, as_comment: false },
            (Ok(_), None) => return Some(Verdict::bug()),
            (Err(why), _) => return Some(Verdict::Stop(Stop::NoReview(why))),
        }
        None
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let Self::Submitting { pull, verdict, as_comment } = *self else { return Some(Verdict::bug()) };
        match outcome {
            Outcome::Submitted(Submitted::OwnPullRequest) if !as_comment => {
                *self = Self::Submitting { pull, verdict, as_comment: true };
                None
            }
            Outcome::Submitted(Submitted::Posted) => {
                cx.run.kind = RunKind::Review { pull, posted: Some(ReviewResult::Verdict { verdict, as_comment }) };
                Some(Verdict::PASSED)
            }
            _ => Some(Verdict::bug()),
        }
    }
}
