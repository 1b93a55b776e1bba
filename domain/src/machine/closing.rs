//! The end of a run: what the ticket remembers, and who is told what.

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::run::{Run, Start};
use super::stages::Stage;
use super::stop::Stop;
use super::{Context, Ticket, TicketUpdate};
use crate::{CommitId, EventKind, Job, PullThread, RemoteState, Request, RunResult, Thread, TicketPhase, Usd, text};

/// How a run ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ending {
    /// `None`: every gate passed.
    pub stop: Option<Stop>,
    pub trouble: Option<Trouble>,
    /// Why the pull request could not be switched to or from Draft.
    pub draft_refusal: Option<String>,
}

/// What kept the work from reaching its pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Trouble {
    NotPushed(String),
    /// These files hold one of CAF's credentials.
    Credential(Vec<String>),
    /// The server takes no change of this size, and said so in these words.
    TooLarge(String),
    /// A person's commits conflict with ours, which went to `branch`.
    Conflict {
        branch: String,
        paths: Vec<String>,
    },
    NoPull(String),
    /// A follow-up's pull request was merged or closed before it got the work.
    PullClosed,
}

impl Ending {
    pub fn result(&self) -> RunResult {
        match (&self.stop, &self.trouble) {
            (_, Some(Trouble::NotPushed(_))) | (None, Some(Trouble::NoPull(_))) => RunResult::Failed,
            (
                _,
                Some(Trouble::Credential(_) | Trouble::TooLarge(_) | Trouble::Conflict { .. } | Trouble::PullClosed),
            ) => RunResult::NeedsPerson,
            (Some(stop), _) => stop.result(),
            (None, None) => RunResult::Succeeded,
        }
    }

    pub fn left_work_unpushed(&self) -> bool {
        matches!(self.trouble, Some(Trouble::NotPushed(_) | Trouble::Credential(_) | Trouble::TooLarge(_)))
    }
}

/// A run that a resume goes on with, so that none of its finished stages is paid for again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Kept {
    pub case: Case,
    pub start: Start,
    pub unpushed: bool,
    /// A ready trigger starts over. A retry still goes on, so a cancel that came late loses nothing.
    pub set_aside: bool,
}

impl Kept {
    /// Deleting the branch gives the run up. So do new commits on it, unless the run has work that is nowhere else.
    pub fn still_fits(&self, request: &Request, remote_state: &RemoteState) -> bool {
        let (was, is) =
            (self.case.remote.as_ref().map(|(tip, _)| tip), remote_state.branch.as_ref().map(|tip| &tip.work.head));
        let starts_over = self.set_aside && request.brief().is_some();
        !starts_over && (was == is || (self.unpushed && is.is_some()))
    }

    /// The kept case, with the ticket's latest facts from `now` and a fresh budget and retries.
    pub fn go_on(&self, now: Case) -> Case {
        let Case { mut record, thread, started_at, .. } = now;
        record.spent = Usd::ZERO;
        // A person may have changed the checks, or the machine.
        let base_checks = None;
        Case { record, thread, started_at, base_checks, validation_retries: 0, review_retries: 0, ..self.case.clone() }
    }

    pub fn checkpoints(&self) -> Vec<&CommitId> {
        match &self.start {
            Start::Continue(stage) => stage.checkpoints(&self.case).collect(),
            Start::Enter(_) => vec![&self.case.snapshot.work.head],
        }
    }
}

impl Ticket {
    pub(super) fn close(&mut self, run: Run, cx: &mut Context) {
        let Run { mut case, stage: Stage::Publish(publish), .. } = run else {
            unreachable!("every stage but Publish has a route for each of its exits");
        };
        case.record.standing = publish.standing(&case);
        let (ending, sequel) = publish.conclude(&mut case);
        self.tell(&mut case, &ending, cx);
        if case.carries_ticket() {
            self.inbox.note_pipeline_end(cx.now);
            if ending.result() == RunResult::Succeeded {
                case.record.resumes = 0;
                // A move of the base branch during the run found no pull request to ask about.
                if cx.policy().resolve_conflicts {
                    self.receive(Request::Rejoin, cx);
                }
            }
        }
        match (case.job, &case.displaced) {
            (Job::Pipeline, _) => {
                case.record.displaced = None;
                case.record.errands.conflicted.retain(|_| ending.result() != RunResult::Succeeded);
            }
            (Job::Fix, Some(found)) => {
                case.record.displaced = (found.standing != case.record.standing).then(|| found.clone())
            }
            (Job::Fix | Job::Review, _) => {}
        }
        self.record = case.record.clone();
        let unpushed = ending.left_work_unpushed();
        match sequel.filter(|_| unpushed || self.kept.is_none()) {
            Some(start) => self.litter.extend(
                self.kept.replace(Kept { case, start, unpushed, set_aside: false }.into()).map(|old| old.case.id),
            ),
            // What could not be committed is only in the checkout.
            None if matches!(ending.stop, Some(Stop::Unfaithful(_))) => {}
            None => self.litter.push(case.id),
        }
    }

    fn tell(&mut self, case: &mut Case, ending: &Ending, cx: &mut Context) {
        let result = ending.result();
        match case.job {
            Job::Review if result == RunResult::Succeeded => {}
            Job::Fix if result == RunResult::Succeeded => self.answer_review_comments(case, cx),
            _ => {
                let asks_author = matches!(ending.stop, Some(Stop::Clarify(_)));
                let thread = case.record.issue_thread().filter(|_| asks_author).or(case.thread.clone());
                self.outbox.say(thread, text::outcome(case, ending, cx.project));
            }
        }
        self.update_ticket(case, result);
        self.outbox.end_progress(text::last_progress(case, result, cx.now));
        cx.emit(EventKind::RunEnded {
            result,
            reason: text::headline(case, ending),
            gate: ending.stop.as_ref().and_then(Stop::gate),
            pull_url: case.record.pull.as_ref().map(|pull| pull.url.clone()),
            upshot: case.upshot(ending, cx.project),
        });
    }

    /// A follow-up moves the ticket only when it has put the pull request back to Draft.
    fn update_ticket(&mut self, case: &Case, result: RunResult) {
        let (record, succeeded) = (&case.record, result == RunResult::Succeeded);
        if let Some(pull) = record.pull.as_ref().filter(|_| case.carries_ticket()) {
            self.outbox
                .tell_tracker(record, TicketUpdate::Pull { url: pull.url.clone(), title: text::pull_title(record) });
        }
        if case.carries_ticket() || record.standing != self.record.standing {
            self.outbox.show_phase(record, if succeeded { TicketPhase::InReview } else { TicketPhase::NeedsPerson });
        }
    }

    fn answer_review_comments(&mut self, case: &mut Case, cx: &Context) {
        for (item, answer) in case.fixes.answers() {
            if let (Some(_), Some(pull)) = (&item.place, &case.record.pull) {
                let thread =
                    PullThread { repo: cx.project.repo.clone(), number: pull.number, root: Some(item.id.clone()) };
                self.outbox.say(Some(Thread::Pull(thread)), text::fix_reply(&answer, &case.snapshot.work.parent));
            }
            if answer.is_settled() {
                case.record.answered.extend(item.comments.iter().map(|comment| comment.id.clone()));
            }
        }
        if let Some(summary) = text::fix_summary(case, cx.project) {
            self.outbox.say(case.thread.clone(), summary);
        }
    }
}
