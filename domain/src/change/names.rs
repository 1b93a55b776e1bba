//! Finds the tests that a name refers to, allowing for the ways that people and agents write names.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::name_pattern::{Fit, JOIN, MAYBE_JOIN, Pattern};
use super::{paths, tokens};
use crate::runners::TestId;

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
/// How many places in a name are tried as the start of a remark.
const MAX_REMARKS: usize = 6;

/// The tests that `name` refers to, among those of one file. `None` if there are none.
///
/// A name is a title, preceded by any number of its suites. A title that several suites share matches all of those
/// tests, and so does the name of a table or a suite. The strictest interpretation that matches any test wins.
pub fn matching<'t>(name: &str, tests: &[&'t TestId]) -> Option<Vec<&'t TestId>> {
    let readings = readings(name);
    [Leniency::Exact, Leniency::Spacing, Leniency::Case].into_iter().find_map(|leniency| {
        let spelled: Vec<_> = tests.iter().map(|test| spellings(test, leniency)).collect();
        readings.iter().find_map(|(name, may_be_suite)| {
            let name = leniency.applied(name);
            [false, true].into_iter().find_map(|has_placeholders| {
                let pattern = Pattern::of(&name, has_placeholders, leniency > Leniency::Exact)?;
                let fit = |texts: &Vec<String>| texts.iter().filter_map(|text| pattern.fit(text)).max();
                chosen(tests, &spelled.iter().map(fit).collect::<Vec<_>>(), *may_be_suite)
            })
        })
    })
}

/// The function of a parameterized test: `test_x` for pytest's `test_x[a]`, and `adds` for JUnit's `adds(int)[1]`.
pub fn table_of(test: &TestId) -> Option<&str> {
    let (function, _) = test.title().split_once(['[', '('])?;
    let is_function = !function.is_empty() && function.chars().all(tokens::is_word_character);
    (is_function && !paths::is_javascript(&test.unit)).then_some(function)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Leniency {
    Exact,
    /// Ignores differences in white space and quotes, underscores for spaces, and suites that mocha joins with spaces.
    Spacing,
    /// Also ignores letter case.
    Case,
}

impl Leniency {
    fn applied(self, text: &str) -> String {
        let spaced = || text.replace(QUOTES, "").split_whitespace().collect::<Vec<_>>().join(" ");
        match self {
            Self::Exact => text.to_owned(),
            Self::Spacing => spaced(),
            Self::Case => spaced().to_lowercase(),
        }
    }
}

/// The tests with that title and their subtests, or else those in a suite of that name.
fn chosen<'t>(tests: &[&'t TestId], fits: &[Option<Fit>], may_be_suite: bool) -> Option<Vec<&'t TestId>> {
    let with = |least| tests.iter().zip(fits).filter(move |(_, fit)| **fit >= Some(least)).map(|(test, _)| *test);
    let titled: BTreeSet<&[String]> = with(Fit::Title).map(|test| &test.path[..]).collect();
    let is_meant = |test: &&TestId| {
        (titled.is_empty() && may_be_suite) || (1..=test.path.len()).any(|depth| titled.contains(&test.path[..depth]))
    };
    Some(with(Fit::Suite).filter(is_meant).collect::<Vec<_>>()).filter(|found| !found.is_empty())
}

/// `name`, and then shorter forms with trailing remarks removed. Each comes with whether it may name a suite.
fn readings(name: &str) -> Vec<(&str, bool)> {
    static REMARK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\s[(\[]|\s(?:--?|–|\|)\s|—|;").expect("the pattern is valid"));
    let name = name.trim();
    let remarks: Vec<_> = REMARK.find_iter(name).take(MAX_REMARKS).map(|found| name.split_at(found.start())).collect();
    let mut readings = Vec::new();
    for (head, remark) in remarks.into_iter().chain([(name, "")]).rev() {
        let is_bracketed = remark.trim_start().starts_with(['(', '[']);
        // `a (b) c` has no remark at its end.
        if is_bracketed && !remark.trim_end_matches('.').ends_with([')', ']']) && !REMARK.is_match(remark.trim_start())
        {
            continue;
        }
        let head = head.trim_end();
        let unstopped = head.strip_suffix('.').unwrap_or(head);
        let unquoted = unstopped.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(QUOTES)).unwrap_or(unstopped);
        // In `abroad - ships free`, the remark may be a missing test's title, so don't match the whole suite.
        let may_be_suite = remark.is_empty() || is_bracketed;
        readings.extend([head, unstopped, unquoted, unquoted.trim_end_matches("()")].map(|text| (text, may_be_suite)));
    }
    readings.dedup();
    readings
}

/// The ways to write the whole path of `test`, each part after a [`JOIN`].
fn spellings(test: &TestId, leniency: Leniency) -> Vec<String> {
    let path: Vec<&str> = test.path.iter().map(String::as_str).collect();
    let Some((&title, suites)) = path.split_last() else { return Vec::new() };
    let mut paths = vec![path.clone()];
    paths.extend(table_of(test).map(|function| [suites, &[function]].concat()));
    if paths::is_rust(&test.unit) {
        let target = paths::file_name(paths::module(&test.unit));
        let untested: Vec<_> = suites.iter().copied().filter(|suite| *suite != "tests").chain([title]).collect();
        for path in [path.clone(), untested] {
            paths.extend(["crate", target].map(|root| [&[root], &path[..]].concat()));
        }
        paths.extend(suites.is_empty().then(|| vec!["tests", title]));
    } else if !paths::is_code(&test.unit) {
        // The unit is a module, package or class, and may be written before the path.
        let unit: Vec<_> = tokens::words(&test.unit).collect();
        paths.iter_mut().for_each(|path| *path = [&unit[..], &path[..]].concat());
    }
    let mut texts: Vec<String> = paths
        .iter()
        .map(|path| path.iter().map(|part| format!("{JOIN}{}", leniency.applied(part))).collect())
        .collect();
    // Mocha joins its suites with spaces, so any word of them may be where one starts.
    if let ([suites], true) = (suites, leniency > Leniency::Exact && paths::is_javascript(&test.unit)) {
        let words: String = leniency.applied(suites).split(' ').map(|word| format!("{MAYBE_JOIN}{word}")).collect();
        texts.push(format!("{words}{JOIN}{}", leniency.applied(title)));
    }
    texts
}
