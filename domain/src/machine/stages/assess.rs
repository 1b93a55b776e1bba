//! The reviewer reads an open pull request, and its verdict is posted as a review of the commit that it read.

use serde::{Deserialize, Serialize};

use super::{Case, Context, Effect, Outcome, Rules, Step, Stop, Task, Verdict, review};
use crate::reports::ReviewVerdict;
use crate::{Agent, Artifact, NewReview, Project, ReviewKind, ReviewResult, Submitted, UniqueId, text};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Assess {
    #[default]
    Reading,
    Submitting {
        verdict: ReviewVerdict,
        as_comment: bool,
    },
}

impl Rules for Assess {
    fn agent(&self, _: &Case) -> Option<Agent> {
        (*self == Self::Reading).then_some(Agent::Reviewer)
    }

    fn next(&self, case: &Case, project: &Project) -> Effect {
        let Self::Submitting { verdict, as_comment } = *self else {
            let prompt = text::prompt::pull_reviewer(case);
            return Effect::Agent(Task::judging(prompt, &[Artifact::ReviewNotes], case));
        };
        let kind = match verdict {
            ReviewVerdict::Approve if !as_comment => ReviewKind::Approve,
            ReviewVerdict::ChangesRequested if !as_comment => ReviewKind::RequestChanges,
            _ => ReviewKind::Comment,
        };
        let body = text::review(case, verdict, as_comment, project);
        let review = NewReview { commit: case.snapshot.work.parent.clone(), kind, body };
        let id = UniqueId::derive(&format!("review:{}", case.id));
        Effect::Step(Step::SubmitReview { number: case.pull_number(), id, review })
    }

    fn unread_report(&self, case: &Case) -> Option<String> {
        review::read_verdict(case).err()
    }

    fn apply(&mut self, outcome: Outcome, case: &mut Case, _: &mut Context) -> Option<Verdict> {
        match (&mut *self, outcome) {
            (Self::Reading, _) => match review::read_verdict(case) {
                Ok(verdict) => *self = Self::Submitting { verdict, as_comment: false },
                Err(why) => return Some(Verdict::Stop(Stop::NoReview(why))),
            },
            (
                Self::Submitting { as_comment: as_comment @ false, .. },
                Outcome::Submitted(Submitted::OwnPullRequest),
            ) => {
                *as_comment = true;
            }
            (&mut Self::Submitting { verdict, as_comment }, Outcome::Submitted(Submitted::Posted)) => {
                case.posted_review = Some(ReviewResult::Verdict { verdict, as_comment });
                return Verdict::PASSED;
            }
            _ => return Verdict::mismatch(),
        }
        None
    }
}
