//! Runners of JavaScript and TypeScript.

mod ava;
mod jest;
mod jest_report;
mod json;
mod launcher;
mod mocha;
mod mocha_report;
mod node;
mod node_report;
mod options;
mod tap;
mod tape;
mod vitest;

use super::{NoResult, Runner, TestFile, TestId};

pub(super) const ALL: &[&dyn Runner] =
    &[&vitest::Vitest, &jest::Jest, &mocha::Mocha, &node::Node, &ava::Ava, &tape::Tape];

fn is_script(file: &str) -> bool {
    let endings = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
    file.rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
}

/// For runners that may not report files. A test with no file could be in any; only a run of that one file can tell.
fn may_be_in(test: &TestId, file: &TestFile) -> bool {
    test.unit.is_empty() || test.unit == file.path
}

fn cut_off() -> NoResult {
    NoResult("the report is cut off".into())
}

fn check_total(what: &str, claimed: usize, found: usize) -> Result<(), NoResult> {
    if claimed == found {
        Ok(())
    } else {
        Err(NoResult(format!("the report counts {claimed} {what} but lists {found}")))
    }
}
