//! Admits the runs that CAF starts by itself on its open pull request: for a red build, and for a conflict.
//!
//! Each has a check that comes before the details are fetched, and that is made again with them.

use super::admit::{Admitted, Candidate};
use super::context::Context;
use crate::state::{Refusal, RunKind};
use crate::{CommitId, FailedJob, StageName, Work};

/// Gives the pull request's number, if the red build of `commit` is worth a look.
pub(super) fn check_build(candidate: &Candidate, commit: &CommitId, cx: &Context) -> Result<u64, Refusal> {
    let (pull, work) = eligible(candidate)?;
    let past = &candidate.ticket.auto_fixes;
    let is_new = *commit == work.head && past.last_red.as_ref() != Some(commit);
    if is_new && past.build_fixes <= cx.policy().build_fixes { Ok(pull) } else { Err(Refusal::NoAutoFix) }
}

pub(super) fn fix_build(
    mut candidate: Candidate,
    commit: &CommitId,
    jobs: Vec<FailedJob>,
    cx: &Context,
) -> Result<Admitted, Refusal> {
    let pull = check_build(&candidate, commit, cx)?;
    let (past, limit) = (&mut candidate.ticket.auto_fixes, cx.policy().build_fixes);
    if jobs.is_empty() {
        return Err(Refusal::NoAutoFix);
    }
    if past.build_fixes == limit {
        return Err(Refusal::BuildFixesSpent(limit));
    }
    past.build_fixes += 1;
    past.last_red = Some(commit.clone());
    Ok(candidate.new_run(RunKind::FixBuild { pull, jobs }, StageName::Implement, cx))
}

/// Gives the pull request's number and its work, if the base branch has moved since either was last looked at.
pub(super) fn check_conflict<'a>(candidate: &Candidate<'a>) -> Result<(u64, &'a Work), Refusal> {
    let (pull, work) = eligible(candidate)?;
    let is_new = work.base != work.trusted && candidate.ticket.auto_fixes.last_conflict != tips(work);
    if is_new { Ok((pull, work)) } else { Err(Refusal::NoAutoFix) }
}

pub(super) fn resolve_conflict(
    mut candidate: Candidate,
    paths: Vec<String>,
    cx: &Context,
) -> Result<Admitted, Refusal> {
    let (pull, work) = check_conflict(&candidate)?;
    if paths.is_empty() {
        return Err(Refusal::NoAutoFix);
    }
    let past = &mut candidate.ticket.auto_fixes;
    past.last_conflict = tips(work);
    past.conflicted.retain(|path| !paths.contains(path));
    past.conflicted.extend(paths.iter().cloned());
    Ok(candidate.new_run(RunKind::ResolveConflict { pull, paths, merged: None }, StageName::MergeBase, cx))
}

fn eligible<'a>(candidate: &Candidate<'a>) -> Result<(u64, &'a Work), Refusal> {
    let branch = candidate.remote.branch.as_ref().ok_or(Refusal::BranchGone)?;
    if candidate.has_unpushed_work() {
        return Err(Refusal::NoAutoFix);
    }
    Ok((candidate.own_ready_pull()?, &branch.work))
}

fn tips(work: &Work) -> Option<(CommitId, CommitId)> {
    Some((work.head.clone(), work.trusted.clone()))
}
