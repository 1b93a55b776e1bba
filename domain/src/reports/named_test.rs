//! Tests that an agent names as evidence, as in `tests/export.rs::one_row_per_order`.

use serde::{Deserialize, Serialize};

use super::scan::{self, DASHES};

/// A test file, or one test in it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedTest {
    /// A plain relative path: never absolute, with `..`, or starting with `-`.
    pub file: String,
    pub name: Option<String>,
}

/// What follows the words that announce a test.
pub fn after_kind(text: &str) -> Option<&str> {
    let kinds = ["automated tests", "automated test", "automated", "unit test", "integration test", "e2e test", "test"];
    scan::any_phrase(text, &kinds).filter(|rest| !rest.starts_with(['/', '_']))
}

/// The tests that `text` names, in order.
pub fn all(text: &str) -> Vec<NamedTest> {
    let text = text.strip_prefix('`').filter(|rest| rest.starts_with([' ', ':'])).unwrap_or(text);
    let mut tests = Vec::new();
    for line in text.lines() {
        let mut rest = line.trim_start();
        while !rest.is_empty() {
            let test;
            (test, rest) = next(rest);
            // Past the first, a bare file is usually the code under test.
            tests.extend(test.filter(|test| tests.is_empty() || test.name.is_some() || is_test_file(&test.file)));
            rest = rest.trim_start();
        }
    }
    tests
}

/// Takes one word or code span off `text`, with the test's name if it turns out to be a file.
fn next(text: &str) -> (Option<NamedTest>, &str) {
    let opened = text.trim_start_matches(['(', ':', '*', '"', '–', '—']);
    if opened.starts_with('`') {
        let Some((inside, rest)) = scan::code(opened) else { return (None, "") };
        return match (inside.split_once("::"), rest.trim_start().strip_prefix("::")) {
            (Some((file, name)), _) => (named(file, Some(name.trim())), rest),
            (None, Some(rest)) => with_name(inside, rest),
            (None, None) => (named(inside, None), rest),
        };
    }
    let end = opened.char_indices().find(|&(at, c)| c.is_whitespace() || opened[at..].starts_with("::"));
    let (file, rest) = opened.split_at(end.map_or(opened.len(), |(at, _)| at));
    match rest.trim_start().strip_prefix("::") {
        Some(rest) => with_name(file, rest),
        None => (named(file.trim_end_matches([')', ',', ';', '.', ':', '*', '"']), None), rest),
    }
}

fn with_name<'a>(file: &str, text: &'a str) -> (Option<NamedTest>, &'a str) {
    let text = text.trim_start();
    let in_quotes =
        || text.strip_prefix('"')?.split_once('"').filter(|(_, rest)| !rest.starts_with(char::is_alphanumeric));
    let (name, rest) = scan::code(text).or_else(in_quotes).unwrap_or_else(|| {
        let (name, rest) = text.split_at(name_length(text));
        let name = name.trim_end().trim_end_matches([',', ';']);
        let unopened = name.matches(')').count() > name.matches('(').count();
        (name.strip_suffix(')').filter(|_| unopened).unwrap_or(name), rest)
    });
    (named(file, Some(name)), rest)
}

/// An unquoted name runs to the end of the line, to a remark behind `|` or a long dash, or to the next `file::`.
fn name_length(text: &str) -> usize {
    let mut at = 0;
    for word in text.split(' ') {
        let names_another = word.split_once("::").is_some_and(|(file, _)| path(file).is_some());
        if at > 0 && (word == "|" || word == "—" || names_another) {
            return at;
        }
        at += word.len() + 1;
    }
    text.len()
}

fn named(file: &str, name: Option<&str>) -> Option<NamedTest> {
    let file = path(file.trim())?;
    // A word such as "Node.js" is no file.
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
    // A space before the first folder ends, or before a flag, makes it a command.
    let is_command = text.split('/').next().is_some_and(|first| first.contains(' ')) || text.contains(" -");
    let is_plain = !text.starts_with(DASHES)
        && !text.starts_with('~')
        && !text.contains(|c: char| c.is_control() || "\\:<>*`|".contains(c))
        && text.split('/').all(|part| !part.is_empty() && part != "..");
    (has_extension && is_plain && !is_command).then_some(text)
}
