//! The acceptance criteria in a spec, and how each is to be checked.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::scan::{self, DASHES};
use super::{Expect, NamedTest, named_test};

/// One observable behaviour that the change must have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    /// Normalized, such as `AC-1` or `AC-2b`.
    pub id: String,
    /// On one line, without the `Verify:` part.
    pub text: String,
    pub verify: Verify,
}

/// How a criterion is to be checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verify {
    Test(Option<NamedTest>),
    Command {
        command: String,
        expect: Expect,
    },
    Manual,
    /// No `Verify:`, or one in none of the three forms.
    Unstated,
}

pub fn read(lines: &[Line]) -> Vec<Criterion> {
    let in_section = document::under(lines, &["acceptance criteria"]);
    let mut criteria: Vec<(Criterion, (bool, bool))> = Vec::new();
    let mut places = HashMap::new();
    for (index, &listed) in in_section.iter().enumerate() {
        let Some(criterion) = criterion(&lines[index..], listed) else { continue };
        // Other sections refer to criteria too. The definition is the one with a `Verify:`, or in the right section.
        let rank = (criterion.verify != Verify::Unstated, listed);
        let place = *places.entry(criterion.id.clone()).or_insert(criteria.len());
        match criteria.get_mut(place) {
            Some(earlier) if earlier.1 < rank => *earlier = (criterion, rank),
            Some(_) => {}
            None => criteria.push((criterion, rank)),
        }
    }
    criteria.into_iter().map(|(criterion, _)| criterion).collect()
}

fn criterion(lines: &[Line], listed: bool) -> Option<Criterion> {
    let line = &lines[0];
    let (id, whole) = if line.kind == Kind::Row && listed && !line.quoted {
        let cells = scan::cells(line.text);
        let [id, text, rest @ ..] = cells.as_slice() else { return None };
        let how = rest.join(" | ");
        let label = if how.is_empty() || scan::label(&how, "verify").is_some() { "" } else { "Verify: " };
        (scan::id(id, "AC")?.0, format!("{text} {label}{how}"))
    } else {
        let (id, text) = opening(line, listed)?;
        let item = document::item(lines, |line| opening(line, listed).is_some());
        (id, format!("{text}\n{}", document::joined(&item[1..])))
    };
    let labels = scan::labels(&whole, &["verify"]);
    let (text, verify) = match labels.iter().find(|(_, how)| form(how).is_some()).or(labels.last()) {
        Some((text, how)) => (scan::before_label(text), verify(how).unwrap_or(Verify::Unstated)),
        None => (whole.as_str(), Verify::Unstated),
    };
    Some(Criterion { id, text: scan::one_line(text), verify })
}

fn opening<'a>(line: &Line<'a>, listed: bool) -> Option<(String, &'a str)> {
    let (id, rest) = scan::id(line.text, "AC").filter(|_| line.is_statement())?;
    let text = scan::after_separator(rest).or_else(|| {
        let stands_out = line.kind != Kind::Prose || line.after_blank;
        (listed && stands_out).then(|| rest.trim_start_matches(['.', ')', '*']))
    })?;
    Some((id, text))
}

enum Form {
    Test,
    Command,
    Manual,
}

fn form(how: &str) -> Option<(Form, &str)> {
    let how = scan::undecorated(how).trim_start_matches('`');
    let test = || Some((Form::Test, named_test::after_kind(how)?));
    let command = || Some((Form::Command, scan::phrase(how, "command")?));
    let manual = || Some((Form::Manual, scan::any_phrase(how, &["manual", "manually"])?));
    test().or_else(command).or_else(manual)
}

fn verify(how: &str) -> Option<Verify> {
    // The whole of `command: … | expect: …` may be one code span.
    let how = scan::code(how)
        .map(|(inside, _)| inside)
        .filter(|inside| scan::label(inside, "command").is_some())
        .unwrap_or(how);
    match form(how)? {
        (Form::Manual, _) => Some(Verify::Manual),
        (Form::Test, rest) => Some(Verify::Test(named_test::all(rest).into_iter().next())),
        (Form::Command, rest) => {
            let quoted = || Some(rest.trim_start()).filter(|rest| rest.starts_with('`'));
            command(scan::after_separator(rest).or_else(quoted)?)
        }
    }
}

/// Returns `None` if it is unclear which text is the command, because a wrong guess would be executed.
fn command(text: &str) -> Option<Verify> {
    let is_set_off = |before: &str| {
        let before = before.trim_end_matches(['*', '_', ' ', '\t']);
        before.ends_with(['|', '\n', '–', '—', '→'])
            || (text.starts_with('`') && !before.ends_with(char::is_alphanumeric))
    };
    let labels = scan::labels(text, &["expect", "expects", "expected"]);
    let (written, expect) = match labels.iter().find(|(before, _)| is_set_off(before)) {
        Some((before, wording)) => (without_separator(before), Expect::read(wording)),
        None if labels.is_empty() || is_in_quotes(labels[0].0) => (text.trim_end(), Expect::SUCCESS),
        None => return None,
    };
    let command = match scan::code(written) {
        Some((_, rest)) if !rest.chars().all(|c| c.is_whitespace() || DASHES.contains(&c) || ".,;*".contains(c)) => {
            return None;
        }
        Some((inside, _)) if written.starts_with("```") && inside.contains('\n') => fenced(inside),
        _ if written.contains("\n\n") => return None,
        Some((inside, _)) => unwrapped(inside),
        None if written.starts_with('`') => return None,
        // Without quotes or a closing `expect:`, a second line could be either more of the command or a remark.
        None if labels.is_empty() && written.replace("\\\n", "").contains('\n') => return None,
        None => unwrapped(written),
    };
    let unfilled = command.starts_with('<') && command.ends_with('>');
    (!unfilled && !command.chars().all(|c| ".…".contains(c))).then_some(Verify::Command { command, expect })
}

fn is_in_quotes(before: &str) -> bool {
    ['\'', '"'].iter().any(|quote| before.matches(*quote).count() % 2 == 1)
}

fn without_separator(before: &str) -> &str {
    let before = before.trim_end_matches(['*', '_']).trim_end();
    before.strip_suffix("\\|").or(before.strip_suffix(['|', '–', '—', '→'])).unwrap_or(before).trim_end()
}

/// Joins a wrapped command into one line.
fn unwrapped(command: &str) -> String {
    command.trim().replace("\\\n", "").replace('\n', " ")
}

/// The lines of a fenced block, without its language and the indent of its list.
fn fenced(inside: &str) -> String {
    let lines = || inside.lines().skip(1);
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    lines().map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n").trim().to_owned()
}
