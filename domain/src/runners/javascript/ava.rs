//! AVA.
//!
//! Its report names no files. When it runs several, it puts a shortened path before each title, which CAF reads as
//! suites.

use std::io::BufRead;
use std::sync::LazyLock;

use regex::Regex;

use super::options::Options;
use super::tap::{self, Entry};
use super::{check_total, is_script, may_be_in};
use crate::runners::arguments::{clean, from_root};
use crate::runners::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults, TestStatus};
use crate::shell::Word;

#[rustfmt::skip]
const OPTIONS: Options = Options {
    programs: &["ava"],
    other_jobs: &["debug", "reset-cache", "--help", "--version"],
    valued: &["--config", "-c", "--concurrency", "-m", "--match", "-T", "--timeout", "--node-arguments"],
    lists: &[],
    replaced: &[
        "-t", "--tap", "-v", "--verbose", "-w", "--watch", "--fail-fast", "--no-fail-fast", "-u", "--update-snapshots",
    ],
    filters: &["-m", "--match"],
    before_file: "",
};

/// Errors that AVA reports like failed tests. The capture group, if there is one, is the file.
static NOT_A_TEST: LazyLock<Regex> = LazyLock::new(|| {
    let titles = [
        r"^(.+) exited (?:with a non-zero exit code|due to )",
        r"^(?:No tests found in|Exiting due to process\.exit\(\) when running) ([^,]+)",
        r"^(?:Exited because no new tests completed|Couldn.t find any)",
        r"(?:^| › )(?:before|after)(?:Each)?(?:\.always)? hook(?: for |$)",
        // An uncaught error, or the place of a syntax error.
        r"^\w*Error(?: \[\w+\])?: |^(?:file://)?/\S+:\d+$",
    ];
    Regex::new(&titles.join("|")).expect("the pattern is valid")
});

pub(super) struct Ava;

impl Runner for Ava {
    fn name(&self) -> &'static str {
        "ava"
    }

    fn takes(&self, file: &str) -> bool {
        is_script(file)
    }

    fn isolates_units(&self) -> bool {
        true
    }

    fn channel(&self) -> Channel {
        Channel::Output
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        OPTIONS.called_by(words)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        OPTIONS.command(call, selection, "--tap --no-fail-fast")
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        let (mut results, mut passed) = (TestResults::default(), 0);
        let totals = tap::read(report, |entry| {
            let Entry::Point(point) = entry else { return Ok(()) };
            // AVA gives nearly every failure this name, whatever was thrown.
            let details = clean(point.details.trim_start_matches("name: AssertionError\n"), place);
            if point.status == TestStatus::Failed
                && let Some(found) = NOT_A_TEST.captures(&point.title)
            {
                let file = found.iter().skip(1).flatten().next().map(|file| from_root(file.as_str(), place));
                results.add_load_error(file.unwrap_or_default(), &format!("{}\n{details}", clean(&point.title, place)));
                return Ok(());
            }
            passed += usize::from(point.status == TestStatus::Passed);
            let path = point.title.split(" › ").map(String::from).collect();
            results.add(TestId { unit: String::new(), path }, point.status, &details)
        })?;
        // Check the passes, not the TAP plan, which leaves out hooks and crashes and counts tests that never ran.
        check_total("passes", totals.passed, passed)?;
        Ok(results)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        may_be_in(test, file)
    }
}
