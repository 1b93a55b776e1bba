use serde::{Deserialize, Serialize};

use super::fixes::Fixes;
use crate::{CodeId, FailedJob, Job, ReviewResult};

/// What a run is for. Every kind but `Ticket` is a *follow-up* on an open pull request, whose number is `pull`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RunKind {
    /// From a ticket to a pull request.
    Ticket,
    /// An automatic fix for the CI jobs that failed.
    FixBuild { pull: u64, jobs: Vec<FailedJob> },
    /// An automatic fix for the paths that conflict with the base branch.
    ResolveConflict {
        pull: u64,
        paths: Vec<String>,
        /// The code as the merge left it, with its conflict markers. `None` before the merge.
        merged: Option<CodeId>,
    },
    /// `/caf-fix-review`, replies in inline threads, or a review that requests changes.
    FixComments { pull: u64, fixes: Fixes },
    /// `/caf-review`
    Review { pull: u64, posted: Option<ReviewResult> },
}

impl RunKind {
    /// The route that it takes, and how the history lists it. An automatic fix passes the same gates as a ticket.
    pub fn job(&self) -> Job {
        match self {
            Self::Ticket | Self::FixBuild { .. } | Self::ResolveConflict { .. } => Job::Pipeline,
            Self::FixComments { .. } => Job::Fix,
            Self::Review { .. } => Job::Review,
        }
    }

    pub fn pull(&self) -> Option<u64> {
        match self {
            Self::Ticket => None,
            Self::FixBuild { pull, .. }
            | Self::ResolveConflict { pull, .. }
            | Self::FixComments { pull, .. }
            | Self::Review { pull, .. } => Some(*pull),
        }
    }

    pub fn fixes(&self) -> Option<&Fixes> {
        if let Self::FixComments { fixes, .. } = self { Some(fixes) } else { None }
    }

    pub fn is_follow_up(&self) -> bool {
        !matches!(self, Self::Ticket)
    }

    /// CAF started it by itself.
    pub fn is_auto_fix(&self) -> bool {
        matches!(self, Self::FixBuild { .. } | Self::ResolveConflict { .. })
    }

    pub fn is_review(&self) -> bool {
        matches!(self, Self::Review { .. })
    }
}
