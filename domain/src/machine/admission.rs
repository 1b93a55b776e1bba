//! Between a request and its run: the looks at tracker, repository and pull request that `admit` decides from.

use serde::{Deserialize, Serialize};

use super::admit::{Admitted, Findings, Hitch, Looked, Lookup, admit};
use super::context::Ids;
use super::pacing::Pacing;
use super::record::Standing;
use super::refusal::Refusal;
use super::run::Run;
use super::stages::MISMATCH;
use super::ticket::Activity;
use super::{Context, Next, Outcome, Step, Ticket};
use crate::{
    Blocker, Brief, EventKind, Failure, Issue, Job, Origin, PullRequest, RemoteState, Request, RunDetails, RunResult,
    Thread, TicketPhase, Timestamp, text,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Admission {
    pub request: Request,
    looking: Looking,
    pacing: Pacing,
    /// The history shows a run already, so that a new ticket which cannot start is seen.
    listed: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Looking {
    /// `told`: the ticket has been told that it waits.
    Blockers {
        issue: Issue,
        told: bool,
    },
    Repository,
    Pull(RemoteState),
    Further(RemoteState, Box<Option<PullRequest>>, Lookup),
}

impl Admission {
    pub fn next(&self, now: Timestamp) -> Next {
        let step = match &self.looking {
            Looking::Blockers { issue, .. } => Step::ReadBlockers(issue.clone()),
            Looking::Repository => Step::ReadRemote,
            Looking::Pull(_) => self.request.pull().map_or(Step::FindPull, |number| Step::ReadPull { number }),
            Looking::Further(_, _, Lookup::FailedJobs(commit)) => Step::ReadFailedJobs(commit.clone()),
            Looking::Further(_, _, Lookup::Conflicts(work)) => Step::FindConflicts((**work).clone()),
        };
        self.pacing.waits_until(now).map_or_else(|| Next::Do(step.into()), Next::SleepUntil)
    }

    pub fn look_again_now(&mut self) {
        self.pacing = Pacing::default();
    }
}

impl Ticket {
    /// Takes up a request, unless it can be refused with no look outside.
    pub(super) fn consider(&mut self, request: Request, cx: &mut Context) {
        if request.brief().is_some_and(|brief| brief.title.len() + brief.description.len() > Brief::MAX_BYTES) {
            return self.refuse(&request, Refusal::TicketTooLong, cx);
        }
        let is_pointless = request.is_errand() && self.record.errands.own_pull.is_none();
        if is_pointless || (request.is_follow_up() && !self.spend_follow_up(&request, cx)) {
            return;
        }
        let blockers = request.brief().map(|brief| Looking::Blockers { issue: brief.issue.clone(), told: false });
        let looking = blockers.unwrap_or(Looking::Repository);
        self.activity =
            Activity::Admitting(Admission { request, looking, pacing: Pacing::default(), listed: false }.into());
    }

    /// Whether today's allowance of jobs on the pull request has room for this one.
    fn spend_follow_up(&mut self, request: &Request, cx: &mut Context) -> bool {
        let limit = cx.policy().follow_ups_per_day;
        let beyond = self.inbox.count_follow_up(cx.now).saturating_sub(limit);
        // A notice for each would keep a loop with another bot going.
        if beyond == 1 {
            self.refuse(request, Refusal::FollowUpsSpent(limit), cx);
        }
        beyond == 0
    }

    pub(super) fn apply_to_admission(&mut self, mut admission: Box<Admission>, outcome: Outcome, cx: &mut Context) {
        let (remote_state, pull, looked) = match (admission.looking.clone(), outcome) {
            (Looking::Blockers { .. }, Outcome::Blockers(open)) if open.is_empty() => {
                return self.look(admission, Looking::Repository);
            }
            (Looking::Blockers { issue, told }, Outcome::Blockers(open)) => {
                self.wait_for(&open, told, &mut admission, cx);
                admission.looking = Looking::Blockers { issue, told: true };
                return self.activity = Activity::Admitting(admission);
            }
            (_, Outcome::RemoteRead(remote_state)) if remote_state.branch.is_some() => {
                return self.look(admission, Looking::Pull(*remote_state));
            }
            (_, Outcome::RemoteRead(remote_state)) => (*remote_state, None, None),
            (Looking::Pull(remote_state), Outcome::Pull(pull)) => (remote_state, pull, None),
            (Looking::Further(remote_state, pull, _), Outcome::FailedJobs(jobs)) => {
                (remote_state, *pull, Some(Looked::FailedJobs(jobs)))
            }
            (Looking::Further(remote_state, pull, _), Outcome::Conflicts(paths)) => {
                (remote_state, *pull, Some(Looked::Conflicts(paths)))
            }
            (_, Outcome::Interrupted) => return self.activity = Activity::Admitting(admission),
            (_, Outcome::Failed(failure)) => return self.look_failed(admission, failure, cx),
            _ => return self.look_failed(admission, Failure::crashed(MISMATCH), cx),
        };
        let findings = Findings {
            record: &self.record,
            kept: self.kept.as_deref(),
            remote_state: remote_state.clone(),
            pull: pull.clone(),
            looked,
        };
        match admit(&admission.request, findings, self.ids.next(), cx) {
            Ok(_) if admission.request.is_errand() && !self.spend_follow_up(&admission.request, cx) => {}
            Ok(admitted) => self.start(admitted, cx),
            Err(Hitch::Needs(lookup)) => self.look(admission, Looking::Further(remote_state, pull.into(), lookup)),
            Err(Hitch::Refused(refusal)) => {
                // Past the limit, later red builds are passed over in silence.
                self.record.errands.build_fixes += u32::from(matches!(refusal, Refusal::BuildFixesSpent(_)));
                self.turn_away(&admission, refusal, RunResult::NeedsPerson, cx);
            }
        }
    }

    pub(super) fn call_off_admission(&mut self, from: Option<Thread>, cx: &mut Context) {
        if let Activity::Admitting(mut admission) = std::mem::take(&mut self.activity) {
            self.list_new_ticket(&mut admission, cx);
            let asked = self.asked_in(&admission.request, cx.project).filter(|_| !admission.request.is_errand());
            admission.request = Request::Cancel { from: from.or(asked) };
            self.turn_away(&admission, Refusal::CancelledBeforeStart, RunResult::Cancelled, cx);
        }
    }

    fn look(&mut self, mut admission: Box<Admission>, looking: Looking) {
        (admission.looking, admission.pacing) = (looking, Pacing::default());
        self.activity = Activity::Admitting(admission);
    }

    fn look_failed(&mut self, mut admission: Box<Admission>, failure: Failure, cx: &mut Context) {
        self.list_new_ticket(&mut admission, cx);
        if admission.pacing.park_after(&failure, cx) {
            self.activity = Activity::Admitting(admission);
        } else {
            self.turn_away(&admission, Refusal::CannotStart(failure.message), RunResult::Failed, cx);
        }
    }

    /// A blocker's closing wakes the ticket. It looks again by itself too, since not every closing is reported.
    fn wait_for(&mut self, blockers: &[Blocker], told: bool, admission: &mut Admission, cx: &mut Context) {
        self.list_new_ticket(admission, cx);
        let until = admission.pacing.back_off(None, cx);
        if !told {
            self.outbox.say(self.asked_in(&admission.request, cx.project), text::blocked(self.key(), blockers));
            cx.emit(EventKind::Parked { reason: text::blocked_reason(blockers), until, alert: false });
        }
    }

    fn start(&mut self, Admitted { case, start, replaces_kept }: Admitted, cx: &mut Context) {
        let dropped = self.kept.take_if(|_| replaces_kept).map(|kept| kept.case.id);
        self.litter.extend(dropped.filter(|run| *run != case.id));
        if case.carries_ticket() {
            self.outbox.show_phase(&case.record, TicketPhase::InProgress);
        }
        let ids = Ids::new(self.ids.next().to_string());
        self.activity = Activity::Running(Run::start(case, start, ids, cx).into());
    }

    fn list_new_ticket(&mut self, admission: &mut Admission, cx: &mut Context) {
        let is_new = self.record.standing == Standing::Unknown && !admission.listed;
        if let Some(brief) = admission.request.brief().filter(|_| is_new) {
            // Kept so that `caf retry` can start the ticket.
            self.record.adopt(brief, cx.project);
            admission.listed = true;
            cx.emit(EventKind::RunStarted {
                job: Job::Pipeline,
                title: brief.title.clone(),
                repo: cx.project.repo.clone(),
                origin: Origin { ticket_url: brief.url.clone(), ..Origin::default() },
            });
        }
    }

    fn turn_away(&mut self, admission: &Admission, refusal: Refusal, result: RunResult, cx: &mut Context) {
        if admission.listed {
            let reason = text::markdown::unstyled(&text::refusal(&self.record, &refusal));
            cx.emit(EventKind::RunEnded { result, reason, gate: None, pull_url: None, upshot: RunDetails::default() });
        }
        self.refuse(&admission.request, refusal, cx);
    }
}
