//! Between a request and its run: the look at the repository and the pull request that `admit` decides from.

use serde::{Deserialize, Serialize};

use super::admit::{Admitted, Findings, admit};
use super::context::Ids;
use super::inbox::asked_in;
use super::pacing::Pacing;
use super::record::Standing;
use super::refusal::Refusal;
use super::run::Run;
use super::ticket::Activity;
use super::{Context, Next, Outcome, Step, Ticket};
use crate::{Brief, EventKind, Failure, Job, PullRequest, Request, RunResult, Survey, Thread, Timestamp};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Admission {
    pub request: Request,
    survey: Option<Survey>,
    pacing: Pacing,
    /// The history shows a run already, so that a new ticket which cannot start is seen.
    listed: bool,
}

impl Admission {
    pub fn next(&self, now: Timestamp) -> Next {
        let step = match (&self.survey, self.request.pull()) {
            (None, _) => Step::Survey,
            (Some(_), Some(number)) => Step::ReadPull { number },
            (Some(_), None) => Step::FindPull,
        };
        self.pacing.waits_until(now).map_or_else(|| Next::Do(step.into()), Next::SleepUntil)
    }
}

impl Ticket {
    /// Takes up a request, unless it can be refused with no look outside.
    pub(super) fn consider(&mut self, request: Request, cx: &mut Context) {
        if request.brief().is_some_and(|brief| brief.title.len() + brief.description.len() > Brief::MAX_BYTES) {
            return self.refuse(&request, Refusal::TicketTooLong, cx);
        }
        let limit = cx.policy().follow_ups_per_day;
        match request.is_follow_up().then(|| self.inbox.count_follow_up(cx.now).saturating_sub(limit)) {
            None | Some(0) => {
                let admission = Admission { request, survey: None, pacing: Pacing::default(), listed: false };
                self.activity = Activity::Admitting(admission.into());
            }
            Some(1) => self.refuse(&request, Refusal::FollowUpsSpent(limit), cx),
            // A notice for each would keep a loop with another bot going.
            Some(_) => {}
        }
    }

    pub(super) fn apply_to_admission(&mut self, mut admission: Box<Admission>, outcome: Outcome, cx: &mut Context) {
        match (outcome, admission.survey.take()) {
            (Outcome::Surveyed(survey), _) if survey.branch.is_none() => {
                return self.decide(&admission, *survey, None, cx);
            }
            (Outcome::Surveyed(survey), _) => (admission.survey, admission.pacing) = (Some(*survey), Pacing::default()),
            (Outcome::Pull(pull), Some(survey)) => return self.decide(&admission, survey, pull, cx),
            (Outcome::Interrupted, _) => {}
            (outcome, _) => {
                let failure = match outcome {
                    Outcome::Failed(failure) => failure,
                    _ => Failure::crashed(super::stages::MISMATCH),
                };
                self.list_new_ticket(&mut admission, cx);
                if !admission.pacing.park_after(&failure, cx) {
                    return self.turn_away(&admission, Refusal::CannotStart(failure.message), RunResult::Failed, cx);
                }
            }
        }
        self.activity = Activity::Admitting(admission);
    }

    pub(super) fn call_off_admission(&mut self, from: Option<Thread>, cx: &mut Context) {
        if let Activity::Admitting(mut admission) = std::mem::take(&mut self.activity) {
            self.list_new_ticket(&mut admission, cx);
            admission.request = Request::Cancel { from: from.or_else(|| asked_in(&admission.request, cx.project)) };
            self.turn_away(&admission, Refusal::CancelledBeforeStart, RunResult::Cancelled, cx);
        }
    }

    fn decide(&mut self, admission: &Admission, survey: Survey, pull: Option<PullRequest>, cx: &mut Context) {
        let findings = Findings { record: &self.record, kept: self.kept.as_deref(), survey, pull };
        match admit(&admission.request, findings, self.ids.next(), cx) {
            Ok(Admitted { case, start, replaces_kept }) => {
                let dropped = self.kept.take_if(|_| replaces_kept).map(|kept| kept.case.id);
                self.litter.extend(dropped.filter(|run| *run != case.id));
                let ids = Ids::new(self.ids.next().to_string());
                self.activity = Activity::Running(Run::start(case, start, ids, cx).into());
            }
            Err(refusal) => self.turn_away(admission, refusal, RunResult::NeedsPerson, cx),
        }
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
            });
        }
    }

    fn turn_away(&mut self, admission: &Admission, refusal: Refusal, result: RunResult, cx: &mut Context) {
        if admission.listed {
            let reason = crate::text::refusal(&self.record, &refusal);
            cx.emit(EventKind::RunEnded { result, reason, gate: None, pull_url: None });
        }
        self.refuse(&admission.request, refusal, cx);
    }
}
