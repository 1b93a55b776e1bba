//! `## Changed Tests`: the tests and checks that a spec or a report declares as changed, each with its reason.

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::scan;
use crate::change::matching;
use crate::runners::TestId;

const TITLES: [&str; 2] = ["changed tests", "changed test"];
const VERBS: [&str; 8] = ["changed", "updated", "removed", "deleted", "renamed", "moved", "skipped", "replaced"];
/// Separators between a subject and its reason. Those least likely to occur in a title come first.
const SEPARATORS: [&str; 6] = ["—", " – ", " -- ", " - ", ": ", " ("];

/// One entry of the section.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedTest {
    /// A file, a folder, a glob, or a check's command.
    pub pattern: String,
    /// A test's name. If `None`, the entry covers everything that `pattern` matches.
    pub name: Option<String>,
    pub reason: String,
}

impl ChangedTest {
    /// Whether the entry covers `test`. `is_in` says whether the test is in a given one of `paths`.
    pub fn covers_test<'p>(
        &self,
        test: &TestId,
        is_in: impl Fn(&str) -> bool,
        paths: impl Iterator<Item = &'p str>,
    ) -> bool {
        paths.filter(self.path_filter()).any(is_in)
            && self.name.as_ref().is_none_or(|name| matching(name, &[test]).is_some())
    }

    /// Whether the entry names this file as a whole, or this check.
    pub fn covers(&self, path_or_command: &str) -> bool {
        // A glob must not cover a command just because that ends in a path.
        let is_path = !path_or_command.contains(' ');
        let is_same = scan::one_line(path_or_command) == scan::one_line(&self.pattern);
        self.name.is_none() && (is_same || (is_path && self.path_filter()(&path_or_command)))
    }

    fn path_filter(&self) -> impl Fn(&&str) -> bool {
        let pattern = self.pattern.trim_start_matches("./").trim_end_matches('/');
        let glob = Pattern::new(pattern).ok();
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        move |path| {
            let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            // As in `.gitignore`, a pattern with no folder matches a file in any folder.
            let mut candidates = folders.chain([*path]).chain(path.rsplit('/').next());
            candidates.any(|part| part == pattern || glob.as_ref().is_some_and(|glob| glob.matches_with(part, options)))
        }
    }
}

pub fn read(lines: &[Line]) -> Vec<ChangedTest> {
    let inside = document::under(lines, &TITLES);
    let (mut entries, mut has_name_column) = (Vec::new(), false);
    for (index, line) in lines.iter().enumerate().filter(|(index, line)| inside[*index] && !line.quoted) {
        match line.kind {
            Kind::Bullet => entries.extend(bullet(&lines[index..])),
            Kind::Row => {
                let cells = scan::cells(line.text);
                if lines[index - 1].kind != Kind::Row || line.after_blank {
                    let is_titled = |at: usize, words| {
                        cells.get(at).is_some_and(|cell| scan::any_phrase(scan::undecorated(cell), words).is_some())
                    };
                    has_name_column = cells.len() > 2 && is_titled(1, &["test", "name"]);
                }
                entries.extend(row(&cells, has_name_column));
            }
            _ => {}
        }
    }
    entries
}

/// The entries of the bullet that `lines` starts with.
fn bullet(lines: &[Line]) -> Vec<ChangedTest> {
    let mut text = lines[0].text.to_owned();
    for line in &lines[1..] {
        match scan::label(line.text, "reason").filter(|_| line.indent > lines[0].indent && line.is_statement()) {
            Some(reason) => text += &format!(" — {reason}"),
            None if line.is_wrapped() => text += &format!(" {}", line.text),
            None => break,
        }
    }
    let verb = scan::any_phrase(&text, &VERBS).filter(|rest| rest.starts_with([' ', ':']));
    let (subjects, rest) = subjects(verb.map_or(&text, |rest| rest.trim_start_matches([' ', ':'])));
    let rest = rest.trim_start_matches('*').trim();
    let bracketed = || {
        rest.strip_prefix('(').map(|rest| rest.trim_end_matches('.')).map(|rest| rest.strip_suffix(')').unwrap_or(rest))
    };
    entries(subjects, scan::after_separator(rest).or_else(bracketed).unwrap_or_default())
}

fn row(cells: &[String], has_name_column: bool) -> Vec<ChangedTest> {
    let [first, .., reason] = cells else { return Vec::new() };
    let mut subjects = if first.contains('`') { subjects(first).0 } else { Vec::from_iter(bare_subject(first)) };
    if has_name_column && cells.len() > 2 && !scan::says_nothing(&cells[1]) {
        subjects.iter_mut().for_each(|subject| *subject += &format!("::{}", cells[1]));
    }
    entries(subjects, reason)
}

/// The files, tests or commands named at the start of `text`, and the rest of the text.
fn subjects(text: &str) -> (Vec<String>, &str) {
    let mut rest = text.strip_prefix("**").filter(|bold| !bold.starts_with('/') && bold.contains("**")).unwrap_or(text);
    let mut subjects = Vec::new();
    while let Some((inside, after)) = scan::code(rest) {
        let (name, after) = match after.trim_start().strip_prefix("::").map(str::trim_start) {
            Some(name) => scan::code(name).unwrap_or_else(|| name.split_at(reason_start(name))),
            None => ("", after),
        };
        subjects.push(if name.is_empty() { inside.to_owned() } else { format!("{inside}::{name}") });
        let next = after.trim_start_matches([',', ' ']);
        rest = Some(next.strip_prefix("and ").unwrap_or(next)).filter(|next| next.starts_with('`')).unwrap_or(after);
    }
    if subjects.is_empty() {
        let is_bold = rest.len() < text.len();
        let end = rest.find("**").filter(|_| is_bold).unwrap_or_else(|| reason_start(rest));
        let subject = rest[..end].trim_end_matches(':');
        return (Vec::from_iter(bare_subject(subject)), &rest[subject.len()..]);
    }
    (subjects, rest)
}

/// Outside backticks, only what looks like a path is a subject. Anything else is prose.
fn bare_subject(text: &str) -> Option<String> {
    let path = text.split("::").next()?.trim();
    let starts_as_path = path.split(' ').next()?.contains(['/', '.', '*']);
    (starts_as_path && !scan::says_nothing(text) || path.starts_with('*')).then(|| text.trim().to_owned())
}

fn reason_start(text: &str) -> usize {
    let start = |separator: &&str| {
        let mut depth = 0;
        scan::outside_literals(text).find_map(|(at, c)| {
            let is_here = depth <= 0 && text[at..].starts_with(separator) && !text[..at].ends_with(':');
            depth += i32::from(c == '(') - i32::from(c == ')');
            is_here.then_some(at)
        })
    };
    SEPARATORS.iter().find_map(start).unwrap_or(text.len())
}

fn entries(subjects: Vec<String>, reason: &str) -> Vec<ChangedTest> {
    let reason = scan::one_line(scan::label(reason, "reason").unwrap_or(reason));
    let entry = |subject: &String| {
        let (pattern, name) =
            subject.split_once("::").map_or((&**subject, None), |(file, name)| (file, Some(name.trim())));
        let pattern = pattern.trim();
        let is_filled = !pattern.is_empty() && !pattern.starts_with(['<', '{']) && !pattern.starts_with("path/to/");
        is_filled.then(|| ChangedTest { pattern: pattern.into(), name: name.map(Into::into), reason: reason.clone() })
    };
    subjects.iter().filter(|_| is_reason(&reason)).filter_map(entry).collect()
}

/// Whether `text` is a real reason, rather than blank or a template's placeholder.
fn is_reason(text: &str) -> bool {
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
    let is_slot =
        [('<', '>'), ('{', '}')].iter().any(|(open, close)| text.starts_with(*open) && text.ends_with(*close));
    !is_slot
        && !["", "reason", "the reason", "why", "tbd", "todo", "none", "n/a"]
            .iter()
            .any(|word| bare.eq_ignore_ascii_case(word))
}
