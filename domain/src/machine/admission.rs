//! Between a request and its run: reads the tracker, the repository and the pull request, so that `admit` can decide.

use serde::{Deserialize, Serialize};

use super::admit::{Admitted, Candidate, Found};
use super::auto_fix;
use super::backoff::Backoff;
use super::context::Context;
use super::recheck::FRESH_FOR;
use super::step::{Next, Outcome, Step, WRONG_OUTCOME};
use super::ticket_state::TicketState;
use crate::state::{Refusal, TicketStatus};
use crate::{
    Blocker, Brief, CommitId, EventKind, Failure, Issue, Job, Origin, Place, Rank, RemoteState, Request, RunDetails,
    RunResult, Thread, Timestamp, Work, text,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Admission {
    pub request: Request,
    phase: Phase,
    backoff: Backoff,
    /// The history already lists a run for it, so that people can see a new ticket that cannot start.
    is_listed: bool,
    #[serde(default)]
    pub since: Timestamp,
}

/// What is being read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// `is_announced` once the ticket has a comment that says it waits.
    Blockers {
        issue: Issue,
        is_announced: bool,
    },
    /// In place of the next two, for a request that has waited.
    Recheck,
    Remote,
    Pull(Box<RemoteState>),
    FailedJobs(Box<Found>, CommitId),
    Conflicts(Box<Found>, Work),
}

pub(super) enum Decision {
    /// The admission goes on.
    Pending,
    Admitted(Box<Admitted>),
    Refused,
}

impl Admission {
    /// `None` if the request is refused before anything is read.
    pub fn begin(request: Request, state: &mut TicketState, cx: &mut Context) -> Option<Self> {
        if request.brief().is_some_and(|brief| brief.title.len() + brief.description.len() > Brief::MAX_BYTES) {
            state.refuse(&request, Refusal::TicketTooLong, cx);
            return None;
        }
        let has_no_pull = request.is_auto_fix() && state.data.auto_fixes.own_pull.is_none();
        if has_no_pull || (request.is_review_or_fix() && !count_follow_up(&request, state, cx)) {
            return None;
        }
        let blockers = |brief: &Brief| Phase::Blockers { issue: brief.issue.clone(), is_announced: false };
        let phase = request.brief().map_or(Phase::Remote, blockers);
        Some(Self { request, phase, backoff: Backoff::default(), is_listed: false, since: cx.now })
    }

    pub fn next(&self, now: Timestamp) -> Next {
        let step = match &self.phase {
            Phase::Blockers { issue, .. } => Step::ReadBlockers(issue.clone()),
            Phase::Recheck => Step::Recheck(self.request.brief().map(|brief| brief.issue.clone())),
            Phase::Remote => Step::ReadRemote,
            Phase::Pull(_) => self.request.pull().map_or(Step::FindPull, |number| Step::ReadPull { number }),
            Phase::FailedJobs(_, commit) => Step::ReadFailedJobs(commit.clone()),
            Phase::Conflicts(_, work) => Step::FindConflicts(work.clone()),
        };
        self.backoff.waits_until(now).map_or_else(|| Next::Do(step.into()), Next::SleepUntil)
    }

    pub fn apply(&mut self, outcome: Outcome, state: &mut TicketState, cx: &mut Context) -> Decision {
        match self.decide(outcome, state, cx) {
            // It counts only now, since most moves of the base branch cause no conflict.
            Ok(Some(_)) if self.request.is_auto_fix() && !count_follow_up(&self.request, state, cx) => {
                Decision::Refused
            }
            Ok(Some(admitted)) => Decision::Admitted(admitted.into()),
            Ok(None) => Decision::Pending,
            Err(refusal) => {
                if let Refusal::BuildFixesSpent(_) = refusal {
                    // Counting past the limit makes later red builds go by without a comment.
                    state.data.auto_fixes.build_fixes += 1;
                }
                let result = match refusal {
                    Refusal::CannotStart(_) => RunResult::Failed,
                    Refusal::Overtaken(_) => RunResult::Cancelled,
                    _ => RunResult::NeedsPerson,
                };
                self.end_listed_run(&refusal, result, state, cx);
                state.refuse(&self.request, refusal, cx);
                Decision::Refused
            }
        }
    }

    pub fn place(&self, status: &TicketStatus) -> Place {
        let is_new = self.request.brief().is_some() && matches!(status, TicketStatus::Unknown | TicketStatus::Done);
        Place { rank: if is_new { Rank::New } else { Rank::Command }, since: self.since }
    }

    pub fn recheck_if_old(&mut self, now: Timestamp) {
        // One that was saved in format 1 has no time.
        let is_dated = self.request.is_for_pipeline() && self.asked_at() != Timestamp::default();
        let is_old = is_dated && now.since(self.asked_at().min(self.since)) > FRESH_FOR;
        if is_old && matches!(self.phase, Phase::Remote | Phase::Pull(_)) {
            self.phase = Phase::Recheck;
        }
    }

    fn asked_at(&self) -> Timestamp {
        if let Request::Ready { at, .. } = self.request { at } else { self.since }
    }

    pub fn skip_wait(&mut self) {
        self.backoff = Backoff::default();
    }

    /// Shows a new ticket that the kill switch keeps waiting.
    pub fn list_as_held(&mut self, until: Timestamp, state: &mut TicketState, cx: &mut Context) {
        let was_listed = self.is_listed;
        self.list_new_ticket(state, cx);
        if self.is_listed && !was_listed {
            cx.emit(EventKind::Parked { reason: text::HELD_BY_KILL_SWITCH.into(), until, alert: false });
        }
    }

    /// `from` is where the cancel was asked.
    pub fn cancel(&mut self, from: Option<Thread>, state: &mut TicketState, cx: &mut Context) {
        self.list_new_ticket(state, cx);
        self.end_listed_run(&Refusal::CancelledBeforeStart, RunResult::Cancelled, state, cx);
        let asked_in = if self.request.is_auto_fix() { None } else { state.asked_in(&self.request, cx.project) };
        state.refuse_in(from.or(asked_in), Refusal::CancelledBeforeStart, cx);
    }

    /// `None` while there is more to read.
    fn decide(
        &mut self,
        outcome: Outcome,
        state: &mut TicketState,
        cx: &mut Context,
    ) -> Result<Option<Admitted>, Refusal> {
        match (self.phase.clone(), outcome) {
            (Phase::Blockers { .. }, Outcome::Blockers(open)) if open.is_empty() => {
                self.go_to(Phase::Remote);
                self.recheck_if_old(cx.now);
            }
            (Phase::Recheck, Outcome::Rechecked(present)) => {
                if let Some(by) = present.overtakes_request(&state.data, self.asked_at()) {
                    return Err(Refusal::Overtaken(by));
                }
                return self.admit(Found { remote: present.remote, pull: present.pull }, state, cx);
            }
            (Phase::Blockers { issue, is_announced }, Outcome::Blockers(open)) => {
                self.wait_for(&open, is_announced, state, cx);
                self.phase = Phase::Blockers { issue, is_announced: true };
            }
            (Phase::Remote, Outcome::RemoteRead(remote)) if remote.branch.is_some() => self.go_to(Phase::Pull(remote)),
            (Phase::Remote, Outcome::RemoteRead(remote)) => {
                return self.admit(Found { remote: *remote, pull: None }, state, cx);
            }
            (Phase::Pull(remote), Outcome::Pull(pull)) => {
                return self.admit(Found { remote: *remote, pull }, state, cx);
            }
            (Phase::FailedJobs(found, commit), Outcome::FailedJobs(jobs)) => {
                let candidate = Candidate::new(state.ids.next(), &self.request, &found, state, cx)?;
                return auto_fix::fix_build(candidate, &commit, jobs, cx).map(Some);
            }
            (Phase::Conflicts(found, _), Outcome::Conflicts(paths)) => {
                let candidate = Candidate::new(state.ids.next(), &self.request, &found, state, cx)?;
                return auto_fix::resolve_conflict(candidate, paths, cx).map(Some);
            }
            (_, Outcome::Interrupted) => {}
            (_, Outcome::Failed(failure)) => self.retry(failure, state, cx)?,
            _ => self.retry(Failure::crashed(WRONG_OUTCOME), state, cx)?,
        }
        Ok(None)
    }

    /// An automatic fix needs one more read first.
    fn admit(&mut self, found: Found, state: &mut TicketState, cx: &Context) -> Result<Option<Admitted>, Refusal> {
        let candidate = Candidate::new(state.ids.next(), &self.request, &found, state, cx)?;
        let phase = match &self.request {
            Request::FixBuild { commit } => {
                auto_fix::check_build(&candidate, commit, cx)?;
                Phase::FailedJobs(found.into(), commit.clone())
            }
            Request::ResolveConflict => {
                let work = auto_fix::check_conflict(&candidate)?.1.clone();
                Phase::Conflicts(found.into(), work)
            }
            request => return candidate.admit(request, cx).map(Some),
        };
        self.go_to(phase);
        Ok(None)
    }

    fn go_to(&mut self, phase: Phase) {
        self.phase = phase;
        self.backoff = Backoff::default();
    }

    fn retry(&mut self, failure: Failure, state: &mut TicketState, cx: &mut Context) -> Result<(), Refusal> {
        self.list_new_ticket(state, cx);
        if self.backoff.park_after(&failure, cx) { Ok(()) } else { Err(Refusal::CannotStart(failure.message)) }
    }

    /// Closing a blocker wakes the ticket. It also looks again by itself, since not every closing is reported.
    fn wait_for(&mut self, blockers: &[Blocker], is_announced: bool, state: &mut TicketState, cx: &mut Context) {
        self.list_new_ticket(state, cx);
        let until = self.backoff.back_off(None, cx);
        if !is_announced {
            state.outbox.comment(state.asked_in(&self.request, cx.project), text::blocked(&state.data.key, blockers));
            cx.emit(EventKind::Parked { reason: text::blocked_reason(blockers), until, alert: false });
        }
    }

    fn list_new_ticket(&mut self, state: &mut TicketState, cx: &mut Context) {
        let Some(brief) = self.request.brief() else { return };
        if state.resume.status == TicketStatus::Unknown && !self.is_listed {
            // Saved so that `caf retry` can start the ticket.
            state.data.update_from(brief, cx.project);
            self.is_listed = true;
            cx.emit(EventKind::RunStarted {
                job: Job::Pipeline,
                title: brief.title.clone(),
                repo: cx.project.repo.clone(),
                origin: Origin { ticket_url: brief.url.clone(), ..Origin::default() },
            });
        }
    }

    fn end_listed_run(&self, refusal: &Refusal, result: RunResult, state: &TicketState, cx: &mut Context) {
        if self.is_listed {
            let reason = text::markdown::unstyled(&text::refusal(cx.project, &state.data, refusal));
            cx.emit(EventKind::RunEnded { result, reason, gate: None, pull_url: None, details: RunDetails::default() });
        }
    }
}

/// Counts a follow-up against today's limit, and gives whether it may run.
fn count_follow_up(request: &Request, state: &mut TicketState, cx: &mut Context) -> bool {
    let limit = cx.policy().follow_ups_per_day;
    let over_limit = state.inbox.count_follow_up(cx.now).saturating_sub(limit);
    // Only the first gets a comment. One for each would keep a loop with another bot going.
    if over_limit == 1 {
        state.refuse(request, Refusal::FollowUpsSpent(limit), cx);
    }
    over_limit == 0
}
