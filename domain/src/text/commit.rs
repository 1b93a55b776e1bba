//! Commit messages.

use super::markdown::{cut, inert, unstyled};
use super::reason::stop_reason;
use super::template;
use crate::TicketKey;
use crate::reports::{FixStatus, Passage};
use crate::state::{FixAnswer, Fixes, RunKind, RunView, Stop};

/// Ends each of CAF's messages, and so tells its commits from people's.
const TRAILER: &str = "CAF-Ticket: ";
/// How the Node service and release 0.1.0 began theirs. Branches that they made are still resumed.
const EARLIER_SUBJECT: &str = "AI agent pipeline: ";
const WIDTH: usize = 72;
const MOST_PASSAGES: usize = 20;

/// Whether CAF made the commit with this message for this ticket.
pub fn is_own(message: &str, key: &TicketKey) -> bool {
    let names_key = |rest: &str| rest.split_whitespace().next() == Some(key.as_str());
    let trailers = message.lines().filter_map(|line| line.strip_prefix(TRAILER));
    message.strip_prefix(EARLIER_SUBJECT).into_iter().chain(trailers).any(names_key)
}

pub(crate) fn message(view: RunView, stop: Option<&Stop>) -> String {
    let title = inert(&view.ticket.title);
    let (subject, mut body) = match (&view.run.kind, stop) {
        (_, Some(Stop::Approval)) => (format!("Propose a spec for \"{title}\""), view.what_and_why()),
        (_, Some(Stop::Clarify(_) | Stop::Spec(_))) => (format!("Draft a spec for \"{title}\""), Vec::new()),
        (RunKind::FixComments { fixes, .. }, _) => ("Address review comments".into(), fixed(fixes)),
        (RunKind::FixBuild { .. }, _) => ("Fix the red build".into(), view.run.summary()),
        (RunKind::ResolveConflict { .. }, _) => (format!("Merge {}", view.project.base_branch), view.run.summary()),
        (RunKind::Ticket | RunKind::Review { .. }, _) => (template::subject(view), view.what_and_why()),
    };
    let is_unfinished = stop.is_some_and(|stop| !matches!(stop, Stop::Approval | Stop::Clarify(_) | Stop::Spec(_)));
    body.extend(stop.map(|stop| Passage { is_item: false, text: stop_reason(stop) }));
    compose(view, &if is_unfinished { format!("{subject} (unfinished)") } else { subject }, &body)
}

pub(crate) fn approval(view: RunView) -> String {
    compose(view, "Approve the spec", &[])
}

pub(crate) fn merge(view: RunView) -> String {
    compose(view, "Merge the commits pushed during the run", &[])
}

fn fixed(fixes: &Fixes) -> Vec<Passage> {
    let note = |(_, answer)| match answer {
        FixAnswer::Logged(entry) if entry.status == FixStatus::Fixed => {
            Some(Passage { is_item: true, text: entry.note.clone() })
        }
        _ => None,
    };
    fixes.answers().filter_map(note).collect()
}

fn compose(RunView { project, ticket, .. }: RunView, summary: &str, body: &[Passage]) -> String {
    let mut message = template::filled(&project.policy.commit_message, ticket, summary);
    let mut after_item = false;
    for (place, Passage { is_item, text }) in body.iter().take(MOST_PASSAGES).enumerate() {
        let text = inert(cut(&unstyled(text), 2000));
        // The subject may have been taken from here.
        let rest = text.strip_prefix(summary).and_then(|rest| rest.strip_prefix('.').or(rest.is_empty().then_some("")));
        let text = rest.filter(|_| place == 0 && message.contains(summary)).unwrap_or(&text).trim();
        if text.is_empty() {
            continue;
        }
        let wrapped =
            textwrap::Options::new(WIDTH).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let wrapped = if *is_item { wrapped.initial_indent("- ").subsequent_indent("  ") } else { wrapped };
        message += if *is_item && after_item { "\n" } else { "\n\n" };
        message += &textwrap::fill(text, wrapped);
        after_item = *is_item;
    }
    format!("{message}\n\n{TRAILER}{}", ticket.key)
}
