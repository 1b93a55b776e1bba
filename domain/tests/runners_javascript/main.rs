//! The JavaScript runners: how they are called, and what their reports say.

mod commands;
mod damaged;
mod recordings;

use caf_domain::Files;
use caf_domain::runners::{NoResult, Place, Selection, Suite, TestFile, TestResults};
use caf_domain::shell::Word;

/// Words are split at spaces. `·` stands for a space inside a word.
fn suite(call: &str) -> Option<Suite> {
    Suite::called_by(&call.split(' ').map(|word| Word::new(&word.replace('·', " "))).collect::<Vec<_>>())
}

/// What CAF runs in `dir` for `call`: everything, or only `file`.
fn command(call: &str, dir: &str, file: Option<&str>) -> String {
    let files = Files::default();
    let selection = file.map(|path| Selection { file: TestFile { path, dir, files: &files }, tests: &[] });
    suite(call).expect("the call runs tests").command(selection.as_ref())
}

fn read(call: &str, mut report: &[u8]) -> Result<TestResults, NoResult> {
    suite(call).expect("the call runs tests").read(&mut report, &Place { root: "/repo", dir: "" })
}
