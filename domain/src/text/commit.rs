//! Commit messages. They quote nobody, so they cannot close an issue.

use crate::machine::case::Case;
use crate::machine::errand::Errand;
use crate::machine::stop::Stop;
use crate::{Gate, Job, TicketKey};

/// Starts the message of each of CAF's commits, and so tells them from people's.
pub const SUBJECT: &str = "AI agent pipeline: ";

pub fn message(case: &Case, stop: Option<&Stop>) -> String {
    let suffix = match (stop, stop.and_then(Stop::gate)) {
        (None, _) if case.job == Job::Fix => " (review comments addressed)",
        (None, _) => match case.errand {
            None => "",
            Some(Errand::RedBuild(_)) => " (fix for a red build)",
            Some(Errand::Conflict(_)) => " (base branch merged in)",
        },
        (_, Some(Gate::Implementation)) => " (needs human review — implementation gate)",
        (_, Some(Gate::Validate)) => " (needs human review — qa gate)",
        (_, Some(Gate::Reviewer)) => " (needs human review — reviewer gate)",
        (Some(Stop::Clarify(_) | Stop::Spec(_)), _) => " (spec draft, needs clarification)",
        (Some(Stop::Approval), _) => " (spec awaiting approval)",
        (Some(Stop::Cancelled), _) => " (cancelled, work so far)",
        (Some(_), _) => " (stopped, work so far)",
    };
    format!("{SUBJECT}{}{suffix}", case.key())
}

pub fn approval(key: &TicketKey) -> String {
    format!("{SUBJECT}{key} (spec approved via /caf-approve-spec)")
}

pub fn merge(key: &TicketKey) -> String {
    format!("{SUBJECT}{key} (merge of commits pushed during the run)")
}
