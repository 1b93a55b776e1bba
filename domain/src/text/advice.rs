//! The one thing for a person to do next.

use super::sandbox::how_to_raise;
use crate::state::{Ending, Overtaken, PublishError, RunView, Stop, TicketData};
use crate::{Project, Start};

const REVIEW_AGAIN: &str = "Comment `/caf-review` to try again.";

/// Where the advice is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    Comment,
    /// The pull request's own description, which is written before the pull request exists.
    Description,
    /// The dashboard and the terminal.
    History,
}

/// `None` after a success.
pub(crate) fn what_next(view: RunView, ending: &Ending, reader: Reader) -> Option<String> {
    match (&ending.error, &ending.stop) {
        (Some(error), stop) => Some(after_publish_error(view, error, stop.as_ref())),
        (None, stop) => stop.as_ref().map(|stop| after_stop(view, stop, reader)),
    }
}

/// How a person resumes this ticket. The command works on the ticket and on its pull request.
pub(super) fn resume(project: &Project, ticket: &TicketData) -> String {
    match ticket.issue.is_some() || ticket.pull.is_some() {
        _ if ticket.is_from_terminal(project) => format!("run `caf run --resume {}`", ticket.key),
        true => "comment `/caf-retry-pipeline`".into(),
        false => format!("run `caf retry {}`", ticket.key),
    }
}

/// How a person resumes this ticket and tells the agents `what`.
pub(super) fn reply(project: &Project, ticket: &TicketData, what: &str) -> String {
    if ticket.is_from_terminal(project) {
        format!("run `caf run --resume {} --answer \"…\"` with {what}", ticket.key)
    } else {
        format!("comment `/caf-retry-pipeline` followed by {what}")
    }
}

/// A ready trigger gives up work that a retry would continue.
fn start_over(project: &Project, ticket: &TicketData) -> String {
    match &ticket.issue {
        Some(_) if ticket.tracker(project).start == Start::Label => {
            "remove the ready label from the issue and add it again".into()
        }
        Some(_) => "move the ticket out of the ready state and back into it".into(),
        None => format!("run `caf retry {}`", ticket.key),
    }
}

pub(super) fn how_to_approve(project: &Project, ticket: &TicketData) -> String {
    if ticket.is_from_terminal(project) {
        format!("run `caf run --resume {} --approve`", ticket.key)
    } else {
        format!("comment `/caf-approve-spec` on the {}", project.dialects.host.pull)
    }
}

pub(super) fn after_stop(view: RunView, stop: &Stop, reader: Reader) -> String {
    let RunView { project, ticket, run, .. } = view;
    let (resume, pull) = (resume(project, ticket), project.dialects.host.pull);
    match stop {
        Stop::Clarify(_) => {
            let place = match reader {
                Reader::History if ticket.is_from_terminal(project) => "",
                Reader::History if ticket.issue.is_some() => " on the ticket",
                Reader::History => &format!(" on the {pull}"),
                Reader::Comment | Reader::Description => "",
            };
            format!("To answer{place}, {}.", reply(project, ticket, "your answers"))
        }
        Stop::Approval => format!(
            "Read the spec. To approve it, {}. To have it changed, edit it on the branch, or {}.",
            how_to_approve(project, ticket),
            reply(project, ticket, "what should change")
        ),
        Stop::Spec(_) => format!("To tell the planner how to continue, {}.", reply(project, ticket, "your advice")),
        Stop::OnlyManual => format!("Check the criteria by hand, then mark the {pull} ready for review."),
        Stop::Gate(_) if run.kind.is_follow_up() && !run.has_pushed && reader != Reader::Description => {
            format!("Make the change by hand. Or, to have the agents try again, {resume}.")
        }
        Stop::Gate(_) | Stop::Uncommittable(_) if ticket.resumes >= project.policy.resumes => {
            "Finish the work by hand: the ticket has no resumes left (`orchestration.maxOrchestrationRetries`).".into()
        }
        Stop::Gate(_) => {
            let reply = reply(project, ticket, "any answer or advice");
            format!("To send the work back to the agents, {reply}. They will see commits that you push before then.")
        }
        Stop::Uncommittable(_) => format!("Make that part of the change by hand on the branch, then {resume}."),
        Stop::Budget => format!("To continue with a fresh budget of {}, {resume}.", project.policy.ticket_budget),
        Stop::NoReview(_) => REVIEW_AGAIN.into(),
        _ if !view.may_be_suspended() => REVIEW_AGAIN.into(),
        Stop::OverLimit(_, limit) => format!("If it needs that much, {}. To continue, {resume}.", how_to_raise(*limit)),
        Stop::WorkLost(_) if run.kind.fixes().is_some() => "Comment `/caf-fix-review` to try again.".into(),
        Stop::WorkLost(_) if run.kind.is_auto_fix() => "Make the change by hand.".into(),
        Stop::Cancelled | Stop::WorkLost(_) => format!("To continue, {resume}."),
        Stop::Setup(_) | Stop::Error(_) => format!("Fix the cause, then {resume}."),
    }
}

fn after_publish_error(
    RunView { project, ticket, run, .. }: RunView,
    error: &PublishError,
    stop: Option<&Stop>,
) -> String {
    let (resume, pull) = (resume(project, ticket), project.dialects.host.pull);
    match (error, stop) {
        (PublishError::Credential(_) | PublishError::TooLarge(_), _) => {
            format!("To have the agent remove it, {resume}.")
        }
        (PublishError::Overtaken(Overtaken::AlreadyPushed), _) => {
            "Nothing. The branch is as the later run left it.".into()
        }
        (PublishError::Overtaken(_), _) => {
            format!("Nothing, unless the change is still wanted. Then run `caf retry {}`.", ticket.key)
        }
        (PublishError::BranchGone, _) => {
            format!("If the change is still wanted, restore the branch, then run `caf retry {}`.", ticket.key)
        }
        (PublishError::Rewritten(_), _) if run.kind.is_follow_up() => {
            "If the change is still wanted, make it by hand.".into()
        }
        (PublishError::Rewritten(_), _) if ticket.is_from_terminal(project) => {
            "To start over, run `caf run` again.".into()
        }
        (PublishError::Rewritten(_), _) => {
            format!("To have the agents work from the repository as it is now, {}.", start_over(project, ticket))
        }
        (PublishError::PullClosed, _) => format!("If the change is still wanted, open a {pull} from CAF's branch."),
        (PublishError::Conflict { branch, .. }, _) if run.kind.is_follow_up() => {
            format!("If the change is still wanted, merge `{branch}` into `{}` by hand.", run.key.branch())
        }
        (PublishError::Conflict { branch, .. }, _) => {
            format!("Merge `{branch}` into `{}`, then {resume}.", run.key.branch())
        }
        (PublishError::NoPull(_), Some(Stop::Approval)) => {
            format!("Open a {pull} from CAF's branch by hand, then {}.", how_to_approve(project, ticket))
        }
        (PublishError::NoPull(_), Some(_)) => {
            format!("Look at the branch. To send the work back to the agents, {resume}.")
        }
        (PublishError::NotPushed(_) | PublishError::NoPull(_), _) => format!("Fix the cause, then {resume}."),
    }
}
