//! Mocha, from version 3 on.

use std::io::BufRead;

use super::options::Options;
use super::{is_script, launcher, may_be_in, mocha_report};
use crate::runners::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults};
use crate::shell::Word;

#[rustfmt::skip]
const MOCHA: Options = Options {
    programs: &["mocha", "_mocha", "ts-mocha"],
    other_jobs: &["init", "--help", "-h", "--version", "-V", "--list-reporters", "--list-interfaces"],
    valued: &[
        "-r", "--require", "--import", "--loader", "--experimental-loader", "--file", "--compilers", "--config",
        "--package", "--opts", "--project", "--extension", "--ignore", "--exclude", "--spec", "-g", "--grep", "-f",
        "--fgrep", "-R", "--reporter", "-O", "--reporter-option", "--reporter-options", "-t", "--timeout", "--timeouts",
        "-s", "--slow", "-u", "--ui", "-j", "--jobs", "-n", "--node-option", "--retries", "--global", "--globals",
        "--watch-files", "--watch-ignore", "--watch-extensions",
    ],
    lists: &[],
    replaced: &[
        "-R", "--reporter", "-O", "--reporter-option", "--reporter-options", "-w", "--watch", "-b", "--bail", "--exit",
        "--no-exit", "--dry-run",
    ],
    filters: &["--spec", "-g", "--grep", "-f", "--fgrep", "-i", "--invert"],
    before_file: "",
};

pub(super) struct Mocha;

impl Runner for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn takes(&self, file: &str) -> bool {
        is_script(file)
    }

    fn channel(&self) -> Channel {
        Channel::Output
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        MOCHA.called_by(words)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        // Choose options by the installed version, since old versions reject unknown ones. Up to version 3, Mocha exits
        // without `--exit`. From version 6, `--no-…` overrides a settings file.
        let mocha = launcher::without_coverage(&call.launcher, MOCHA.programs);
        let added = format!(
            "--reporter json $(case $({mocha} --version) in ([0-3].*) ;; ([45].*) echo --exit ;; \
             (*) echo --exit --no-bail --no-watch --no-dry-run ;; esac)"
        );
        // To ts-mocha, `-p` names the TypeScript project. To Mocha it is `--parallel`.
        let is_ts_mocha = launcher::length(&call.launcher, &["ts-mocha"]).is_some();
        let valued = [MOCHA.valued, if is_ts_mocha { &["-p"] } else { &[] }].concat();
        Options { valued: &valued, ..MOCHA }.command(call, selection, &added)
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        mocha_report::read(report, place)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        may_be_in(test, file)
    }
}
