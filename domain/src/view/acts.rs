//! What an operator can do about a run, and the request that does it.

use serde::{Deserialize, Serialize};

use super::{RunSummary, TicketRuns};
use crate::{CommitId, Job, Note, Request, RunResult, Timestamp};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Answer the planner's questions, or ask for changes to a spec.
    Answer,
    Approve,
    Retry,
    Steer,
    Cancel,
}

/// An [`Action`] with what it needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Act {
    Answer(Note),
    /// The commit whose spec was shown.
    Approve(CommitId),
    Retry(Option<Note>),
    Steer(Note),
    Cancel,
}

impl Act {
    /// From what was typed and shown, or why that is not enough.
    pub fn new(action: Action, text: &str, shown: Option<CommitId>, now: Timestamp) -> Result<Self, String> {
        let note = Note::new(text, now);
        let checked = |note: Note| note.check().map(|()| note);
        match action {
            Action::Answer => checked(note).map(Self::Answer),
            Action::Steer => checked(note).map(Self::Steer),
            Action::Retry if note.text.is_empty() => Ok(Self::Retry(None)),
            Action::Retry => checked(note).map(Some).map(Self::Retry),
            Action::Approve => shown.map(Self::Approve).ok_or_else(|| "An approval must name its commit.".into()),
            Action::Cancel => Ok(Self::Cancel),
        }
    }

    pub fn action(&self) -> Action {
        match self {
            Self::Answer(_) => Action::Answer,
            Self::Approve(_) => Action::Approve,
            Self::Retry(_) => Action::Retry,
            Self::Steer(_) => Action::Steer,
            Self::Cancel => Action::Cancel,
        }
    }
}

impl RunSummary {
    /// The action that needs nothing typed or read, if one is available now.
    pub fn action(&self) -> Option<Action> {
        match self.result() {
            None => Some(Action::Cancel),
            Some(RunResult::Succeeded | RunResult::NeedsApproval) => None,
            Some(_) => (!self.is_overtaken()).then_some(Action::Retry),
        }
    }

    /// The actions to offer now, the main one first.
    pub fn actions(&self) -> &'static [Action] {
        match self.result() {
            None if self.job == Job::Review => &[Action::Cancel],
            None => &[Action::Steer, Action::Cancel],
            Some(_) if self.is_overtaken() => &[],
            Some(RunResult::Succeeded) => &[],
            Some(RunResult::NeedsApproval) if self.details.commit.is_some() => &[Action::Approve, Action::Answer],
            Some(RunResult::NeedsApproval | RunResult::NeedsAnswers) => &[Action::Answer],
            Some(_) => &[Action::Retry],
        }
    }

    /// Says why `action` is not available. A retry also serves questions that were answered on the ticket.
    pub fn allows(&self, action: Action) -> Result<(), String> {
        let why = match (action, self.result()) {
            _ if self.actions().contains(&action) || self.action() == Some(action) => return Ok(()),
            (Action::Steer, None) => "is being reviewed, and a review cannot be steered",
            (Action::Cancel | Action::Steer, _) => "is not running",
            (_, None) => "is still under way",
            (Action::Retry, _) => "has nothing to retry",
            (Action::Answer, _) => "is not waiting for an answer",
            (Action::Approve, _) if self.actions() == [Action::Answer] && self.details.questions.is_empty() => {
                "can be approved only on its pull request, which shows the spec as it is now"
            }
            (Action::Approve, _) => "is not waiting for approval",
        };
        Err(format!("{} {why}.", self.key))
    }

    /// Says so if the run has stopped again since its `attempt` was shown, since `action` would reply to what nobody read.
    pub fn is_as_shown(&self, action: Action, attempt: u32) -> Result<(), String> {
        match action {
            Action::Answer | Action::Retry if self.result().is_some() && attempt != self.attempt => {
                Err(format!("{} has run again since it was shown. Read why it stopped this time.", self.key))
            }
            _ => Ok(()),
        }
    }

    /// The request that performs `act`, which is the one that a comment makes. Or why it does not apply.
    pub fn request(&self, act: Act) -> Result<Request, String> {
        self.allows(act.action())?;
        let key = &self.key;
        match (act, self.job, self.pull_number) {
            (Act::Cancel, ..) => Ok(Request::Cancel { from: None }),
            (Act::Steer(note), ..) => Ok(Request::Steer(note)),
            (Act::Retry(Some(_)), Job::Review, _) => Err(format!("The review of {key} takes no note.")),
            (Act::Answer(note) | Act::Retry(Some(note)), ..) => Ok(Request::Resume(note)),
            (Act::Retry(None), Job::Review, Some(pull)) => Ok(Request::Review { pull }),
            (Act::Retry(None), ..) => Ok(Request::Retry { pull: None }),
            (Act::Approve(commit), _, Some(pull)) if self.details.commit.as_ref() == Some(&commit) => {
                Ok(Request::Approve { pull, commit })
            }
            (Act::Approve(_), ..) => Err(format!("The spec of {key} has changed since it was shown. Read it again.")),
        }
    }
}

impl TicketRuns {
    /// The request that retries the ticket, or why there is none. A stopped pipeline takes priority over later jobs.
    ///
    /// Without `has_work_ahead`, a run that seems to be under way has been lost with its store.
    pub fn retry(&self, has_work_ahead: bool) -> Result<Request, String> {
        let plain = Request::Retry { pull: None };
        let is_stopped = |run: &RunSummary| run.result() != Some(RunResult::Succeeded);
        match self.0.iter().find(|run| !run.superseded) {
            None => Ok(plain),
            Some(latest) if latest.result().is_none() && !has_work_ahead => Ok(plain),
            Some(latest) if latest.result().is_none() => latest.request(Act::Retry(None)),
            _ if self.0.iter().any(|run| run.job == Job::Pipeline && is_stopped(run)) => Ok(plain),
            Some(latest) => latest.request(Act::Retry(None)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RunId;
    use crate::RunResult::{Failed, NeedsPerson, Succeeded};
    use crate::view::RunState;

    /// The retry request for a ticket whose jobs had these results, in this order.
    fn retry(ends: &[(Job, Option<RunResult>)]) -> Result<Request, String> {
        let row = |(place, &(job, result)): (usize, &(Job, Option<RunResult>))| {
            let (key, repo) = ("SHOP-1".parse().unwrap(), "acme/shop".parse().unwrap());
            let ended = |result| RunState::Ended { result, reason: String::new() };
            RunSummary {
                state: result.map_or(RunState::Running { agent: None }, ended),
                superseded: place + 1 < ends.len(),
                pull_number: Some(7),
                ..RunSummary::queued(RunId(place.to_string()), key, job, repo, Timestamp(0))
            }
        };
        TicketRuns(ends.iter().enumerate().map(row).collect()).retry(true)
    }

    #[test]
    fn a_retry_goes_to_what_stopped_whichever_job_ran_last() {
        let after_review = |pipeline, review| retry(&[(Job::Pipeline, Some(pipeline)), (Job::Review, review)]);
        assert_eq!(after_review(NeedsPerson, Some(Succeeded)), Ok(Request::Retry { pull: None }));
        assert_eq!(after_review(NeedsPerson, Some(Failed)), Ok(Request::Retry { pull: None }));
        assert_eq!(after_review(Succeeded, Some(Failed)), Ok(Request::Review { pull: 7 }));
        assert_eq!(after_review(Succeeded, Some(Succeeded)), Err("SHOP-1 has nothing to retry.".into()));
        assert_eq!(after_review(NeedsPerson, None), Err("SHOP-1 is still under way.".into()));
    }
}
