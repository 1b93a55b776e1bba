//! Labelled values, such as `Status: PASS`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::document::{Kind, Line};
use super::scan::{self, DASHES};
use crate::text::markdown::{code_span, cut};

/// A value read from a report, or why it could not be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reading<T> {
    Clear(T),
    /// A sentence for people on what could not be read.
    Unclear(String),
}

/// The values that a field may have.
pub trait Value: Copy + PartialEq + 'static {
    /// Each way to write each value.
    const SPELLINGS: &[(&str, Self)];
    /// The allowed values, for error messages.
    const CHOICES: &str;
}

/// How many characters of an emphasised run are scanned, so that a line with many runs stays cheap.
const RUN_CHARS: usize = 200;

/// Words that qualify or retract the value before them.
const HEDGES: [&str; 14] = [
    "if",
    "unless",
    "once",
    "when",
    "pending",
    "provided",
    "subject to",
    "not",
    "only",
    "except",
    "or",
    "atau",
    "jika",
    "criteria",
];

pub struct Field<'a> {
    /// The index of the line that holds the label.
    pub line: usize,
    pub value: &'a str,
    /// Where `value` starts in the source.
    pub at: usize,
    /// The value follows a colon. One that follows a dash or sits under a heading may be mere prose.
    pub firm: bool,
}

impl Field<'_> {
    /// The value that the field starts with, whatever follows, and where it is in the source.
    pub fn opening<T: Value>(&self) -> Option<(T, Range<usize>)> {
        let (value, start, rest) = spelled(self.value)?;
        let prose = word_after(rest).is_some_and(|word| scan::any_phrase(word, &["with", "or"]).is_none());
        let end = self.at + self.value.len();
        (self.firm || !prose).then(|| (value, end - start.len()..end - rest.len()))
    }
}

/// The value that `text` starts with, the text from that value on, and the text after it.
fn spelled<T: Value>(text: &str) -> Option<(T, &str, &str)> {
    let start = scan::undecorated(scan::undecorated(text).trim_start_matches(['`', '[', '"', '\'', '“']));
    T::SPELLINGS.iter().find_map(|(words, value)| Some((*value, start, scan::phrase(start, words)?)))
}

fn after_closers(rest: &str) -> &str {
    rest.trim_start_matches(['*', '_', '`', ']', '"', '\'', '”', ' ', '\t'])
}

fn word_after(rest: &str) -> Option<&str> {
    Some(after_closers(rest)).filter(|word| word.starts_with(char::is_alphabetic))
}

/// The value that `text` starts with, even if the rest of the text qualifies it.
pub fn leading<T: Value>(text: &str) -> Option<T> {
    spelled(text).map(|(value, ..)| value)
}

/// The one value that `text` states. Trailing text is allowed, unless it offers another value or qualifies this one.
pub fn stated<T: Value>(text: &str) -> Option<T> {
    let (value, _, rest) = spelled::<T>(text)?;
    let longer_word = rest.strip_prefix(['_', '-']).is_some_and(|more| more.starts_with(char::is_alphanumeric));
    let hedged = word_after(rest).is_some_and(|word| scan::any_phrase(word, &HEDGES).is_some());
    let tail = scan::undecorated(after_closers(rest));
    let other = tail.trim_start_matches(['|', '/', '\\', ',', ' ']);
    let other = other.trim_start_matches(DASHES).trim_start_matches('=').strip_prefix('>').unwrap_or(other);
    let offers_another = leading::<T>(other).is_some_and(|other| other != value);
    (!longer_word && !hedged && !offers_another && !tail.starts_with('?')).then_some(value)
}

/// The fields called `name`. Fields in a block quote count only if it opens the file and there are no others.
pub fn find<'a>(lines: &[Line<'a>], name: &str) -> Vec<Field<'a>> {
    let own: Vec<_> =
        (0..lines.len()).filter(|&i| lines[i].is_statement()).flat_map(|i| on_line(lines, i, name)).collect();
    if !own.is_empty() {
        return own;
    }
    let title = usize::from(lines.first().is_some_and(|line| line.is_heading() && !line.quoted));
    let banner =
        (title..lines.len()).take_while(|&i| lines[i].quoted && !matches!(lines[i].kind, Kind::Code | Kind::Row));
    banner.flat_map(|index| on_line(lines, index, name)).collect()
}

fn on_line<'a>(lines: &[Line<'a>], index: usize, name: &str) -> Vec<Field<'a>> {
    let line = &lines[index];
    let field = |value, end: usize, firm| Field { line: index, value, at: end - str::len(value), firm };
    let mut fields = Vec::new();

    let text = if line.is_heading() {
        line.text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.')
    } else {
        line.text
    };
    if let Some(rest) = after_name(text, name) {
        let value = scan::after_separator(rest);
        let firm = scan::after_colon(rest).is_some();
        if !scan::undecorated(value.unwrap_or(rest)).trim_matches('#').is_empty() {
            fields.extend(value.map(|value| field(value, line.at + line.text.len(), firm)));
        } else if let Some(below) = lines.get(index + 1).filter(|below| below.is_statement()) {
            // A list of values under a label shows the options, not the chosen value.
            let menu = below.kind == Kind::Bullet && lines.get(index + 2).is_some_and(|next| next.kind == Kind::Bullet);
            fields.extend((!menu).then(|| field(below.text, below.at + below.text.len(), false)));
        }
    }
    for &run in &line.runs {
        // After a word or a colon, the run belongs to a sentence or to another label.
        let before = line.text[..run].chars().rev().take(8).find(|c| !c.is_whitespace() && !"*_".contains(*c));
        if before.is_some_and(|c| ".!|·•".contains(c) || DASHES.contains(&c)) {
            let text = cut(&line.text[run..], RUN_CHARS);
            let value = after_name(text, name).and_then(scan::after_colon);
            fields.extend(value.map(|value| field(value, line.at + run + text.len(), true)));
        }
    }
    fields
}

fn after_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let text = scan::undecorated(text);
    scan::phrase(scan::any_phrase(text, &["overall", "final"]).map_or(text, scan::undecorated), name)
}

/// The value that all `fields` agree on. `None` if all of them are just prose.
pub fn agreed<T: Value>(fields: &[Field], name: &str) -> Option<Reading<T>> {
    let shown = |field: &Field| code_span(cut(field.value.trim_matches(['*', '_', ' ']), 60));
    let mut first: Option<(T, &Field)> = None;
    for field in fields.iter().filter(|field| field.firm || field.opening::<T>().is_some()) {
        let Some(value) = stated(field.value) else {
            let why = format!("The `{name}:` line says {}, which is not one of {}.", shown(field), T::CHOICES);
            return Some(Reading::Unclear(why));
        };
        let (earlier, other) = *first.get_or_insert((value, field));
        if earlier != value {
            let why = format!("The `{name}:` lines disagree: one says {} and another {}.", shown(other), shown(field));
            return Some(Reading::Unclear(why));
        }
    }
    first.map(|(value, _)| Reading::Clear(value))
}

/// As [`agreed`], for a field that must be there.
pub fn required<T: Value>(fields: &[Field], name: &str) -> Reading<T> {
    agreed(fields, name)
        .unwrap_or_else(|| Reading::Unclear(format!("There is no `{name}:` line that says {}.", T::CHOICES)))
}
