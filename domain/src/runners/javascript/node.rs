//! Node's own runner: `node --test` and `tsx --test`.

use std::io::BufRead;

use super::options::Options;
use super::{is_script, launcher, node_report};
use crate::runners::{Call, Channel, NoResult, Place, REPORT_FILE, Runner, Selection, TestResults};
use crate::shell::{Word, quote};

#[rustfmt::skip]
pub(super) const VALUED: &[&str] = &[
    "-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions", "--env-file",
    "--env-file-if-exists", "--disable-warning", "--unhandled-rejections", "--tsconfig", "--watch-path",
    "--test-reporter", "--test-reporter-destination", "--test-name-pattern", "--test-skip-pattern", "--test-shard",
    "--test-concurrency", "--test-timeout", "--test-isolation", "--experimental-test-isolation", "--test-global-setup",
    "--test-rerun-failures", "--test-coverage-include", "--test-coverage-exclude", "--test-coverage-lines",
    "--test-coverage-branches", "--test-coverage-functions",
];

#[rustfmt::skip]
const OPTIONS: Options = Options {
    programs: &["node", "tsx"],
    other_jobs: &["--help", "-h", "--version", "-v"],
    valued: VALUED,
    lists: &[],
    replaced: &[
        "--test", "--test-reporter", "--test-reporter-destination", "--watch", "--watch-path",
        "--test-update-snapshots", "--test-rerun-failures",
    ],
    filters: &[
        "--test-name-pattern", "--test-skip-pattern", "--test-only", "--test-shard", "--experimental-test-coverage",
        "--test-coverage-lines", "--test-coverage-branches", "--test-coverage-functions",
    ],
    before_file: "",
};

pub(super) struct Node;

impl Runner for Node {
    fn name(&self) -> &'static str {
        "node --test"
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
        let length = OPTIONS.called_by(words)?;
        // After a script's name, `--test` is that script's option.
        let own = launcher::leading_options(&words[length..], VALUED);
        words[length..][..own].iter().any(|word| word.text == "--test").then_some(length)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        let added = format!(
            "--test --test-reporter=spec --test-reporter-destination=stdout \
             --test-reporter={} --test-reporter-destination={REPORT_FILE}",
            quote(node_report::REPORTER)
        );
        OPTIONS.command(call, selection, &added)
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        node_report::read(report, place)
    }
}
