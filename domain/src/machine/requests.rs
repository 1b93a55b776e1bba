//! What a request does when it arrives: it is refused, waits its turn, or cancels what is under way.

use std::time::Duration;

use super::activity::Activity;
use super::context::Context;
use super::ticket_state::TicketState;
use crate::state::{Refusal, RunKind};
use crate::text::markdown::cut;
use crate::{EventKind, InboxEntry, Issue, Request, Thread, Timestamp, text};

pub(super) fn receive(entry: InboxEntry, activity: &mut Activity, state: &mut TicketState, cx: &mut Context) {
    let InboxEntry { request, asked_at, source_id } = entry;
    // The ticket has no comment that shows who made it go on, or with what.
    if source_id.starts_with(InboxEntry::ACT)
        && !state.data.is_from_terminal(cx.project)
        && let Some(said) = text::act(&request)
    {
        state.outbox.comment(state.data.issue_thread().or_else(|| state.data.pull_thread(cx.project)), said);
    }
    // A busy ticket reads its inbox late, and a cancel from a shell has our own time.
    if let (Activity::Idle, Some(at)) = (&activity, asked_at)
        && !matches!(request, Request::Cancel { .. })
    {
        state.inbox.compare_clocks(at, cx.now);
    }
    let cancels = is_cancel(&request, activity, state);
    let is_noted = has_note(&request, activity, state);
    if let Some(note) = request.note().filter(|_| is_noted) {
        state.data.conversation.add_note(note);
        cx.emit(EventKind::NoteGiven { text: cut(&note.text, 2000).into() });
    }
    match request {
        Request::Steer(_) | Request::Resume(_) if is_for_another_issue(&request, activity, state) => {
            state.refuse(&request, Refusal::OtherTicket, cx);
        }
        Request::Steer(_) if will_write(activity, state) => {}
        Request::Steer(_) => state.refuse(&request, Refusal::NobodyToSteer, cx),
        Request::Resume(_) if is_noted && is_on_ticket(activity) && !is_publishing(activity) => {}
        Request::Cancel { from: Some(Thread::Pull(_)) } if !cancels => state.refuse(&request, Refusal::PullClosed, cx),
        Request::Cancel { .. } if !cancels => state.refuse(&request, Refusal::OtherTicket, cx),
        Request::Cancel { from } => {
            state.inbox.note_cancel(asked_at.unwrap_or_default());
            cancel(from, activity, state, cx);
        }
        Request::Closed { issue, at } => ticket_closed(&issue, at, activity, state, cx),
        Request::PullClosed { number, merged } => {
            if cancels {
                cancel(None, activity, state, cx);
            }
            if state.data.pull_number() == Some(number) {
                cx.emit(EventKind::PullClosed { merged });
            }
        }
        Request::TooLate { .. } => state.refuse(&request, Refusal::PullClosed, cx),
        Request::Unreadable => unreadable(activity, state, cx),
        Request::Unblocked => {
            if let Activity::Admitting(admission) = activity {
                admission.skip_wait();
            }
        }
        Request::Ready { .. } => {
            let is_another_issue = is_for_another_issue(&request, activity, state);
            let is_repeat = asked_at.is_some_and(|at| state.inbox.ignores_ready_at(at)) && !is_another_issue;
            state.inbox.ignore_ready_until(asked_at.unwrap_or_default());
            match (is_on_ticket(activity), is_another_issue) {
                (true, true) => state.refuse(&request, Refusal::KeyTaken, cx),
                (false, _) if !is_repeat => defer(request, asked_at, state, cx),
                _ => {}
            }
        }
        // One that comes while the run is publishing answers the pull request that it has just opened.
        Request::Retry { .. } | Request::Resume(_) | Request::Approve { .. }
            if is_on_ticket(activity) && !is_publishing(activity) =>
        {
            state.refuse(&request, Refusal::AlreadyRunning, cx);
        }
        request => defer(request, asked_at, state, cx),
    }
}

/// Whether the request cancels what is under way.
pub(super) fn is_cancel(request: &Request, activity: &Activity, state: &TicketState) -> bool {
    match request {
        Request::Cancel { .. } if is_for_another_issue(request, activity, state) => false,
        Request::Cancel { from: Some(Thread::Pull(from)) } => {
            from.number > state.data.newest_pull || state.data.pull_number() == Some(from.number)
        }
        Request::Cancel { .. } | Request::Unreadable => true,
        Request::Closed { issue: closed, .. } => issue(activity, state) == Some(closed),
        Request::PullClosed { number, .. } => {
            let asked_on = match activity {
                Activity::Running { data, .. } => data.kind.pull(),
                Activity::Admitting(admission) if admission.request.is_for_pipeline() => admission.request.pull(),
                _ => return false,
            };
            asked_on.or(state.data.pull_number()) == Some(*number)
        }
        _ => false,
    }
}

/// Whether the request tells this ticket's agents something.
pub(super) fn has_note(request: &Request, activity: &Activity, state: &TicketState) -> bool {
    request.note().is_some_and(|note| !note.text.is_empty()) && !is_for_another_issue(request, activity, state)
}

/// Another tracker's issue can have the same key.
fn is_for_another_issue(request: &Request, activity: &Activity, state: &TicketState) -> bool {
    request.issue().zip(issue(activity, state)).is_some_and(|(asked_on, own)| asked_on != own)
}

/// Whether a run that can act on a note is under way, or asked for.
fn will_write(activity: &Activity, state: &TicketState) -> bool {
    let writes = |request: &Request| request.is_for_pipeline() || matches!(request, Request::Fix { .. });
    state.inbox.deferred().any(writes)
        || match activity {
            Activity::Running { data, .. } => !data.kind.is_review(),
            Activity::Admitting(admission) => writes(&admission.request),
            Activity::Idle => false,
        }
}

fn defer(request: Request, asked_at: Option<Timestamp>, state: &mut TicketState, cx: &mut Context) {
    if asked_at.is_some_and(|at| state.inbox.was_cancelled_after(at)) {
        state.refuse(&request, Refusal::CancelledBeforeStart, cx);
    } else {
        state.inbox.defer(request, cx.now);
    }
}

/// Drops the requests that wait, and stops what is under way. `from` is where the cancel was asked.
fn cancel(from: Option<Thread>, activity: &mut Activity, state: &mut TicketState, cx: &mut Context) {
    let had_waiting = state.inbox.clear();
    match activity {
        Activity::Running { run, data } => {
            run.is_cancelled = true;
            data.thread = from.or(data.thread.take());
        }
        Activity::Admitting(admission) => {
            admission.cancel(from, state, cx);
            *activity = Activity::Idle;
        }
        Activity::Idle if had_waiting => state.refuse_in(from, Refusal::CancelledBeforeStart, cx),
        Activity::Idle => match &mut state.resume.suspended {
            // With no branch to delete, this is the way to give the work up.
            Some(suspended) if suspended.data.remote.is_none() => {
                suspended.is_set_aside = true;
                state.refuse_in(from.or_else(|| state.data.issue_thread()), Refusal::SetAside, cx);
            }
            _ => state.refuse_in(from, Refusal::NothingToCancel, cx),
        },
    }
}

fn ticket_closed(closed: &Issue, at: Timestamp, activity: &mut Activity, state: &mut TicketState, cx: &mut Context) {
    let own = issue(activity, state).cloned();
    if own.as_ref().is_some_and(|own| own != closed) {
        return;
    }
    // A closing needs no permission lookup, so it can overtake the requests that came before it.
    state.inbox.note_cancel(at);
    state.inbox.ignore_ready_until(at.earlier_by(Duration::from_millis(1)));
    if own.is_some() {
        state.data.is_closed = true;
        cx.emit(EventKind::TicketClosed);
        cancel(None, activity, state, cx);
    }
}

/// Treats a request that cannot be decoded as a cancel. A run can be resumed, but what it spends cannot be got back.
fn unreadable(activity: &mut Activity, state: &mut TicketState, cx: &mut Context) {
    let thread = state.data.pull_thread(cx.project).or_else(|| issue(activity, state).cloned().map(Thread::Issue));
    state.refuse_in(thread, Refusal::Unreadable, cx);
    if *activity != Activity::Idle || state.inbox.due_at().is_some() {
        cancel(None, activity, state, cx);
    }
}

/// Whether the ticket itself is being worked on, and not a follow-up.
fn is_on_ticket(activity: &Activity) -> bool {
    match activity {
        Activity::Running { data, .. } => data.kind == RunKind::Ticket,
        Activity::Admitting(admission) => admission.request.is_for_pipeline(),
        Activity::Idle => false,
    }
}

fn is_publishing(activity: &Activity) -> bool {
    matches!(activity, Activity::Running { run, .. } if run.is_publishing())
}

/// The issue that the ticket is being worked for, or is about to be.
fn issue<'a>(activity: &'a Activity, state: &'a TicketState) -> Option<&'a Issue> {
    let admitting = match activity {
        Activity::Running { .. } => return state.data.issue.as_ref(),
        Activity::Admitting(admission) => Some(&admission.request),
        Activity::Idle => None,
    };
    let brief = admitting.into_iter().chain(state.inbox.deferred()).find_map(Request::brief);
    brief.map(|brief| &brief.issue).or(state.data.issue.as_ref())
}
