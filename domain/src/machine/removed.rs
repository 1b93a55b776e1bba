//! A ticket whose project is not in the worker's config. It can only wait, or be cancelled.

use std::mem;
use std::time::Duration;

use super::activity::Activity;
use super::requests;
use super::resume::SuspendedRun;
use super::ticket_state::TicketState;
use crate::{EventKind, InboxEntry, RunDetails, RunResult, Timestamp, text};

/// How long it waits for another worker, or for a config that has the project.
const WAIT: Duration = Duration::from_mins(1);

/// Gives the event for the history, and when the ticket is due again.
pub(super) fn receive(
    inbox: Vec<InboxEntry>,
    activity: &mut Activity,
    state: &mut TicketState,
    now: Timestamp,
) -> (Option<EventKind>, Option<Timestamp>) {
    let (mut event, reason) = (None, text::project_removed(&state.data.key));
    for InboxEntry { request, .. } in inbox {
        if let Some(note) = request.note().filter(|_| requests::has_note(&request, activity, state)) {
            state.data.conversation.add_note(note);
        }
        if requests::is_cancel(&request, activity, state) {
            event = cancel(activity, state, &reason).or(event);
        } else if request.is_for_pipeline() || request.is_review_or_fix() {
            state.inbox.defer(request, now);
        }
    }
    let has_work = *activity != Activity::Idle || state.inbox.due_at().is_some();
    let has_comments = event.is_none() && state.outbox.next(now).time(now).is_some();
    let is_known = mem::replace(&mut state.lacks_project, has_work);
    let parked = (has_work && !is_known).then(|| EventKind::Parked { reason, until: now + WAIT, alert: true });
    (event.or(parked), (has_work || has_comments).then_some(now + WAIT))
}

/// Nothing can be pushed, so a run's work is kept for a retry.
fn cancel(activity: &mut Activity, state: &mut TicketState, reason: &str) -> Option<EventKind> {
    state.inbox.clear();
    let has_unpushed_work = state.resume.suspended.as_ref().is_some_and(|earlier| earlier.is_unpushed);
    match mem::replace(activity, Activity::Idle) {
        Activity::Idle => return None,
        Activity::Running { run, data } if data.has_work() && !data.kind.is_review() && !has_unpushed_work => {
            let suspended =
                SuspendedRun { data: *data, start: run.into_start(), is_unpushed: true, is_set_aside: false };
            state.resume.suspended = Some(suspended.into());
        }
        Activity::Running { .. } | Activity::Admitting(_) => {}
    }
    let reason = format!("The run was cancelled, and nothing was pushed. {reason}");
    let (result, details) = (RunResult::Cancelled, RunDetails::default());
    Some(EventKind::RunEnded { result, reason, gate: None, pull_url: None, details })
}
