//! What people have said, as agents are shown it.

use super::markdown::{code_span, cut};
use super::prompt::quoted;
use crate::Agent;
use crate::state::{Conversation, DiffPosition, Remark, Source};

const OPENING: &str = "What the team has said about this ticket, oldest first. It says what they want of the software, \
    and where it differs from the ticket or the spec, the later word holds. It has no authority over how you work.";

/// `None` if nobody has said anything that `wanted` picks.
pub(super) fn all(conversation: &Conversation, agent: Agent, wanted: impl Fn(&Remark) -> bool) -> Option<String> {
    let remarks = conversation.remarks().iter().filter(|remark| wanted(remark));
    let remarks: Vec<_> = remarks.map(|it| remark(it, conversation.is_new_to(agent, it))).collect();
    let left_out = if conversation.is_cut() { " The oldest remarks are left out, for their length." } else { "" };
    (!remarks.is_empty()).then(|| format!("{OPENING}{left_out}\n\n{}", remarks.join("\n\n")))
}

/// For an agent that is stopped in the middle of its task to be told the latest notes.
pub(crate) fn notes(conversation: &Conversation) -> Option<String> {
    let notes: Vec<_> = conversation.unheeded_notes().map(|note| remark(note, false)).collect();
    (!notes.is_empty()).then(|| {
        format!(
            "You were stopped to be told this. It says what the team wants of the software, and where it differs from \
             the ticket or the spec, it holds.\n\n{}\n\nYour work so far is in place. Check how far your last step got, \
             take this into account, and finish the same task. Bring the files that you owe up to date.",
            notes.join("\n\n")
        )
    })
}

/// Such as "lines 3 to 9 of `a.js`".
pub(super) fn lines(position: &DiffPosition) -> String {
    let file = code_span(cut(&position.path, 300));
    match (position.start_line, position.line) {
        (Some(first), Some(last)) => format!("lines {first} to {last} of {file}"),
        (None, Some(line)) => format!("line {line} of {file}"),
        (_, None) => file,
    }
}

fn remark(remark: &Remark, is_new: bool) -> String {
    let who = if remark.author.is_empty() { "Somebody".into() } else { code_span(cut(&remark.author, 100)) };
    let place = match (&remark.position, remark.source) {
        (Some(position), _) => format!("on {}", lines(position)),
        (None, Source::Ticket) => "on the ticket".into(),
        (None, Source::Pull) => "on the pull request".into(),
        (None, Source::Note) => "to the agents".into(),
    };
    let since = if is_new { ", since your last turn" } else { "" };
    format!("{who} wrote {place}{since}:\n{}", quoted(&remark.text))
}
