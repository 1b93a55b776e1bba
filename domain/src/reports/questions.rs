//! The questions in a spec.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::document::{self, Line};
use super::scan;

/// Something that the planner asks a person to decide.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// Such as `Q-1`.
    pub id: String,
    /// Without its id, tag and answer.
    pub text: String,
    pub blocking: bool,
    pub answered: bool,
}

/// Placeholders that do not count as an answer.
const PLACEHOLDERS: [&str; 20] = [
    "tbd",
    "tba",
    "tbc",
    "todo",
    "pending",
    "unanswered",
    "unknown",
    "awaiting",
    "waiting",
    "to be decided",
    "to be determined",
    "to be confirmed",
    "not answered",
    "not yet answered",
    "no answer",
    "none yet",
    "your answer",
    "belum ada",
    "belum dijawab",
    "menunggu",
];

pub fn read(lines: &[Line]) -> Vec<Question> {
    let mut questions: Vec<(Question, Option<bool>)> = Vec::new();
    let mut places = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((id, blocking, opening)) = opening(line) else { continue };
        let another = |line: &Line| opening_id(line).is_some() && (!line.is_wrapped() || self::opening(line).is_some());
        let item = document::item(&lines[index..], another);
        let whole = format!("{opening}\n{}", document::joined(&item[1..]));
        let text = answers(&whole).next().map_or(whole.as_str(), |(text, _)| scan::before_label(text));
        let answered = answered(item);

        let place = *places.entry(id.clone()).or_insert(questions.len());
        if let Some((first, known)) = questions.get_mut(place) {
            // Merge a repeated question into the first. An empty `Answer:` under either keeps it open.
            first.blocking |= blocking;
            *known = [*known, answered].into_iter().flatten().min();
        } else {
            questions.push((Question { id, text: scan::one_line(text), blocking, answered: false }, answered));
        }
    }
    questions.into_iter().map(|(question, known)| Question { answered: known == Some(true), ..question }).collect()
}

/// The id that a line starts with, perhaps behind its tag, and the text after it.
fn opening_id<'a>(line: &Line<'a>) -> Option<(String, &'a str)> {
    scan::id(tag(line.text).map_or(line.text, |(_, rest)| rest), "Q").filter(|_| line.is_statement())
}

/// Parses a question line into its id, whether it blocks, and its text. A line with no tag only refers to a question.
fn opening(line: &Line) -> Option<(String, bool, String)> {
    let unseparated = |text| scan::after_separator(text).unwrap_or(text);
    let (id, rest) = opening_id(line)?;
    let rest = unseparated(rest.trim_start_matches(['.', ')']));
    if let Some((blocking, text)) = tag(rest).or_else(|| Some((tag(line.text)?.0, rest))) {
        return Some((id, blocking, unseparated(text).to_owned()));
    }
    rest.match_indices(['[', '(']).find_map(|(at, _)| {
        let (blocking, after) = bare_tag(rest[at + 1..].trim_start_matches('*'))?;
        let after = after.trim_start_matches('*').strip_prefix([']', ')'])?;
        Some((id.clone(), blocking, format!("{}{after}", &rest[..at])))
    })
}

fn tag(text: &str) -> Option<(bool, &str)> {
    let (blocking, rest) = bare_tag(scan::undecorated(text).trim_start_matches(['[', '(', '`', '*', '\\']))?;
    Some((blocking, rest.trim_start_matches([']', ')', '`', '*', '_', '\\'])))
}

fn bare_tag(text: &str) -> Option<(bool, &str)> {
    let non_blocking = scan::any_phrase(text, &["non blocking", "not blocking"]).map(|rest| (false, rest));
    non_blocking.or_else(|| Some((true, scan::phrase(text, "blocking")?)))
}

/// Whether text follows the last `Answer:`. `None` if there is no such label.
fn answered(item: &[Line]) -> Option<bool> {
    item.iter().enumerate().rev().filter(|(_, line)| line.is_statement()).find_map(|(index, line)| {
        let (_, answer) = answers(line.text).last()?;
        let below = item.get(index + 1).filter(|below| below.is_wrapped() && !has_own_label(below.text));
        Some(is_answer(if answer.is_empty() { below.map_or("", |below| below.text) } else { answer }))
    })
}

/// Each `Answer:` in `text`, with what is before and after it. A "suggested answer:" is the planner's, not a person's.
fn answers(text: &str) -> impl Iterator<Item = (&str, &str)> {
    scan::labels(text, &["answer"]).into_iter().filter(|(before, _)| {
        let word = before.trim_end_matches(['*', '_', ' ']).rsplit(|c: char| !c.is_alphabetic()).next();
        let guesses = ["suggested", "proposed", "recommended", "default", "assumed", "likely", "no"];
        word.is_none_or(|word| scan::any_phrase(word, &guesses).is_none())
    })
}

fn has_own_label(text: &str) -> bool {
    text.split_once(':').is_some_and(|(label, _)| label.split_whitespace().count() <= 3)
}

fn is_answer(text: &str) -> bool {
    let text = scan::undecorated(text);
    let words = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let unfilled =
        text.starts_with('<') && text.trim_end_matches(['*', '_', '.']).ends_with('>') && !text.contains("://");
    let aside = text.starts_with(['(', '['])
        && scan::any_phrase(words, &["none", "empty", "blank", "open", "kosong"]).is_some();
    // "Pending orders only" is an answer; "pending" and "awaiting the author" are not.
    let placeholder = scan::any_phrase(words, &PLACEHOLDERS).is_some_and(|rest| {
        let is_adjective = scan::any_phrase(words, &["pending", "unknown"]).is_some();
        let next = rest.trim_start();
        let awaited = ["answer", "reply", "decision", "confirmation", "input", "clarification", "human", "the", "from"];
        !is_adjective || !next.starts_with(char::is_alphabetic) || scan::any_phrase(next, &awaited).is_some()
    });
    !(words.is_empty() || unfilled || aside || placeholder)
}
