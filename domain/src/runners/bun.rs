//! `bun test`, through its JUnit reporter.

use std::io::BufRead;

use super::arguments::{
    clean, file_word, fixed, from_root, has_option, join, parse, without_options, without_positionals,
};
use super::junit::each_case;
use super::wrappers::launcher_length;
use super::{Call, Channel, NoResult, Place, REPORT_FILE, Runner, Selection, TestId, TestResults, TestStatus};
use crate::shell::Word;

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-t", "--test-name-pattern", "--timeout", "--rerun-each", "--retry", "--seed", "--coverage-reporter",
    "--coverage-dir", "--reporter", "--reporter-outfile", "--reporter-junit-suites", "--max-concurrency",
    "--path-ignore-patterns", "--files-from", "--shard", "--timings", "--environment", "--globals", "-r", "--preload",
    "--env-file", "--conditions", "-d", "--define", "--tsconfig-override",
];
#[rustfmt::skip]
const REPLACED: &[&str] = &[
    "--reporter", "--reporter-outfile", "--reporter-junit-suites", "--bail", "--watch", "--hot", "-u",
    "--update-snapshots", "--",
];
const SELECTING: &[&str] =
    &["-t", "--test-name-pattern", "--only", "--changed", "--shard", "--files-from", "--path-ignore-patterns"];
/// The case under which bun reports a file that does not load.
const LOAD_ERROR: &str = "(unhandled error)";

pub(super) struct Bun;

impl Runner for Bun {
    fn name(&self) -> &'static str {
        "bun test"
    }

    fn takes(&self, file: &str) -> bool {
        [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"].iter().any(|ending| file.ends_with(ending))
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        let start = launcher_length(words, &["bun"])?;
        let options = parse(&words[start..], &[]).iter().take_while(|argument| argument.option.is_some()).count();
        let is_test = words.get(start + options)?.text == "test";
        (is_test && !has_option(words, &["--cwd", "--help"])).then_some(start + options + 1)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let mut words = without_options(&call.arguments, REPLACED, VALUED);
        // Run the whole file: a table-driven test's titles may differ between the base and the change.
        if let Some(Selection { file, .. }) = selection {
            words = without_positionals(&without_options(&words, SELECTING, VALUED), VALUED);
            words.push(file_word(file.path, file.dir));
        }
        let report = fixed(&format!("--reporter=junit --reporter-outfile={REPORT_FILE}"));
        join(call.launcher.iter().chain(&report).chain(&words))
    }

    fn channel(&self) -> Channel {
        Channel::File
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        let mut results = TestResults::default();
        each_case(report, |case, suites| {
            let (unit, message) = (from_root(&case.file, place), clean(&case.message(), place));
            if case.name == LOAD_ERROR && case.status == TestStatus::Failed {
                results.add_load_error(unit, &message);
                return Ok(());
            }
            // The outermost suite is the file.
            let path = suites.iter().skip(1).chain([&case.name]).cloned().collect();
            results.add(TestId { unit, path }, case.status, &message)
        })?;
        Ok(results)
    }
}
