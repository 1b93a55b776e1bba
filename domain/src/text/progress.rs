//! What a run is doing: the progress comment, live displays, lists and chat notices.

use std::time::Duration;

use super::baseline::NO_CHECKS;
use super::markdown::{cut, inline, plain};
use super::reason::{agent_end, gate};
use super::refused_hosts;
use crate::state::RunView;
use crate::{Event, EventKind, Job, RunResult, RunState, RunSummary, StageName, TicketKey, Timestamp};

pub fn duration(took: Duration) -> String {
    match took.as_secs() {
        0..10 => format!("{:.1} s", took.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// The progress comment, if this event is worth an edit.
pub(crate) fn progress(view: RunView, event: &Event) -> Option<String> {
    let run = view.run;
    let doing = match &event.kind {
        EventKind::AgentStarted { beside: true, .. } => "the work is being validated and reviewed".into(),
        EventKind::AgentStarted { agent, .. } => format!("`{agent}` is running"),
        EventKind::StageEntered { stage: StageName::Check } => "CAF is running the checks".into(),
        EventKind::Parked { reason, until, .. } => {
            format!("waiting until {}. {}", until.to_minute(), inline(reason, 300))
        }
        _ => return None,
    };
    let has_no_checks = run.baseline().is_some_and(|baseline| baseline.checks.is_empty());
    let warning = if has_no_checks { format!("\n\n⚠️ {NO_CHECKS}") } else { String::new() };
    Some(format!("🤖 **{}** for {}: {doing}\n\n{}{warning}", job(run.kind.job()), run.key, totals(view, event.at)))
}

pub(crate) fn last_progress(view: RunView, ended: RunResult, now: Timestamp) -> String {
    format!("🤖 **{}** for {}: {}\n\n{}", job(view.run.kind.job()), view.run.key, result(ended), totals(view, now))
}

fn totals(RunView { ticket, run, .. }: RunView, now: Timestamp) -> String {
    let took = duration(now.since(run.started_at));
    format!("{took} into this run · {} spent on the ticket · as of {}", ticket.total_cost(), now.to_minute())
}

/// One line of plain text, for a terminal or a log.
pub fn activity(event: &Event) -> Option<String> {
    Some(one_line(&match &event.kind {
        EventKind::RunStarted { job: kind, title, .. } => format!("{} started: {title}", job(*kind)),
        EventKind::StageEntered { stage: StageName::Check } => "CAF is running the checks".into(),
        EventKind::StageEntered { stage: StageName::Publish } => "Committing and pushing".into(),
        EventKind::StageEntered { .. } => return None,
        EventKind::AgentStarted { agent, .. } => format!("{agent} is running"),
        EventKind::AgentEnded { agent, end, cost, took, model } => {
            let model = model.as_ref().map(|model| format!(", {model}")).unwrap_or_default();
            format!("{} ({}, {cost}{model})", agent_end(*agent, end), duration(*took))
        }
        EventKind::AgentSkipped { agent, reason } => format!("{agent} is skipped: {reason}"),
        EventKind::GateRetried { gate: which, count, limit, reason } => {
            // An imported retry does not know its limit.
            let of_limit = if *limit > 0 { format!(" of {limit}") } else { String::new() };
            format!("Sent back by the {} gate (retry {count}{of_limit}). {reason}", gate(*which))
        }
        EventKind::Parked { reason, until, .. } => format!("Waiting until {}. {reason}", until.to_minute()),
        EventKind::HostsRefused { hosts } => refused_hosts(hosts),
        EventKind::NoteGiven { text } => format!("A person told the agents: {text}"),
        EventKind::CommentLost { reason } => format!("A comment could not be posted: {reason}"),
        EventKind::UpdateLost { reason } => format!("The ticket was not updated. {reason}"),
        EventKind::PullClosed { merged } => {
            format!("The pull request was {}.", if *merged { "merged" } else { "closed" })
        }
        EventKind::TurnedAway { reason: line } | EventKind::BaseTried { summary: line } => line.clone(),
        EventKind::RunEnded { result: ended, reason, .. } => format!("Run ended, {}. {reason}", result(*ended)),
        EventKind::TicketClosed => "The ticket was closed.".into(),
        EventKind::SpecOutdated
        | EventKind::FileChanged { .. }
        | EventKind::CodeChanged { .. }
        | EventKind::Examined(_)
        | EventKind::Imported(_) => return None,
    }))
}

/// A few words of plain text, for a list of runs.
pub fn status(summary: &RunSummary) -> String {
    let place = summary.place.map(|place| format!(", place {place} in line")).unwrap_or_default();
    let undelivered = if summary.undelivered.is_some() { " (comment undelivered)" } else { "" };
    one_line(&match &summary.state {
        RunState::Queued { interrupted: true } => format!("interrupted{place}"),
        RunState::Queued { interrupted: false } if summary.place.is_some() => format!("queued: no free worker{place}"),
        RunState::Queued { interrupted: false } => "queued: waiting for a free worker".into(),
        RunState::Running { agent: Some(agent) } => format!("running {agent}"),
        RunState::Running { agent: None } if summary.stage == Some(StageName::Check) => "running the checks".into(),
        RunState::Running { agent: None } => "running".into(),
        RunState::Parked { reason, until } => format!("waiting until {}: {reason}", until.to_minute()),
        RunState::Ended { result: ended @ (RunResult::NeedsPerson | RunResult::Failed), reason } => {
            format!("{}{undelivered}: {reason}", result(*ended))
        }
        RunState::Ended { result: ended, .. } => format!("{}{undelivered}", result(*ended)),
    })
}

/// A chat message in plain text, if this event is worth one.
pub fn notice(key: &TicketKey, event: &Event) -> Option<String> {
    let sign = match &event.kind {
        EventKind::RunStarted { .. } => "🚀",
        EventKind::AgentStarted { first: true, .. } => "🤖",
        EventKind::AgentSkipped { .. } => "⏭️",
        EventKind::CommentLost { .. } | EventKind::UpdateLost { .. } => "⚠️",
        EventKind::Parked { alert: true, .. } => "⏳",
        EventKind::RunEnded { result: RunResult::Succeeded, .. } => "✅",
        EventKind::RunEnded { result: RunResult::Failed, .. } => "❌",
        EventKind::RunEnded { .. } => "⏸️",
        _ => return None,
    };
    let mut lines = vec![format!("{sign} {key}: {}", activity(event)?)];
    if let EventKind::RunEnded { pull_url, details, .. } = &event.kind {
        // The link comes before the questions, since a chat cuts a long message.
        let (pull, ticket) = (pull_url.as_ref(), details.ticket_url.as_ref());
        lines.extend(if details.questions.is_empty() { pull.or(ticket) } else { ticket.or(pull) }.cloned());
        lines.extend(details.questions.iter().map(|question| one_line(question)));
    }
    Some(lines.join("\n"))
}

/// The [`notice`], for a team's channel: only of what needs a person, is ready, or is held up.
pub fn alert(key: &TicketKey, event: &Event) -> Option<String> {
    match event.kind {
        EventKind::RunEnded { result: RunResult::Cancelled, .. } => None,
        EventKind::RunEnded { .. } | EventKind::Parked { .. } | EventKind::CommentLost { .. } => notice(key, event),
        _ => None,
    }
}

fn one_line(text: &str) -> String {
    plain(cut(text, 2000)).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn job(job: Job) -> &'static str {
    match job {
        Job::Pipeline => "Pipeline",
        Job::Review => "Review",
        Job::Fix => "Fix",
    }
}

fn result(result: RunResult) -> &'static str {
    match result {
        RunResult::Succeeded => "done",
        RunResult::NeedsAnswers => "needs answers",
        RunResult::NeedsApproval => "needs approval",
        RunResult::NeedsPerson => "needs a person",
        RunResult::Cancelled => "cancelled",
        RunResult::Failed => "failed",
    }
}
