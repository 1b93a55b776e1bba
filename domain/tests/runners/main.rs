//! The test runners: the commands that make them report, and the reading of what they really wrote.

mod commands;
mod files;
mod hostile;
mod reports;

use std::fmt::Write;

use caf_domain::runners::{NoResult, Place, Suite, TestId, TestResults, read_junit};
use caf_domain::shell::Word;

/// Stands for a call in [`read`], for reports that no runner of CAF's asks for.
const JUNIT: &str = "junit";

/// Each file of `fixtures/runners/`, the call that it is of, and the folder that the call ran in.
const RECORDINGS: &[(&str, &str, &str)] = &[
    ("junit/ctest.xml", JUNIT, ""),
    ("junit/gradle.xml", JUNIT, ""),
    ("junit/phpunit.xml", JUNIT, ""),
    ("junit/rspec.xml", JUNIT, ""),
    ("junit/surefire.xml", JUNIT, ""),
    ("pytest/6.xml", "pytest", "api"),
    ("pytest/9.xml", "pytest", "api"),
    ("pytest/stopped.xml", "pytest", ""),
    ("unittest/3.8.txt", "python -m unittest", ""),
    ("unittest/3.8-skipped-class.txt", "python -m unittest", ""),
    ("unittest/3.12.1.txt", "python -m unittest", ""),
    ("unittest/3.13.txt", "python -m unittest", ""),
    ("django/3.13.txt", "python manage.py test", ""),
    ("cargo/workspace.txt", "cargo test", ""),
    ("cargo/one-thread.txt", "cargo test", ""),
    ("cargo/merged-doc-tests.txt", "cargo test", ""),
    ("cargo/compile-error.txt", "cargo test", ""),
    ("go/1.19.txt", "go test", ""),
    ("go/1.26.txt", "go test", ""),
    ("bun/1.5.xml", "bun test", ""),
];

/// The words of `call` are split at spaces.
fn suite(call: &str) -> Option<Suite> {
    Suite::called_by(&call.split(' ').map(Word::new).collect::<Vec<_>>())
}

fn recording(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../fixtures/runners/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(call: &str, dir: &str, mut report: &[u8]) -> Result<TestResults, NoResult> {
    let place = Place { root: "/repo", dir };
    if call == JUNIT {
        let mut results = TestResults::default();
        return read_junit(&mut report, &place, &mut results).map(|()| results);
    }
    suite(call).unwrap().read(&mut report, &place)
}

/// `text` is written as `unit > suite > title`.
fn id(text: &str) -> TestId {
    let mut parts = text.split(" > ").map(str::to_owned);
    TestId { unit: parts.next().unwrap(), path: parts.collect() }
}

/// With the first lines of each message.
fn show(results: &TestResults) -> String {
    let tests = results.tests().map(|(id, result)| (format!("{:?} {id}", result.status), &result.message));
    let errors = results.load_errors().iter().map(|error| (format!("LoadError {}", error.unit), &error.message));
    let mut text = String::new();
    for (heading, message) in tests.chain(errors) {
        writeln!(text, "{}", heading.trim_end()).unwrap();
        for line in message.lines().take_while(|line| !line.is_empty()).take(4) {
            writeln!(text, "    {line}").unwrap();
        }
    }
    text
}
