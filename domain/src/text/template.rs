//! The team's own forms for a pull request's title and a commit's subject.

use super::markdown::{inert, unstyled};
use crate::state::{RunView, TicketData};

const PLACEHOLDERS: [&str; 3] = ["{key}", "{title}", "{summary}"];
/// A longer first sentence is no subject line.
const LONGEST_SUBJECT: usize = 72;

/// Whether each brace in it belongs to a known placeholder, and it has one.
pub fn is_template(text: &str) -> bool {
    let rest = PLACEHOLDERS.iter().fold(text.to_owned(), |rest, placeholder| rest.replace(placeholder, " "));
    rest != text && !rest.contains(['{', '}']) && !text.contains(char::is_control)
}

/// `summary` is already inert.
pub(super) fn filled(template: &str, ticket: &TicketData, summary: &str) -> String {
    let values = [ticket.key.to_string(), inert(&ticket.title), summary.into()];
    // One pass, so that a placeholder in a ticket's title stays text.
    let fill = |piece: &str| {
        let known = PLACEHOLDERS.iter().zip(&values).find_map(|(name, value)| Some((piece.strip_suffix(name)?, value)));
        known.map_or_else(|| piece.into(), |(before, value)| format!("{before}{value}"))
    };
    template.split_inclusive('}').map(fill).collect::<String>().trim().into()
}

/// The first sentence of the implementers' summary if it is short, and else the ticket's title.
pub(super) fn subject(RunView { ticket, .. }: RunView) -> String {
    let opening = ticket.summary.first().filter(|first| !first.is_item).map(|first| unstyled(&first.text));
    let sentence = opening.as_deref().and_then(|text| text.split(". ").next()).map(|text| text.trim_end_matches('.'));
    inert(sentence.filter(|it| (1..=LONGEST_SUBJECT).contains(&it.chars().count())).unwrap_or(&ticket.title))
}
