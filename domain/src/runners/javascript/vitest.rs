//! Vitest.

use std::io::BufRead;

use super::options::Options;
use super::{is_script, jest_report, launcher};
use crate::runners::{Call, Channel, NoResult, Place, REPORT_FILE, Runner, Selection, TestResults};
use crate::shell::Word;

#[rustfmt::skip]
const OPTIONS: Options = Options {
    programs: &["vitest"],
    other_jobs: &[
        "bench", "list", "init", "typecheck", "related", "--merge-reports", "--help", "-h", "--version", "-v",
    ],
    valued: &[
        "-c", "--config", "-r", "--root", "--dir", "--workspace", "--project", "--mode", "--environment", "--pool",
        "--browser.name", "--browser.provider", "--configLoader", "--exclude", "--maxWorkers", "--minWorkers",
        "--testTimeout", "--test-timeout", "--hookTimeout", "--retry", "--bail", "--shard", "-t", "--testNamePattern",
        "--reporter", "--outputFile", "--outputFile.json", "--outputFile.junit", "--coverage.reporter",
        "--coverage.provider", "--coverage.include", "--coverage.exclude", "--typecheck.tsconfig",
    ],
    lists: &[],
    replaced: &[
        "--reporter", "--outputFile", "--run", "-w", "--watch", "--no-watch", "--ui", "--open", "--bail", "-u",
        "--update",
    ],
    filters: &["-t", "--testNamePattern", "--changed", "--shard", "--coverage", "--no-coverage"],
    before_file: "--no-coverage",
};

pub(super) struct Vitest;

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn takes(&self, file: &str) -> bool {
        is_script(file)
    }

    fn isolates_units(&self) -> bool {
        true
    }

    fn channel(&self) -> Channel {
        Channel::File
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        OPTIONS.called_by(words)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let mut call = call.clone();
        let subcommand = launcher::leading_options(&call.arguments, OPTIONS.valued);
        if call.arguments.get(subcommand).is_some_and(|word| matches!(word.text.as_str(), "run" | "watch" | "dev")) {
            call.arguments.remove(subcommand);
        }
        let added = format!("run --reporter=default --reporter=json --outputFile.json={REPORT_FILE} --bail=0");
        OPTIONS.command(&call, selection, &added)
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        jest_report::read(report, place)
    }
}
