//! Jest's JSON report, which Vitest writes too.

use std::io::{BufRead, BufReader};

use serde::Deserialize;

use super::check_total;
use super::json::{Text, Title, refusal};
use crate::runners::arguments::{clean, from_root};
use crate::runners::{NoResult, Place, TestId, TestResults, TestStatus};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    num_total_tests: usize,
    #[serde(default)]
    was_interrupted: bool,
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: Text,
    status: Status,
    message: Option<Text>,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<Title>,
    title: Title,
    status: Status,
    /// Written as `test.failing`, so that it passes when its body fails.
    #[serde(default)]
    failing: bool,
    failure_messages: Option<Vec<Text>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    #[serde(other)]
    Other,
}

pub(super) fn read(report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
    // serde_json takes one byte at a time, which is fast only from a `BufReader`.
    let report: Report = serde_json::from_reader(BufReader::new(report)).map_err(refusal)?;
    if report.was_interrupted {
        return Err(NoResult("the run was interrupted".into()));
    }
    let found = report.test_results.iter().map(|file| file.assertion_results.len()).sum();
    check_total("tests", report.num_total_tests, found)?;

    let mut results = TestResults::default();
    for file in report.test_results {
        let unit = from_root(&file.name, place);
        if let Some(message) = file.own_error(place) {
            results.add_load_error(&unit, &message);
        }
        for test in file.assertion_results {
            let (status, message) = test.outcome(place);
            // Vitest before version 2 starts with a suite that has no title.
            let suites = test.ancestor_titles.into_iter().skip_while(|suite| suite.0.is_empty());
            let path = suites.chain([test.title]).map(|Title(text)| text.0).collect();
            results.add(TestId { unit: unit.clone(), path }, status, &message)?;
        }
    }
    Ok(results)
}

impl File {
    /// An error in the file outside its tests. Old versions of Vitest report such a file as passed.
    fn own_error(&self, place: &Place) -> Option<String> {
        let message = clean(self.message.as_deref().unwrap_or_default(), place);
        if let Some((_, cause)) = message.split_once("● Test suite failed to run") {
            return Some(cause.into());
        }
        // Ignore a message that starts with a bullet, which is only Jest repeating the failed tests.
        if message.trim_start().starts_with(|first| first != '●') {
            return Some(message);
        }
        let is_explained = self.assertion_results.iter().any(|test| test.status == Status::Failed);
        (self.status == Status::Failed && !is_explained).then(|| "The file failed outside its tests.".into())
    }
}

impl Test {
    fn outcome(&self, place: &Place) -> (TestStatus, String) {
        match self.status {
            Status::Passed if self.failing => (TestStatus::Skipped, "It is expected to fail.".into()),
            Status::Passed => (TestStatus::Passed, String::new()),
            Status::Other => (TestStatus::Skipped, String::new()),
            Status::Failed => {
                let mut messages: Vec<_> =
                    self.failure_messages.iter().flatten().map(|text| clean(text, place)).collect();
                // A retried test has one message for each try.
                messages.dedup();
                (TestStatus::Failed, messages.join("\n"))
            }
        }
    }
}
