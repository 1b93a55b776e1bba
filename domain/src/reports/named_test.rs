//! Tests that an agent names as evidence, as in `tests/export.rs::one_row_per_order`.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::scan::{self, DASHES};

/// A test file, or one test in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NamedTest {
    /// A plain relative path: never absolute, with `..`, or starting with `-`.
    pub file: String,
    pub name: Option<String>,
}

/// The text after a prefix such as "automated test".
pub fn after_kind(text: &str) -> Option<&str> {
    let kinds = ["automated tests", "automated test", "automated", "unit test", "integration test", "e2e test", "test"];
    scan::any_phrase(text, &kinds).filter(|rest| !rest.starts_with(['/', '_']))
}

/// The tests that `text` names, in order, each once.
pub fn all(text: &str) -> Vec<NamedTest> {
    let text = text.strip_prefix('`').filter(|rest| rest.starts_with([' ', ':'])).unwrap_or(text);
    let mut tests: Vec<NamedTest> = Vec::new();
    for line in text.lines() {
        let mut rest = line.trim_start();
        while !rest.is_empty() {
            let test;
            (test, rest) = next(rest, tests.last().map_or("", |last| &last.file));
            // After the first entry, a file with no test name is usually the code under test.
            tests.extend(test.filter(|test| tests.is_empty() || test.name.is_some() || is_test_file(&test.file)));
            rest = rest.trim_start();
        }
    }
    let mut seen = HashSet::new();
    tests.retain(|test| seen.insert(test.clone()));
    tests
}

/// Takes one word or code span off `text`, with the test's name if it turns out to be a file.
///
/// A `::name` with no file of its own is in `last_file`.
fn next<'a>(text: &'a str, last_file: &str) -> (Option<NamedTest>, &'a str) {
    if let Some(rest) = text.strip_prefix("::").filter(|_| !last_file.is_empty()) {
        return with_name(last_file, rest);
    }
    if let Some((file, name, rest)) =
        quoted(text).and_then(|(inside, rest)| inside.split_once("::").map(|(file, name)| (file, name, rest)))
    {
        return (named(file, Some(name.trim())), rest);
    }
    let opened = text.trim_start_matches(['(', ':', '*', '"', '–', '—']);
    if opened.starts_with('`') {
        let Some((inside, rest)) = scan::code(opened) else { return (None, "") };
        return match (inside.split_once("::"), rest.trim_start().strip_prefix("::")) {
            (Some(("", name)), _) => (named(last_file, Some(name.trim())), rest),
            (Some((file, name)), _) => (named(file, Some(name.trim())), rest),
            (None, Some(rest)) => with_name(inside, rest),
            (None, None) => (named(inside, None), rest),
        };
    }
    let end = opened.char_indices().find(|&(at, c)| c.is_whitespace() || opened[at..].starts_with("::"));
    let (file, rest) = opened.split_at(end.map_or(opened.len(), |(at, _)| at));
    match rest.trim_start().strip_prefix("::").filter(|_| !joins_names(file)) {
        Some(rest) => with_name(file, rest),
        None => (named(file.trim_end_matches([')', ',', ';', '.', ':', '*', '"']), None), rest),
    }
}

fn with_name<'a>(file: &str, text: &'a str) -> (Option<NamedTest>, &'a str) {
    let text = text.trim_start();
    let (name, rest) = scan::code(text).or_else(|| quoted(text)).unwrap_or_else(|| {
        let (mut name, rest) = text.split_at(name_length(text));
        name = name.trim_end();
        while let Some((head, _)) = name.rsplit_once(' ').filter(|(_, last)| !rest.is_empty() && is_conjunction(last)) {
            name = head;
        }
        let name = name.trim_end_matches([',', ';']);
        let unopened = name.matches(')').count() > name.matches('(').count();
        (name.strip_suffix(')').filter(|_| unopened).unwrap_or(name), rest)
    });
    (named(file, Some(name)), rest)
}

/// The inside of the quotes that `text` starts with, and what follows, unless the quotes are only a part of a name.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let (inside, rest) = quotes.iter().find_map(|(open, close)| text.strip_prefix(*open)?.split_once(*close))?;
    let following = rest.trim_start();
    let goes_on = following.starts_with(|c: char| c.is_alphanumeric() || ">›".contains(c));
    (!goes_on || following.split(' ').next().is_some_and(is_conjunction)).then_some((inside, rest))
}

/// An unquoted name runs to the end of the line, to a remark after `|` or an em dash, or to the next name.
///
/// A remark in brackets is kept, because only the runner's report shows whether it is part of the title.
fn name_length(text: &str) -> usize {
    let (mut at, mut previous, mut in_brackets) = (0, "", false);
    for word in text.split(' ') {
        let names_another = match word.split_once("::") {
            // The `::1` of an IPv6 address is not a name.
            Some(("", name)) => joins_names(previous) && !name.starts_with(char::is_numeric),
            Some((file, _)) => path(file).is_some(),
            None => false,
        };
        if at > 0 && (names_another || (!in_brackets && (word == "|" || word == "—"))) {
            return at;
        }
        in_brackets = (in_brackets || word.starts_with('(')) && !word.contains(')');
        (at, previous) = (at + word.len() + 1, word);
    }
    text.len()
}

fn joins_names(word: &str) -> bool {
    word.ends_with([',', ';']) || is_conjunction(word)
}

fn is_conjunction(word: &str) -> bool {
    matches!(word, "and" | "also" | "plus" | "&")
}

fn named(file: &str, name: Option<&str>) -> Option<NamedTest> {
    let file = path(file.trim())?;
    // A word such as "Node.js" is not a file.
    let is_test = name.is_some() || file.contains('/') || is_test_file(file);
    let name = name.filter(|name| !name.is_empty() && !name.contains(char::is_control)).map(str::to_owned);
    is_test.then(|| NamedTest { file: file.to_owned(), name })
}

fn is_test_file(file: &str) -> bool {
    let file = file.to_ascii_lowercase();
    file.contains("test") || file.contains("spec")
}

fn path(text: &str) -> Option<&str> {
    let is_line_number = |tail: &str| tail.chars().all(|c| c.is_ascii_digit() || c == '-');
    let text = text.split_once(':').filter(|(_, tail)| is_line_number(tail)).map_or(text, |(file, _)| file);
    let text = text.trim_start_matches("./");
    let (stem, extension) = text.rsplit_once('.')?;
    let has_extension =
        !stem.is_empty() && extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric);
    // A space before the first `/`, or before a flag, means that this is a command.
    let is_command = text.split('/').next().is_some_and(|first| first.contains(' ')) || text.contains(" -");
    let is_plain = !text.starts_with(DASHES)
        && !text.starts_with('~')
        && !text.contains(|c: char| c.is_control() || "\\:<>*`|".contains(c))
        && text.split('/').all(|part| !part.is_empty() && part != "..");
    (has_extension && is_plain && !is_command).then_some(text)
}
