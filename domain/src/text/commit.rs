//! Commit messages. They quote nobody, so they cannot close an issue.

use crate::state::{RunData, RunKind, Stop};
use crate::{Gate, TicketKey};

/// Starts the message of each of CAF's commits, and so tells them from people's.
pub const SUBJECT: &str = "AI agent pipeline: ";

/// Whether CAF made the commit with this message for this ticket.
pub fn is_own(message: &str, key: &TicketKey) -> bool {
    message.strip_prefix(SUBJECT).and_then(|rest| rest.split_whitespace().next()) == Some(key.as_str())
}

pub fn message(run: &RunData, stop: Option<&Stop>) -> String {
    let suffix = match (stop, stop.and_then(Stop::gate)) {
        (None, _) => match run.kind {
            RunKind::Ticket | RunKind::Review { .. } => "",
            RunKind::FixBuild { .. } => " (fix for a red build)",
            RunKind::ResolveConflict { .. } => " (base branch merged in)",
            RunKind::FixComments { .. } => " (review comments addressed)",
        },
        (_, Some(Gate::Implementation)) => " (needs human review — implementation gate)",
        (_, Some(Gate::Validate)) => " (needs human review — qa gate)",
        (_, Some(Gate::Reviewer)) => " (needs human review — reviewer gate)",
        (Some(Stop::Clarify(_) | Stop::Spec(_)), _) => " (spec draft, needs clarification)",
        (Some(Stop::Approval), _) => " (spec awaiting approval)",
        (Some(Stop::Cancelled), _) => " (cancelled, work so far)",
        (Some(_), _) => " (stopped, work so far)",
    };
    format!("{SUBJECT}{}{suffix}", run.key)
}

pub fn approval(key: &TicketKey) -> String {
    format!("{SUBJECT}{key} (spec approved via /caf-approve-spec)")
}

pub fn merge(key: &TicketKey) -> String {
    format!("{SUBJECT}{key} (merge of commits pushed during the run)")
}
