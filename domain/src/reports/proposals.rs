//! Changes to the spec that an agent asks a person to make.

use super::document::{self, Kind, Line};
use super::scan;

const TITLES: [&str; 2] = ["proposed spec changes", "proposed spec change"];

/// The text of each `Proposed Spec Changes` section, and of each such line under `Notes`.
pub fn read(source: &str, lines: &[Line]) -> Option<String> {
    let in_notes = document::under(lines, &["notes"]);
    let mut proposals = Vec::new();
    let mut index = 0;
    while let Some(line) = lines.get(index) {
        let labelled = TITLES.iter().find_map(|title| scan::label(line.text, title));
        let body = if TITLES.iter().any(|title| line.is_titled(title)) {
            document::section(&lines[index..])
        } else if labelled.is_some() && in_notes[index] && line.is_statement() {
            &document::item(&lines[index..], |_| false)[1..]
        } else {
            index += 1;
            continue;
        };
        index += 1 + body.len();

        let opening = labelled.unwrap_or_default();
        let rest = body.first().zip(body.last()).map_or("", |(first, last)| &source[first.span.start..last.span.end]);
        // Prose that follows "none" is an explanation, not a proposal.
        let first = body.first().filter(|_| opening.is_empty()).map_or(opening, |line| line.text);
        let is_empty = scan::says_nothing(first)
            && body.iter().all(|line| line.kind == Kind::Prose || scan::says_nothing(line.text));
        if !is_empty {
            proposals.push(format!("{opening}\n{}", rest.replace("\r\n", "\n")).trim().to_owned());
        }
    }
    (!proposals.is_empty()).then(|| proposals.join("\n"))
}
