use serde::{Deserialize, Serialize};

use super::run_kind::RunKind;
use super::stop::Stop;
use crate::{RunResult, StageName};

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// The stage before `Publish`.
    pub last_stage: StageName,
    /// `None` if every gate passed.
    pub stop: Option<Stop>,
    pub error: Option<PublishError>,
    /// Why the pull request could not be switched to or from Draft.
    pub draft_refusal: Option<String>,
}

/// What kept the work from reaching its pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PublishError {
    NotPushed(String),
    /// These files hold one of CAF's credentials.
    Credential(Vec<String>),
    /// The server refused a file for its size, in these words.
    TooLarge(String),
    /// A person's commits conflict with ours, which went to `branch`.
    Conflict {
        branch: String,
        paths: Vec<String>,
    },
    /// The work is pushed, but its pull request could not be opened or updated.
    NoPull(String),
    /// A person deleted the branch during the run.
    BranchGone,
    /// The work builds on commits that a force-push has removed, and without them it conflicts in these paths.
    Rewritten(Vec<String>),
    /// The pull request was merged or closed before it got the work.
    PullClosed,
    Overtaken(Overtaken),
}

/// What happened during a pause, so that the work is no longer wanted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Overtaken {
    TicketClosed,
    TicketConfidential,
    /// A pull request that the store never knew of.
    PullClosed {
        number: u64,
        merged: bool,
    },
    /// The branch has a later commit of CAF's, which the store does not know.
    AlreadyPushed,
}

impl Ending {
    pub fn new(last_stage: StageName, stop: Option<Stop>) -> Self {
        Self { last_stage, stop, error: None, draft_refusal: None }
    }

    pub fn result(&self) -> RunResult {
        use PublishError::*;
        match (&self.stop, &self.error) {
            (_, Some(NotPushed(_))) | (None, Some(NoPull(_))) => RunResult::Failed,
            (Some(Stop::Cancelled), Some(BranchGone)) | (_, Some(Overtaken(_))) => RunResult::Cancelled,
            (_, Some(Credential(_) | TooLarge(_) | Conflict { .. } | BranchGone | Rewritten(_) | PullClosed)) => {
                RunResult::NeedsPerson
            }
            (Some(stop), _) => stop.result(),
            (None, None) => RunResult::Succeeded,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.result() == RunResult::Succeeded
    }

    pub fn left_work_unpushed(&self) -> bool {
        use PublishError::*;
        matches!(self.error, Some(NotPushed(_) | Credential(_) | TooLarge(_) | BranchGone | Rewritten(_)))
            || self.overtaken().is_some_and(|by| by != self::Overtaken::AlreadyPushed)
    }

    pub fn overtaken(&self) -> Option<Overtaken> {
        if let Some(PublishError::Overtaken(by)) = self.error { Some(by) } else { None }
    }

    /// Whether the run got as far as a spec that implementers can work from.
    pub fn is_past_planning(&self, kind: &RunKind) -> bool {
        let ended_in_planning = matches!(self.last_stage, StageName::Answers | StageName::Plan);
        kind.is_follow_up() || !(ended_in_planning || matches!(self.stop, Some(Stop::Spec(_))))
    }
}
