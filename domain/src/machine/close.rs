//! The end of a run, once it is published: what the ticket remembers, and who is told what.

use super::context::Context;
use super::history;
use super::publish::FinishedRun;
use super::resume::{SuspendedRun, start_of_retry};
use super::run::Start;
use super::status::status_after;
use super::step::TicketUpdate;
use super::ticket_state::TicketState;
use crate::state::{Ending, Fixes, PublishError, RunData, RunKind, Stop};
use crate::{Job, PullThread, Request, Thread, TicketPhase, text};

pub(super) fn close(state: &mut TicketState, mut run: RunData, finished: &FinishedRun, cx: &mut Context) {
    let ending = &finished.ending;
    let status = status_after(state.view(&run, cx.project), ending, finished.was_pushed);
    let has_new_status = status.as_ref().is_some_and(|status| *status != state.resume.status);
    if let Some(status) = status {
        state.resume.status = status;
    }
    let retry = start_of_retry(finished, &mut state.for_run(&mut run, cx).1);

    state.data.run_time += cx.now.since(run.started_at);
    comment(state, &run, ending, cx);
    update_tracker(state, &run, ending, has_new_status);
    let view = state.view(&run, cx.project);
    cx.emit(history::run_ended(view, ending));
    state.outbox.end_progress(text::last_progress(view, ending.result(), cx.now));

    if run.kind == RunKind::Ticket {
        end_ticket_run(state, ending, cx);
    }
    if ending.succeeded() && run.kind.job() == Job::Pipeline {
        state.data.auto_fixes.conflicted.clear();
    }
    // The note came too late for this run.
    if ending.succeeded() && !run.kind.is_review() && state.data.conversation.has_unheeded_notes() {
        state.inbox.defer(Request::Retry { pull: None }, cx.now);
    }
    suspend_or_discard(state, run, retry, finished);
}

fn comment(state: &mut TicketState, run: &RunData, ending: &Ending, cx: &Context) {
    match &run.kind {
        // The review itself is its comment.
        RunKind::Review { .. } if ending.succeeded() => {}
        RunKind::FixComments { pull, fixes } if ending.succeeded() => answer_comments(state, run, *pull, fixes, cx),
        _ => {
            let thread = match ending.stop {
                // The ticket's author may not be watching the pull request.
                Some(Stop::Clarify(_)) => state.data.issue_thread().or(run.thread.clone()),
                _ => run.thread.clone(),
            };
            state.outbox.comment(thread, text::outcome(state.view(run, cx.project), ending));
        }
    }
}

fn answer_comments(state: &mut TicketState, run: &RunData, number: u64, fixes: &Fixes, cx: &Context) {
    for (item, answer) in fixes.answers() {
        if item.position.is_some() {
            let thread = PullThread { repo: cx.project.repo.clone(), number, root: Some(item.id.clone()) };
            state.outbox.comment(Some(Thread::Pull(thread)), text::fix_reply(&answer, &run.snapshot.work.parent));
        }
        if answer.is_settled() {
            state.data.answered.extend(item.comments.iter().map(|comment| comment.id.clone()));
        }
    }
    if let Some(summary) = text::fix_summary(state.view(run, cx.project), fixes) {
        state.outbox.comment(run.thread.clone(), summary);
    }
}

/// A follow-up moves the ticket only when it has stopped it, or has cleared such a stop.
fn update_tracker(state: &mut TicketState, run: &RunData, ending: &Ending, has_new_status: bool) {
    if ending.overtaken().is_some() {
        return;
    }
    let ticket = &state.data;
    if let (RunKind::Ticket, Some(pull)) = (&run.kind, &ticket.pull) {
        state.outbox.update_tracker(ticket, TicketUpdate::Pull { url: pull.url.clone(), title: pull.title.clone() });
    }
    if run.kind == RunKind::Ticket || has_new_status {
        let phase = if ending.succeeded() { TicketPhase::InReview } else { TicketPhase::NeedsPerson };
        state.outbox.update_tracker(ticket, TicketUpdate::Phase(phase));
    }
}

fn end_ticket_run(state: &mut TicketState, ending: &Ending, cx: &Context) {
    state.inbox.note_run_end(cx.now);
    if ending.succeeded() {
        state.data.resumes = 0;
        // The base branch may have moved while there was no pull request to ask about.
        if cx.policy().resolve_conflicts {
            state.inbox.defer(Request::ResolveConflict, cx.now);
        }
    }
}

/// A ticket has at most one suspended run, so this one replaces an earlier one unless that has more to lose.
fn suspend_or_discard(state: &mut TicketState, data: RunData, retry: Option<Start>, finished: &FinishedRun) {
    let ending = &finished.ending;
    let is_unpushed = ending.left_work_unpushed();
    // After a push, an earlier run no longer fits the branch. One that never pushed has nothing to lose.
    let has_more_to_lose =
        |earlier: &SuspendedRun| earlier.is_unpushed || (earlier.data.has_pushed && !finished.was_pushed);
    match retry {
        Some(start) if is_unpushed || !state.resume.suspended.as_deref().is_some_and(has_more_to_lose) => {
            let is_set_aside = matches!(ending.error, Some(PublishError::Rewritten(_) | PublishError::Overtaken(_)));
            let suspended = SuspendedRun { data, start, is_unpushed, is_set_aside };
            let replaced = state.resume.suspended.replace(suspended.into());
            state.checkouts_to_delete.extend(replaced.map(|earlier| earlier.data.id));
        }
        // What could not be committed is only in the checkout.
        _ if matches!(ending.stop, Some(Stop::Uncommittable(_))) => {}
        _ => state.checkouts_to_delete.push(data.id),
    }
}
