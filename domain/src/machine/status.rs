//! The status in which a run leaves its ticket.

use crate::state::{Ending, GateFailure, Overtaken, PublishError, RunKind, RunView, Stop, TicketStatus};
use crate::{Gate, text};

/// `None` if the status stays as it is. `was_pushed` says that the run's last commit is on the ticket's branch.
pub(super) fn status_after(view: RunView, ending: &Ending, was_pushed: bool) -> Option<TicketStatus> {
    match view.run.kind {
        // The branch's state file knows better.
        _ if ending.overtaken() == Some(Overtaken::AlreadyPushed) => Some(TicketStatus::Unknown),
        RunKind::Ticket => Some(after_ticket_run(ending)),
        RunKind::Review { .. } => None,
        // A follow-up that did not reach its pull request has changed nothing there.
        _ if !was_pushed || ending.error == Some(PublishError::PullClosed) => None,
        RunKind::FixBuild { .. } | RunKind::ResolveConflict { .. } if ending.succeeded() => Some(TicketStatus::Done),
        RunKind::FixBuild { .. } | RunKind::ResolveConflict { .. } => Some(stopped(ending, None)),
        RunKind::FixComments { .. } if ending.stop.is_none() => view.status.before_comment_fix().cloned(),
        RunKind::FixComments { .. } => {
            let before = view.status.before_comment_fix().unwrap_or(view.status).clone().into();
            Some(stopped(ending, Some(before)))
        }
    }
}

fn after_ticket_run(ending: &Ending) -> TicketStatus {
    match (&ending.stop, &ending.error) {
        (None, None) => TicketStatus::Done,
        (Some(Stop::Clarify(questions)), _) => TicketStatus::Planning(questions.clone()),
        (Some(Stop::Approval), None | Some(PublishError::NoPull(_))) => TicketStatus::AwaitingApproval,
        _ if !ending.is_past_planning(&RunKind::Ticket) => TicketStatus::Planning(Vec::new()),
        _ => stopped(ending, None),
    }
}

fn stopped(ending: &Ending, before_comment_fix: Option<Box<TicketStatus>>) -> TicketStatus {
    let at_gate = |gate, stop| Some(GateFailure::new(gate, text::stop_reason(stop), ""));
    let failure = match &ending.stop {
        Some(Stop::Gate(failure)) => Some(failure.clone()),
        Some(stop @ Stop::OnlyManual) => at_gate(Gate::Validate, stop),
        Some(stop @ Stop::Uncommittable(_)) => at_gate(Gate::Implementation, stop),
        _ => None,
    };
    TicketStatus::Stopped { failure, before_comment_fix }
}
