//! Mocha's JSON report, which it prints among whatever the tests print.

use std::collections::HashSet;
use std::io::{BufRead, Read};

use serde::Deserialize;

use super::check_total;
use super::json::{Text, refusal};
use crate::runners::arguments::{clean, from_root};
use crate::runners::{NoResult, Place, TestId, TestResults, TestStatus};

/// The report is found by its second line, since a test's output may share the first.
const SECOND_LINE: &[u8] = b"  \"stats\": {\n";
const MAX_PIECE_BYTES: u64 = 1 << 16;

#[derive(Deserialize)]
struct Report {
    stats: Totals,
    tests: HashSet<Listed>,
    pending: Vec<Test>,
    failures: Vec<Test>,
    passes: Vec<Test>,
}

#[derive(Deserialize)]
struct Totals {
    passes: usize,
    pending: usize,
    failures: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    title: Text,
    full_title: Text,
    /// Absent in old versions.
    file: Option<Text>,
    #[serde(default)]
    err: Failure,
}

/// An entry of the `tests` list. Only the title is kept, since every test is listed again with its result.
#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    full_title: Text,
}

#[derive(Default, Deserialize)]
struct Failure {
    message: Option<Text>,
    stack: Option<Text>,
}

pub(super) fn read(output: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
    let report = find(output)?;
    check_total("passes", report.stats.passes, report.passes.len())?;
    check_total("pending tests", report.stats.pending, report.pending.len())?;
    check_total("failures", report.stats.failures, report.failures.len())?;

    let mut results = TestResults::default();
    for (tests, status) in [(report.passes, TestStatus::Passed), (report.pending, TestStatus::Skipped)] {
        for test in tests {
            results.add(test.id(place), status, "")?;
        }
    }
    for failure in report.failures {
        let (id, message) = (failure.id(place), clean(&failure.err.text(), place));
        // A hook, or an error outside any test, is among the failures but not among the tests.
        if report.tests.contains(&Listed { full_title: failure.full_title }) {
            results.add(id, TestStatus::Failed, &message)?;
        } else {
            let (cause, rest) = message.split_once('\n').unwrap_or((&message, ""));
            results.add_load_error(&id.unit, &format!("{cause}\nIn {}\n{rest}", clean(&id.name(), place)));
        }
    }
    Ok(results)
}

/// Finds the report in the output. The last text that starts like a report must parse, and no earlier one may.
fn find(output: &mut dyn BufRead) -> Result<Report, NoResult> {
    let (mut found, mut line) = (Err(NoResult("mocha printed no report".into())), Vec::new());
    let unreadable = |error| NoResult(format!("the output cannot be read ({error})"));
    while output.take(MAX_PIECE_BYTES).read_until(b'\n', &mut line).map_err(unreadable)? > 0 {
        if line == SECOND_LINE {
            if found.is_ok() {
                return Err(NoResult("the output has more than one report".into()));
            }
            let json = b"{".chain(SECOND_LINE).chain(&mut *output);
            found = Report::deserialize(&mut serde_json::Deserializer::from_reader(json)).map_err(refusal);
        }
        line.clear();
    }
    found
}

impl Test {
    fn id(&self, place: &Place) -> TestId {
        let suites = self.full_title.strip_suffix(&*self.title).unwrap_or(&self.full_title).trim();
        let path = Some(suites).filter(|suites| !suites.is_empty()).into_iter().chain([&*self.title]);
        let unit = self.file.as_ref().map(|file| from_root(file, place)).unwrap_or_default();
        TestId { unit, path: path.map(String::from).collect() }
    }
}

impl Failure {
    /// The stack, preceded by the message if the stack lacks it, as it does when the message was changed later.
    fn text(&self) -> String {
        let (message, stack) = (self.message.as_deref().unwrap_or_default(), self.stack.as_deref().unwrap_or_default());
        if stack.contains(message) { stack.into() } else { format!("{message}\n{stack}") }
    }
}
