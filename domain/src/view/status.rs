//! A run's status, why it is not progressing, and what a person can do about it.

use serde::{Deserialize, Serialize};

use super::{RunState, RunSummary, TicketRuns};
use crate::{Job, Request, RunResult};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Queued,
    Running,
    Parked,
    NeedsAnswers,
    NeedsApproval,
    NeedsPerson,
    Failed,
    Cancelled,
    Succeeded,
}

impl Status {
    pub const ALL: [Self; 9] = [
        Self::Queued,
        Self::Running,
        Self::Parked,
        Self::NeedsAnswers,
        Self::NeedsApproval,
        Self::NeedsPerson,
        Self::Failed,
        Self::Cancelled,
        Self::Succeeded,
    ];
}

impl From<RunResult> for Status {
    fn from(result: RunResult) -> Self {
        match result {
            RunResult::Succeeded => Self::Succeeded,
            RunResult::NeedsAnswers => Self::NeedsAnswers,
            RunResult::NeedsApproval => Self::NeedsApproval,
            RunResult::NeedsPerson => Self::NeedsPerson,
            RunResult::Cancelled => Self::Cancelled,
            RunResult::Failed => Self::Failed,
        }
    }
}

/// The parts of a list of runs, in their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    /// Waiting for a person.
    Attention,
    /// Queued, running or parked: no person is needed.
    Active,
    Finished,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Cancel,
    Retry,
}

impl RunSummary {
    pub fn status(&self) -> Status {
        match self.state {
            RunState::Queued { .. } => Status::Queued,
            RunState::Running { .. } => Status::Running,
            RunState::Parked { .. } => Status::Parked,
            RunState::Ended { result, .. } => result.into(),
        }
    }

    pub fn group(&self) -> Group {
        match self.result() {
            None => Group::Active,
            Some(RunResult::Succeeded | RunResult::Cancelled) => Group::Finished,
            Some(_) if self.is_overtaken() => Group::Finished,
            Some(_) => Group::Attention,
        }
    }

    /// Why the run is not progressing, as a line of Markdown.
    pub fn reason(&self) -> Option<&str> {
        match &self.state {
            RunState::Queued { interrupted: true } => Some("Its worker stopped. The next free worker goes on with it."),
            RunState::Queued { interrupted: false } => Some("Waiting for a free worker."),
            RunState::Running { .. } => None,
            RunState::Parked { reason, .. } | RunState::Ended { reason, .. } => Some(reason),
        }
    }

    /// What a person is to do, as a line of Markdown.
    pub fn next_step(&self) -> Option<&str> {
        match self.state {
            RunState::Queued { .. } => {
                Some("If no other run is under way, check that `caf up` or `caf worker` is running.")
            }
            _ if self.is_overtaken() => None,
            _ => self.details.next_step.as_deref(),
        }
    }

    /// The action that is available on this run now.
    pub fn action(&self) -> Option<Action> {
        match self.result() {
            None => Some(Action::Cancel),
            Some(RunResult::Succeeded | RunResult::NeedsApproval) => None,
            Some(_) => (!self.is_overtaken()).then_some(Action::Retry),
        }
    }

    /// The request that performs `action`, or why the action is not available.
    pub fn request(&self, action: Action) -> Result<Request, String> {
        let key = &self.key;
        match (action, self.job, self.pull_number) {
            (Action::Cancel, ..) if self.action() != Some(action) => Err(format!("{key} is not running.")),
            (Action::Cancel, ..) => Ok(Request::Cancel { from: None }),
            _ if self.result().is_none() => Err(format!("{key} is still under way.")),
            _ if self.action() != Some(action) => Err(format!("{key} has nothing to retry.")),
            (Action::Retry, Job::Review, Some(pull)) => Ok(Request::Review { pull }),
            (Action::Retry, ..) => Ok(Request::Retry { pull: None }),
        }
    }

    /// Whether nothing is left to do for this run. A later job does not replace a pipeline: reviewing a stopped
    /// pipeline's draft does not fix it.
    fn is_overtaken(&self) -> bool {
        self.closed.is_some() || (self.superseded && self.job != Job::Pipeline)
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
            Some(latest) if latest.result().is_none() => latest.request(Action::Retry),
            _ if self.0.iter().any(|run| run.job == Job::Pipeline && is_stopped(run)) => Ok(plain),
            Some(latest) => latest.request(Action::Retry),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RunResult::{Failed, NeedsPerson, Succeeded};
    use crate::{RunId, Timestamp};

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
