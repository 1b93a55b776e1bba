//! Single sentences that say why something stopped or waits.

use super::markdown::{code_span, cut, inline, prose};
use super::setup_problem;
use crate::state::{Ending, Overtaken, PublishError, RunKind, RunView, Stop, Wait};
use crate::{Agent, AgentEnd, Artifact, Blocker, Gate, LeftOut, Listed, PauseCause, Project, Uncommittable};

/// How much of an outside program's or service's message is passed on.
pub(super) const MESSAGE: usize = 1500;

pub(crate) const NEEDS_CREDENTIALS: &str = "The change's packages cannot be installed without `hooks.setupEnv`, which \
    CAF gives only to the base branch's code. Check the change by hand, or add those packages to the base branch and \
    merge the base branch in.";

pub(crate) fn stop_reason(stop: &Stop) -> String {
    match stop {
        Stop::Clarify(_) => "The planner needs answers before it can continue.".into(),
        Stop::Approval => "The spec is waiting for approval.".into(),
        Stop::Spec(why) => format!("The agents cannot use the spec. {why}"),
        Stop::Gate(failure) => format!("The work did not pass the {} gate. {}", gate(failure.gate), failure.reason),
        Stop::OnlyManual => "Nothing failed, but every criterion is one that only a person can check.".into(),
        Stop::Uncommittable(left_out) => {
            format!("Part of the work cannot be committed as it is: {}.", some_of(left_out, left_out_change))
        }
        Stop::NoReview(why) => format!("No review was posted. {why}"),
        Stop::Budget => "The ticket's budget (`budget.perTicketUsd`) is spent.".into(),
        Stop::OverLimit(agent, limit) => {
            let freed = if limit.is_of_disk() {
                " CAF deleted the bulk of what it wrote; `caf logs` names the files."
            } else {
                ""
            };
            format!("`{agent}` was ended, because it {limit}.{freed}")
        }
        Stop::Cancelled => "The run was cancelled.".into(),
        Stop::Setup(problem) => setup_problem(problem),
        Stop::Error(why) => inline(why, MESSAGE),
        Stop::WorkLost(why) => format!("The saved work could not be restored: {}", inline(why, MESSAGE)),
    }
}

pub(super) fn publish_error(error: &PublishError, project: &Project) -> String {
    let pull = project.dialects.host.pull;
    match error {
        PublishError::NotPushed(why) => format!("The work could not be pushed: {}", inline(why, MESSAGE)),
        PublishError::TooLarge(said) => too_large(said),
        PublishError::Credential(paths) => credential_found(paths),
        PublishError::Conflict { paths, .. } => {
            format!(
                "Commits that were pushed during the run conflict with CAF's in {}.",
                some_of(paths, |path| path_span(path))
            )
        }
        PublishError::BranchGone => "Its branch was deleted during the run, so CAF pushed nothing.".into(),
        PublishError::Rewritten(paths) => {
            let conflict = match paths.is_empty() {
                true => String::new(),
                false => format!(" Without them it conflicts in {}.", some_of(paths, |path| path_span(path))),
            };
            format!("The work builds on commits that a force-push has removed, so CAF pushed nothing.{conflict}")
        }
        PublishError::PullClosed => format!("The {pull} was merged or closed before this change reached it."),
        PublishError::Overtaken(by) => overtaken(*by),
        PublishError::NoPull(why) => {
            format!("The {pull} could not be opened or updated: {}", inline(why, MESSAGE))
        }
    }
}

pub(super) fn overtaken(by: Overtaken) -> String {
    match by {
        Overtaken::TicketClosed => "The ticket was closed meanwhile.".into(),
        Overtaken::TicketConfidential => "The ticket was made confidential meanwhile, so CAF pushes nothing.".into(),
        Overtaken::PullClosed { number, merged } => {
            format!(
                "Pull request #{number} from its branch was {} meanwhile.",
                if merged { "merged" } else { "closed" }
            )
        }
        Overtaken::AlreadyPushed => {
            "CAF has already pushed later work for this ticket, and its store is older than that, as after a restore."
                .into()
        }
    }
}

/// How a run ended, for its history.
pub(crate) fn headline(view: RunView, ending: &Ending) -> String {
    let error = ending.error.iter().map(|error| publish_error(error, view.project));
    let reasons: Vec<_> = ending.stop.iter().map(stop_reason).chain(error).collect();
    if !reasons.is_empty() {
        return reasons.join(" ");
    }
    let headline = match &view.run.kind {
        RunKind::Ticket => "Every gate passed.",
        RunKind::ResolveConflict { .. } => {
            "The base branch is merged in, its conflicts are resolved, and every gate passed again."
        }
        RunKind::FixBuild { .. } if view.is_pushed() => "A fix for the red build passed every gate, and is pushed.",
        RunKind::FixBuild { .. } => {
            "The build is red, but the agents changed no code for it. Rerun the build, or investigate it yourself."
        }
        RunKind::Review { .. } => "The review is posted.",
        RunKind::FixComments { fixes, .. } if fixes.items.is_empty() => "No review comment was open.",
        RunKind::FixComments { .. } => "The review comments are answered.",
    };
    headline.into()
}

pub(crate) fn blocked_reason(blockers: &[Blocker]) -> String {
    format!("It is blocked by {}.", some_of(blockers, |blocker| path_span(&blocker.name)))
}

pub(crate) fn credential_found(paths: &[String]) -> String {
    format!("Nothing was pushed, because one of CAF's credentials is in {}.", some_of(paths, |path| path_span(path)))
}

pub(crate) fn too_large(said: &str) -> String {
    format!("Nothing was pushed, because the change contains a file that is too large: {}", inline(said, MESSAGE))
}

pub(crate) fn no_report(agent: Agent, why: &str) -> String {
    format!("`{agent}` left no usable report: {why}")
}

pub(crate) fn needs_human(agent: Agent) -> String {
    format!("`{agent}` reported `NEEDS_HUMAN`.")
}

pub(crate) fn unreadable(report: Artifact, why: &str) -> String {
    format!("`{report}` could not be read. {}", unclear(why))
}

/// A reader's words on a field.
pub(crate) fn unclear(why: &str) -> String {
    prose(why, 500)
}

pub(crate) fn validation_failed(agent: Agent, ids: &[String]) -> String {
    let which = if ids.is_empty() { String::new() } else { format!(" for {}", some_of(ids, |id| inline(id, 20))) };
    format!("`{agent}` reported `FAIL`{which}.")
}

pub(crate) fn wait_reason(wait: Wait) -> &'static str {
    match wait {
        Wait::Pause(PauseCause::UsageLimit) => "The model's usage limit is reached.",
        Wait::Pause(PauseCause::AccountRefused) => "The model's provider refuses CAF's credential or account.",
        Wait::DayBudget => "Today's budget (`budget.perDayUsd`) is spent.",
    }
}

pub(crate) fn agent_end(agent: Agent, end: &AgentEnd) -> String {
    let (what, said) = match end {
        AgentEnd::Succeeded => ("finished", None),
        AgentEnd::Interrupted => ("was interrupted", None),
        AgentEnd::TimedOut => ("ran out of time (`claude.agentTimeoutMs`)", None),
        AgentEnd::OutOfBudget => ("spent what was left of the budget", None),
        AgentEnd::OverLimit(limit) => return format!("{agent} {limit}."),
        AgentEnd::UsageLimit { .. } => ("reached the model's usage limit", None),
        AgentEnd::AccountRefused { message } => ("was refused by the model's provider", Some(message)),
        AgentEnd::ModelNotFound { message } => ("asked for a model that was not found (404)", Some(message)),
        AgentEnd::ApiOutage { message } => ("could not reach the model", Some(message)),
        AgentEnd::Crashed { message } => ("crashed", Some(message)),
    };
    said.map_or_else(|| format!("{agent} {what}."), |said| format!("{agent} {what}: {}", cut(said.trim(), MESSAGE)))
}

pub(super) fn gate(gate: Gate) -> &'static str {
    match gate {
        Gate::Implementation => "implementation",
        Gate::Validate => "validation (qa)",
        Gate::Reviewer => "reviewer",
    }
}

fn left_out_change(left_out: &LeftOut) -> String {
    let what = match left_out.why {
        Uncommittable::NestedRepository => "a nested git repository",
        Uncommittable::InsideSubmodule => "a change inside a submodule",
        Uncommittable::NeedsLfs => "a Git LFS file, and the worker has no git-lfs",
    };
    format!("{} ({what})", path_span(&left_out.path))
}

pub(super) fn path_span(path: &str) -> String {
    code_span(cut(path, 200))
}

/// The first ten, joined by commas.
pub(super) fn some_of<T>(items: &[T], word: impl Fn(&T) -> String) -> String {
    first_of(items, items.len(), word)
}

/// The same for a list of which only the start is known.
pub(super) fn listed<T>(list: &Listed<T>, word: impl Fn(&T) -> String) -> String {
    first_of(&list.first, list.total, word)
}

fn first_of<T>(items: &[T], total: usize, word: impl Fn(&T) -> String) -> String {
    let words: Vec<_> = items.iter().take(10).map(word).collect();
    let more = total.saturating_sub(words.len());
    words.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
