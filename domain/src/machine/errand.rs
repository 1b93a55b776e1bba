//! Runs that CAF starts by itself on an open pull request. They go through the pipeline from the implementers on.

use serde::{Deserialize, Serialize};

use super::Context;
use super::admit::{Hitch, Looked, Lookup};
use super::case::Case;
use super::refusal::Refusal;
use crate::{CommitId, FailedJob, StageName};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Errand {
    RedBuild(Vec<FailedJob>),
    /// These paths conflict with the base branch.
    Conflict(Vec<String>),
}

/// What a ticket remembers of its errands, so that none is run twice or without end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Errands {
    /// The pull request that this installation opened. No other gets an automatic fix.
    pub own_pull: Option<u64>,
    pub build_fixes: u32,
    /// Where a merge may have left conflict markers. Every run checks them, until a pipeline has passed.
    pub conflicted: Vec<String>,
    last_red: Option<CommitId>,
    /// The branch's and the base branch's tips at the last conflict.
    last_conflict: Option<(CommitId, CommitId)>,
}

pub(super) fn ensure_own_and_ready(case: &Case) -> Result<(), Refusal> {
    let is_eligible =
        case.record.pull.as_ref().is_some_and(|pull| !pull.draft && Some(pull.number) == case.record.errands.own_pull);
    if is_eligible && case.record.standing.is_past_planning() { Ok(()) } else { Err(Refusal::NoErrand) }
}

pub(super) fn repair(
    commit: &CommitId,
    looked: Option<Looked>,
    case: &mut Case,
    cx: &Context,
) -> Result<StageName, Hitch> {
    ensure_own_and_ready(case)?;
    let (errands, limit) = (&mut case.record.errands, cx.policy().build_fixes);
    if *commit != case.snapshot.work.head || errands.last_red.as_ref() == Some(commit) || errands.build_fixes > limit {
        return Err(Refusal::NoErrand.into());
    }
    match looked {
        Some(Looked::FailedJobs(jobs)) if jobs.is_empty() => Err(Refusal::NoErrand.into()),
        Some(Looked::FailedJobs(_)) if errands.build_fixes == limit => Err(Refusal::BuildFixesSpent(limit).into()),
        Some(Looked::FailedJobs(jobs)) => {
            errands.build_fixes += 1;
            errands.last_red = Some(commit.clone());
            (case.errand, case.planned) = (Some(Errand::RedBuild(jobs)), true);
            Ok(StageName::Implement)
        }
        _ => Err(Hitch::Needs(Lookup::FailedJobs(commit.clone()))),
    }
}

pub(super) fn rejoin(looked: Option<Looked>, case: &mut Case) -> Result<StageName, Hitch> {
    ensure_own_and_ready(case)?;
    let work = &case.snapshot.work;
    let tips = Some((work.head.clone(), work.trusted.clone()));
    if work.base == work.trusted || case.record.errands.last_conflict == tips {
        return Err(Refusal::NoErrand.into());
    }
    match looked {
        Some(Looked::Conflicts(paths)) if paths.is_empty() => Err(Refusal::NoErrand.into()),
        Some(Looked::Conflicts(paths)) => {
            case.record.errands.last_conflict = tips;
            let conflicted = &mut case.record.errands.conflicted;
            conflicted.retain(|path| !paths.contains(path));
            conflicted.extend(paths.iter().cloned());
            (case.errand, case.planned) = (Some(Errand::Conflict(paths)), true);
            Ok(StageName::Rejoin)
        }
        _ => Err(Hitch::Needs(Lookup::Conflicts(work.clone().into()))),
    }
}
