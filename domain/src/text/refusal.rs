//! Why nothing happened, for the writer who asked.

use super::advice::{how_to_approve, reply, resume};
use super::markdown::inline;
use super::outcome::questions;
use super::reason::{MESSAGE, overtaken, unclear};
use crate::state::{Refusal, TicketData};
use crate::triage::{Command, Misplaced};
use crate::{Artifact, Brief, Project};

pub(crate) fn refusal(project: &Project, ticket: &TicketData, refusal: &Refusal) -> String {
    let (key, branch) = (&ticket.key, ticket.key.branch());
    let restart = format!("To start over, delete `{branch}` and make the ticket ready again.");
    let (approve, pull) = (how_to_approve(project, ticket), project.dialects.host.pull);
    match refusal {
        Refusal::AlreadyRunning => format!("{key} is running already, so this changes nothing. CAF will comment when it stops."),
        Refusal::Unreadable => format!(
            "CAF dropped a request for {key} that it could not read: the store is damaged, or a newer CAF saved it. In case the \
             request was a cancel, CAF stopped any run of this ticket. Repeat your request."
        ),
        Refusal::NobodyToSteer => format!(
            "No planner or implementer is at work on {key}, so CAF keeps your note for the next one. To start one now, {}.",
            resume(project, ticket)
        ),
        Refusal::NothingToCancel => format!("Nothing is running for {key}, so there is nothing to cancel."),
        Refusal::CancelledBeforeStart => format!("{key} was cancelled before any agent started."),
        Refusal::Overtaken(by) => format!("{key} was not started. {} If you still want a run, ask again.", overtaken(*by)),
        Refusal::SetAside => format!(
            "The work on {key} that CAF could not push is set aside. To start over, make the ticket ready. Until \
             then, `caf retry {key}` continues that work."
        ),
        Refusal::OtherTicket => {
            format!("Nothing was done: {key} is a ticket with the same number in another tracker. Ask there.")
        }
        Refusal::KeyTaken => format!(
            "Not started: another ticket has the key {key} too, and `{branch}` is its branch. Give each tracker a project with its \
             own `ticketPrefix`, or delete that branch once the other ticket is finished."
        ),
        Refusal::TicketTooLong => {
            format!("Not started: the ticket is longer than {} KiB. Shorten it and make it ready again.", Brief::MAX_BYTES >> 10)
        }
        Refusal::UnknownTicket => format!("Not started: CAF has never seen {key}, and it has no branch. Make the ticket ready."),
        Refusal::BranchGone => format!("Nothing was done: `{branch}` no longer exists. To start over, make the ticket ready again."),
        Refusal::PullClosed => format!("Nothing was done: this {pull} is closed. Reopen it and ask again."),
        Refusal::NothingToResume => format!(
            "There is nothing to resume: `{branch}` exists, and no run stopped on it. To ask for a change, {}. {restart}",
            reply(project, ticket, "what should change")
        ),
        Refusal::StateFileUnreadable(why) => format!(
            "Nothing was done: `{}` cannot be read ({}). Fix the file on the branch and ask again. {restart}",
            Artifact::State.path(key),
            inline(why, 300)
        ),
        Refusal::ResumesSpent(limit) => format!(
            "Not resumed: {key} has used its retries (`orchestration.maxOrchestrationRetries` is {limit}), so finish the work by hand. {restart}"
        ),
        Refusal::AwaitingApproval => format!("The spec of {key} is still waiting for approval. To continue, {approve}. To turn it down, {}.", reply(project, ticket, "what should change")),
        Refusal::NotAwaitingApproval => format!("Not approved: {key} is not waiting for its spec to be approved."),
        Refusal::BranchMovedSinceApproval => {
            format!("Not approved: `{branch}` got a new commit after your approval. Read what changed, then {approve}.")
        }
        Refusal::NoSpec(why) => format!("Not approved. {} Fix the spec on the branch, then {approve}.", unclear(why)),
        Refusal::SpecNeedsClarification => {
            format!("Not approved: the spec says `NEEDS_CLARIFICATION`. Clarify the spec on the branch and set `Status: DRAFT`, then {approve}.")
        }
        Refusal::OpenQuestions(open) => format!(
            "Not approved: these blocking questions have no answer.\n\n{}\n\nWrite each answer after its `Answer:` on the branch, then {approve}.",
            questions(open)
        ),
        Refusal::OnlySpecSoFar => {
            "Nothing was fixed: so far there is only a spec, which review fixes do not change. Edit the spec on the branch.".into()
        }
        Refusal::UnpushedWork => {
            format!("Nothing was fixed: CAF holds work on {key} that it could not push. First {}.", resume(project, ticket))
        }
        Refusal::FollowUpsSpent(limit) => format!(
            "This {pull} has reached today's limit of reviews and fixes (`followUp.maxRunsPerDay` is {limit}). CAF ignores \
             further requests, without a reply, until midnight UTC."
        ),
        Refusal::BuildFixesSpent(limit) => format!(
            "⏸️ **{key} needs a person.** The build is red again, and CAF has used all its fix attempts (`followUp.maxCiFixes` is \
             {limit}).\n\n**Next:** fix the build by hand on `{branch}`."
        ),
        Refusal::NoAutoFix => "There is nothing to do.".into(),
        Refusal::CannotStart(why) => {
            format!("❌ **{key} could not start.** {}\n\nNo agent ran. **Next:** fix the cause and ask again.", inline(why, MESSAGE))
        }
    }
}

pub(crate) fn misplaced(command: Command, why: Misplaced, pull: &str) -> String {
    let reason = match why {
        Misplaced::NoWords => "write what the agents should know after the command, in the same comment.".into(),
        Misplaced::OnIssue => format!("this is the ticket. Post the command on its {pull}."),
        Misplaced::OtherBranch => format!("CAF acts only on {pull}s from its own `ai-agent/<KEY>` branches."),
        Misplaced::Fork => format!("this {pull} comes from a fork."),
        Misplaced::OtherProject(key) => format!("{key} belongs to no project of this repository."),
    };
    format!("CAF did not act on `{}`: {reason}", command.word())
}

pub(crate) const CONFIDENTIAL: &str = "CAF does not work on a confidential issue, since its branch and merge request \
    would show it to everybody who can read the project. To have it done, write an issue that all may read.";
