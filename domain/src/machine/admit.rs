//! Turns a request into a run and its first stage, or a refusal.

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::resume::SuspendedRun;
use super::run::Start;
use super::state_file;
use super::ticket_state::TicketState;
use crate::reports::{Reading, SpecStatus};
use crate::state::{Fixes, GateFailure, Refusal, RunData, RunKind, TicketData, TicketStatus};
use crate::{Artifact, CommitId, FixScope, PullRequest, RemoteState, Request, StageName, UniqueId, Usd};

/// The ticket's branch and pull request, as admission has just read them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Found {
    pub remote: RemoteState,
    pub pull: Option<PullRequest>,
}

/// A ticket brought up to date with what was [`Found`]. It is a copy: a refusal leaves the real one as it was.
pub(super) struct Candidate<'a> {
    id: UniqueId,
    pub ticket: TicketData,
    pub status: TicketStatus,
    pub remote: &'a RemoteState,
    /// Only one that still fits the branch.
    pub suspended: Option<&'a SuspendedRun>,
}

pub(super) struct Admitted {
    pub ticket: TicketData,
    pub status: TicketStatus,
    pub run: RunData,
    pub start: Start,
    /// The ticket's suspended run is still there for a later retry.
    pub keeps_suspended: bool,
}

impl<'a> Candidate<'a> {
    /// `id` is for the run, if a new one starts.
    pub fn new(
        id: UniqueId,
        request: &Request,
        Found { remote, pull }: &'a Found,
        state: &'a TicketState,
        cx: &Context,
    ) -> Result<Self, Refusal> {
        let (mut ticket, mut status) = (state.data.clone(), state.resume.status.clone());
        ticket.set_pull(pull.clone().filter(|pull| pull.open));
        if let Some(branch) = &remote.branch {
            if request.pull().is_some() && ticket.pull.is_none() {
                return Err(Refusal::PullClosed);
            }
            if let Some(asked_on) = request.issue()
                && ticket.issue.get_or_insert_with(|| asked_on.clone()) != asked_on
            {
                return Err(Refusal::KeyTaken);
            }
            if status == TicketStatus::Unknown {
                match state_file::read_into(&mut ticket, &branch.files) {
                    Ok(on_branch) => status = on_branch,
                    Err(why) if request.is_for_pipeline() => return Err(Refusal::StateFileUnreadable(why)),
                    Err(_) => {}
                }
            }
        }
        if ticket.title.is_empty()
            && let Some(pull) = &ticket.pull
        {
            ticket.title = pull.title.trim_start_matches(&format!("{}: ", ticket.key)).to_owned();
        }
        if let Some(brief) = request.brief() {
            ticket.update_from(brief, cx.project);
        }
        let fits = |run: &&SuspendedRun| ticket.issue == state.data.issue && run.still_fits(request, remote);
        let suspended = state.resume.suspended.as_deref().filter(fits);
        Ok(Self { id, ticket, status, remote, suspended })
    }

    /// For a request that a person made. `auto_fix` has the others.
    pub fn admit(self, request: &Request, cx: &Context) -> Result<Admitted, Refusal> {
        let (has_branch, asks_for_change) =
            (self.remote.branch.is_some(), self.ticket.conversation.has_unheeded_notes());
        match request {
            _ if request.is_start() => {
                match self.suspended.filter(|run| !(asks_for_change && run.data.kind.is_review())) {
                    Some(suspended) => Ok(self.continue_run(suspended, cx)),
                    None if has_branch => self.restart_from_branch(cx),
                    None => self.start_afresh(request, cx),
                }
            }
            _ if !has_branch => Err(Refusal::BranchGone),
            Request::Approve { commit, .. } => self.approve(commit, cx),
            Request::Fix { pull, scope } => self.fix_comments(*pull, scope, cx),
            Request::Review { pull } => {
                Ok(self.new_run(RunKind::Review { pull: *pull, posted: None }, StageName::ReviewPull, cx))
            }
            _ => Err(Refusal::NoAutoFix),
        }
    }

    pub fn new_run(self, kind: RunKind, stage: StageName, cx: &Context) -> Admitted {
        let Self { id, ticket, status, remote, suspended } = self;
        let keeps_suspended = suspended.is_some() && (kind.is_review() || kind.fixes().is_some());
        let run = RunData::new(id, ticket.key.clone(), kind, remote.clone(), ticket.thread(cx.project), cx.now);
        Admitted { ticket, status, run, start: Start::Enter(stage), keeps_suspended }
    }

    /// The number of the pull request, if CAF may work on it without a command: it must be CAF's own, and ready.
    pub fn own_ready_pull(&self) -> Result<u64, Refusal> {
        match &self.ticket.pull {
            Some(PullRequest { number, draft: false, .. })
                if self.ticket.auto_fixes.own_pull == Some(*number) && self.status.is_past_planning() =>
            {
                Ok(*number)
            }
            _ => Err(Refusal::NoAutoFix),
        }
    }

    pub fn has_unpushed_work(&self) -> bool {
        self.suspended.is_some_and(|run| run.is_unpushed)
    }

    /// With a fresh budget and fresh retries.
    fn continue_run(self, suspended: &SuspendedRun, cx: &Context) -> Admitted {
        let ticket = TicketData { spent: Usd::ZERO, ..self.ticket };
        let run = RunData {
            thread: ticket.thread(cx.project),
            started_at: cx.now,
            // A person may have changed the checks, or the machine.
            base_checks: None,
            retries: Default::default(),
            has_lost_pull: false,
            ..suspended.data.clone()
        };
        Admitted { ticket, status: self.status, run, start: suspended.start.clone(), keeps_suspended: false }
    }

    fn start_afresh(mut self, request: &Request, cx: &Context) -> Result<Admitted, Refusal> {
        match request.brief() {
            Some(brief) => {
                let TicketData { key, in_history, diff_in_history, newest_pull, conversation, .. } = self.ticket;
                let conversation = conversation.for_new_work();
                self.ticket =
                    TicketData { in_history, diff_in_history, newest_pull, conversation, ..TicketData::new(key) };
                self.ticket.update_from(brief, cx.project);
                self.status = TicketStatus::Unknown;
            }
            None if self.ticket.pushed.is_some() || request.pull().is_some() => return Err(Refusal::BranchGone),
            None if self.ticket.issue.is_none() => return Err(Refusal::UnknownTicket),
            None => self.ticket.spent = Usd::ZERO,
        }
        Ok(self.new_run(RunKind::Ticket, StageName::Plan, cx))
    }

    /// A new run from the work on the branch.
    fn restart_from_branch(mut self, cx: &Context) -> Result<Admitted, Refusal> {
        let limit = cx.policy().resumes;
        self.ticket.spent = Usd::ZERO;
        let asks_for_change = self.ticket.conversation.has_unheeded_notes();
        match self.status.clone() {
            TicketStatus::Unknown | TicketStatus::Done if asks_for_change => {
                Ok(self.new_run(RunKind::Ticket, StageName::Implement, cx))
            }
            TicketStatus::AwaitingApproval if asks_for_change => {
                Ok(self.new_run(RunKind::Ticket, StageName::Answers, cx))
            }
            TicketStatus::Unknown | TicketStatus::Done => Err(Refusal::NothingToResume),
            TicketStatus::AwaitingApproval => Err(Refusal::AwaitingApproval),
            TicketStatus::Planning(_) => Ok(self.new_run(RunKind::Ticket, StageName::Answers, cx)),
            TicketStatus::Stopped { .. } if self.ticket.resumes >= limit => Err(Refusal::ResumesSpent(limit)),
            TicketStatus::Stopped { failure, .. } => {
                self.ticket.resumes += 1;
                let mut admitted = self.new_run(RunKind::Ticket, StageName::Implement, cx);
                let files = admitted.run.files();
                // A person may have added to the report on the branch.
                let reread = |failure: GateFailure| match failure.report.filter(|report| files.has(*report)) {
                    Some(report) => GateFailure::with_report(failure.gate, failure.reason, report, files),
                    None => failure,
                };
                admitted.run.briefing.gate_failure = failure.map(reread);
                Ok(admitted)
            }
        }
    }

    /// `shown` is the commit that the pull request showed when it was approved.
    fn approve(self, shown: &CommitId, cx: &Context) -> Result<Admitted, Refusal> {
        if self.status != TicketStatus::AwaitingApproval {
            return Err(Refusal::NotAwaitingApproval);
        }
        let admitted = self.new_run(RunKind::Ticket, StageName::Approve, cx);
        if *shown != admitted.run.snapshot.work.head {
            return Err(Refusal::BranchMovedSinceApproval);
        }
        admitted.run.files().text(Artifact::Requirements).map_err(Refusal::NoSpec)?;
        let spec = admitted.run.spec();
        let open: Vec<_> = spec.open_questions().cloned().collect();
        match &spec.status {
            _ if !open.is_empty() => Err(Refusal::OpenQuestions(open)),
            Some(Reading::Clear(SpecStatus::NeedsClarification)) => Err(Refusal::SpecNeedsClarification),
            Some(Reading::Unclear(why)) => Err(Refusal::NoSpec(why.clone())),
            Some(Reading::Clear(_)) | None => Ok(admitted),
        }
    }

    fn fix_comments(self, pull: u64, scope: &FixScope, cx: &Context) -> Result<Admitted, Refusal> {
        if self.has_unpushed_work() {
            return Err(Refusal::UnpushedWork);
        }
        let is_from_review_alone = matches!(scope, FixScope::Scoped { roots, .. } if roots.is_empty());
        if is_from_review_alone {
            self.own_ready_pull()?;
        }
        if !self.status.is_past_planning() {
            return Err(Refusal::OnlySpecSoFar);
        }
        let kind = RunKind::FixComments { pull, fixes: Fixes::new(scope.clone()) };
        Ok(self.new_run(kind, StageName::CollectComments, cx))
    }
}
