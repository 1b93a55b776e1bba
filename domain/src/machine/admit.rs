//! Turns a request into a run's starting stage, or a refusal.

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::closing::Kept;
use super::record::{Record, Standing};
use super::refusal::Refusal;
use super::run::Start;
use super::stop::Setback;
use super::{Context, errand, state_file};
use crate::reports::{Reading, SpecStatus};
use crate::{
    Artifact, CommitId, FailedJob, FixScope, Job, PullRequest, RemoteState, Request, StageName, UniqueId, Usd, Work,
};

pub(super) struct Findings<'a> {
    pub record: &'a Record,
    pub kept: Option<&'a Kept>,
    pub remote_state: RemoteState,
    pub pull: Option<PullRequest>,
    pub looked: Option<Looked>,
}

/// What keeps a request from its run.
pub(super) enum Hitch {
    Refused(Refusal),
    /// Ask again with the answer to this.
    Needs(Lookup),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Lookup {
    FailedJobs(CommitId),
    Conflicts(Box<Work>),
}

pub(super) enum Looked {
    FailedJobs(Vec<FailedJob>),
    Conflicts(Vec<String>),
}

impl From<Refusal> for Hitch {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub(super) struct Admitted {
    pub case: Case,
    pub start: Start,
    pub replaces_kept: bool,
}

pub(super) fn admit(request: &Request, found: Findings, id: UniqueId, cx: &Context) -> Result<Admitted, Hitch> {
    let record = updated_record(request, &found, cx)?;
    let kept =
        found.kept.filter(|kept| record.issue == found.record.issue && kept.still_fits(request, &found.remote_state));
    let mut case = Case::new(id, record, found.remote_state, cx);
    let stage = match request {
        Request::Ready { .. } | Request::Retry { .. } => match kept {
            Some(kept) => {
                return Ok(Admitted { case: kept.go_on(case), start: kept.start.clone(), replaces_kept: true });
            }
            None if case.remote.is_none() => start_afresh(request, &mut case, cx)?,
            None => resume(&mut case, cx)?,
        },
        _ if case.remote.is_none() => return Err(Refusal::BranchGone.into()),
        Request::Approve { commit, .. } => approve(commit, &mut case)?,
        Request::Fix { .. } if kept.is_some_and(|kept| kept.unpushed) => return Err(Refusal::UnpushedWork.into()),
        Request::Repair { .. } | Request::Rejoin if kept.is_some_and(|kept| kept.unpushed) => {
            return Err(Refusal::NoErrand.into());
        }
        Request::Repair { commit } => errand::repair(commit, found.looked, &mut case, cx)?,
        Request::Rejoin => errand::rejoin(found.looked, &mut case)?,
        Request::Fix { scope, .. } => fix(scope, &mut case)?,
        Request::Review { .. } => {
            case.job = Job::Review;
            StageName::Assess
        }
        _ => return Err(Refusal::NoErrand.into()),
    };
    let replaces_kept = case.job == Job::Pipeline || kept.is_none();
    Ok(Admitted { case, start: Start::Enter(stage), replaces_kept })
}

/// The record with what the request, the pull request and, for a ticket that the store does not know, the branch say.
fn updated_record(request: &Request, found: &Findings, cx: &Context) -> Result<Record, Refusal> {
    let mut record = found.record.clone();
    record.pull = found.pull.clone().filter(|pull| pull.open);
    if let Some(branch) = &found.remote_state.branch {
        if request.pull().is_some() && record.pull.is_none() {
            return Err(Refusal::PullClosed);
        }
        if request.brief().zip(record.issue.as_ref()).is_some_and(|(brief, issue)| brief.issue != *issue) {
            return Err(Refusal::KeyTaken);
        }
        if record.standing == Standing::Unknown {
            match state_file::read_into(&mut record, &branch.files) {
                Err(why) if request.is_for_pipeline() => return Err(Refusal::StateFileUnreadable(why)),
                Ok(()) | Err(_) => {}
            }
        }
    }
    if let Some(pull) = record.pull.as_ref().filter(|_| record.title.is_empty()) {
        record.title = pull.title.trim_start_matches(&format!("{}: ", record.key)).to_owned();
    }
    if let Some(brief) = request.brief() {
        record.adopt(brief, cx.project);
    }
    Ok(record)
}

fn start_afresh(request: &Request, case: &mut Case, cx: &Context) -> Result<StageName, Refusal> {
    match request.brief() {
        Some(brief) => {
            case.record = Record { shown: case.record.shown.clone(), ..Record::new(case.key().clone()) };
            case.record.adopt(brief, cx.project);
        }
        None if case.record.pushed.is_some() || request.pull().is_some() => return Err(Refusal::BranchGone),
        None if case.record.issue.is_none() => return Err(Refusal::UnknownTicket),
        None => case.record.spent = Usd::ZERO,
    }
    Ok(StageName::Plan)
}

fn resume(case: &mut Case, cx: &Context) -> Result<StageName, Refusal> {
    let limit = cx.policy().resumes;
    let stage = match case.record.standing.clone() {
        Standing::Unknown | Standing::Done => return Err(Refusal::NothingToResume),
        Standing::AwaitingApproval => return Err(Refusal::AwaitingApproval),
        Standing::Planning(_) => StageName::Answers,
        Standing::Stopped(_) if case.record.resumes >= limit => return Err(Refusal::ResumesSpent(limit)),
        Standing::Stopped(setback) => {
            case.record.resumes += 1;
            // A person may have added to the report on the branch.
            case.setback = setback.map(|setback| match setback.report.filter(|report| case.files().has(*report)) {
                Some(report) => Setback::with_report(setback.gate, setback.reason, report, case.files()),
                None => setback,
            });
            StageName::Implement
        }
    };
    case.record.spent = Usd::ZERO;
    Ok(stage)
}

fn approve(shown: &CommitId, case: &mut Case) -> Result<StageName, Refusal> {
    if case.record.standing != Standing::AwaitingApproval {
        return Err(Refusal::NotAwaitingApproval);
    }
    if *shown != case.snapshot.work.head {
        return Err(Refusal::BranchMovedSinceApproval);
    }
    case.files().text(Artifact::Requirements).map_err(Refusal::NoSpec)?;
    let spec = case.spec();
    let open: Vec<_> = spec.open_questions().cloned().collect();
    match &spec.status {
        _ if !open.is_empty() => Err(Refusal::OpenQuestions(open)),
        Some(Reading::Clear(SpecStatus::NeedsClarification)) => Err(Refusal::SpecNeedsClarification),
        Some(Reading::Unclear(why)) => Err(Refusal::NoSpec(why.clone())),
        Some(Reading::Clear(_)) | None => Ok(StageName::Approve),
    }
}

fn fix(scope: &FixScope, case: &mut Case) -> Result<StageName, Refusal> {
    if matches!(scope, FixScope::Scoped { roots, .. } if roots.is_empty()) {
        errand::ensure_own_and_ready(case)?;
    }
    if !case.record.standing.is_past_planning() {
        return Err(Refusal::OnlySpecSoFar);
    }
    (case.job, case.planned) = (Job::Fix, true);
    case.fixes.scope = scope.clone();
    Ok(StageName::Gather)
}
