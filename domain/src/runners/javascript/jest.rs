//! Jest, on its own or inside a kit such as `react-scripts test`.

use std::io::BufRead;

use super::options::Options;
use super::{is_script, jest_report};
use crate::runners::{Call, Channel, NoResult, Place, REPORT_FILE, Runner, Selection, TestResults};
use crate::shell::Word;

#[rustfmt::skip]
const JEST: Options = Options {
    programs: &["jest"],
    other_jobs: &["--help", "-h", "--version", "-v", "--init", "--listTests", "--showConfig", "--clearCache"],
    valued: &[
        "-c", "--config", "--env", "--testEnvironment", "--testEnvironmentOptions", "--rootDir", "--preset", "-w",
        "--maxWorkers", "--maxConcurrency", "--testTimeout", "--testRunner", "--runner", "--resolver", "--transform",
        "--globals", "--globalSetup", "--globalTeardown", "--moduleNameMapper", "--cacheDirectory", "--testSequencer",
        "--workerIdleMemoryLimit", "--seed", "--shard", "--filter", "-t", "--testNamePattern", "--changedSince",
        "--outputFile", "--testResultsProcessor", "--coverageDirectory", "--coverageProvider", "--coverageThreshold",
        "--collectCoverageFrom",
    ],
    lists: &[
        "--reporters", "--projects", "--selectProjects", "--ignoreProjects", "--roots", "--setupFiles",
        "--setupFilesAfterEnv", "--testMatch", "--testRegex", "--testPathIgnorePatterns", "--modulePaths",
        "--moduleDirectories", "--moduleFileExtensions", "--modulePathIgnorePatterns", "--transformIgnorePatterns",
        "--snapshotSerializers", "--coverageReporters", "--coveragePathIgnorePatterns",
    ],
    replaced: &[
        "--reporters", "--json", "--outputFile", "--testResultsProcessor", "--watch", "--watchAll", "--no-watch",
        "--no-watchAll", "-b", "--bail", "--forceExit", "-u", "--updateSnapshot", "-f", "--onlyFailures",
    ],
    filters: &[
        "-t", "--testNamePattern", "--testPathPattern", "--testPathPatterns", "--runTestsByPath", "--findRelatedTests",
        "-o", "--onlyChanged", "--changedSince", "--lastCommit", "--shard", "--coverage", "--collectCoverage",
        "--no-coverage",
    ],
    before_file: "--coverage=false --runTestsByPath",
};

/// Toolkits whose `test` subcommand passes its arguments to Jest.
const KITS: Options = Options { programs: &["react-scripts", "react-app-rewired", "craco", "tsdx", "dts"], ..JEST };

pub(super) struct Jest;

impl Runner for Jest {
    fn name(&self) -> &'static str {
        "jest"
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
        JEST.called_by(words).or_else(|| {
            let length = KITS.called_by(words)?;
            (words.get(length)?.text == "test").then_some(length + 1)
        })
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let added =
            format!("--reporters=default --json --outputFile={REPORT_FILE} --bail=0 --watchAll=false --forceExit");
        JEST.command(call, selection, &added)
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        jest_report::read(report, place)
    }
}
