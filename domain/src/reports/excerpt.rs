//! The parts of a spec or report that are quoted where the whole would be too long.

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::scan;

/// A paragraph or a list item, on one line. Its inline Markdown is as the agent wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub is_item: bool,
    pub text: String,
}

/// What stands under the headings that start with one of `titles`, or after such a label, as in `Summary: …`.
pub fn section(source: &str, titles: &[&str]) -> Vec<Passage> {
    let lines = document::lines(source);
    let inside = document::under(&lines, titles);
    let found = passages(lines.iter().zip(inside).filter(|(_, inside)| *inside).map(|(line, _)| line));
    let labelled = |passage: Passage| {
        let text = titles.iter().find_map(|title| scan::label(&passage.text, title))?;
        (!scan::says_nothing(text)).then(|| Passage { is_item: false, text: text.into() })
    };
    if found.is_empty() { passages(&lines).into_iter().find_map(labelled).into_iter().collect() } else { found }
}

/// The paragraphs of a text that lacks the usual headings, without the fields that programs read.
pub fn prose(source: &str) -> Vec<Passage> {
    let is_field =
        |line: &Line| ["status", "verdict", "agent"].iter().any(|name| scan::label(line.text, name).is_some());
    let mut found = passages(document::lines(source).iter().filter(|line| !is_field(line)));
    found.retain(|passage| scan::id(&passage.text, "AC").is_none());
    found
}

/// Headings, code, tables and quotations are left out.
fn passages<'l>(lines: impl IntoIterator<Item = &'l Line<'l>>) -> Vec<Passage> {
    let (mut found, mut is_open) = (Vec::<Passage>::new(), false);
    for line in lines {
        let is_text = line.is_statement() && !line.is_heading();
        match found.last_mut() {
            Some(last) if is_open && line.is_wrapped() => last.text.extend([" ", line.text]),
            _ if is_text => found.push(Passage { is_item: line.kind == Kind::Bullet, text: line.text.into() }),
            _ => {}
        }
        is_open = is_text;
    }
    found.retain(|passage| !scan::says_nothing(&passage.text));
    found
}
