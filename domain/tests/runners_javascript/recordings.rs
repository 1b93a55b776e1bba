//! What the real runners reported on the projects in `fixtures/runners/<runner>/sample`.
//!
//! A recording's first line is the command, and the rest is the report. To make one, install the version in its name
//! in a copy of the sample, run the command there with `CI=true`, and write `/repo` for the copy's path.

use std::fmt::Write;
use std::fs;

use caf_domain::Files;
use caf_domain::runners::{NoResult, Place, TestFile, TestResults};

use crate::{command, read, suite};

/// Each recording, with the project's call and the file that was selected.
pub const RECORDINGS: &[(&str, &str, Option<&str>)] = &[
    ("jest/24", "jest --bail", None),
    ("jest/30", "jest --watchAll --reporters summary", None),
    ("jest/30-one-file", "jest --coverage -t totals cart", Some("test/only.test.js")),
    ("jest/react-scripts-5", "react-scripts test --roots test --testMatch '**/*.test.js'", Some("test/only.test.js")),
    ("vitest/0.34", "vitest", None),
    ("vitest/4", "vitest watch --reporter dot", None),
    ("vitest/4-one-file", "vitest run --coverage -t totals cart", Some("test/retry.test.js")),
    ("mocha/3", "istanbul cover _mocha -- --opts /dev/null --bail", None),
    ("mocha/6", "mocha", None),
    ("mocha/11", "nyc mocha -R spec", None),
    ("mocha/11-only", "c8 --100 mocha --grep totals test", Some("odd/only.js")),
    ("mocha/11-broken", "mocha", Some("odd/broken.js")),
    ("node/20", "node --test", None),
    ("node/24", "node --test --test-reporter tap", None),
    ("node/20-tsx", "tsx --test --test-name-pattern totals test/*.js", Some("odd/typed.ts")),
    ("ava/3", "ava", None),
    ("ava/6", "ava --verbose", None),
    ("ava/6-one-file", "ava --match totals", Some("test/only.js")),
    ("tape/4", "tape test/*.js", None),
    ("tape/5", "tape 'test/*.js'", None),
    ("tape/5-only", "tape test/*.js", Some("odd/only.js")),
    ("tape/5-broken", "tape test/*.js", Some("odd/broken.js")),
];

/// The command and the report.
pub fn recording(name: &str) -> (String, String) {
    let text = fs::read_to_string(format!("{}/../fixtures/runners/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (command, report) = text.split_once('\n').unwrap();
    (command.into(), report.into())
}

fn describe(results: Result<TestResults, NoResult>) -> String {
    let results = match results {
        Ok(results) => results,
        Err(NoResult(reason)) => return format!("No result: {reason}\n"),
    };
    let tests = results.tests().map(|(id, result)| (format!("{:?} {id}", result.status), &result.message));
    let errors = results.load_errors().iter().map(|error| (format!("Load error {:?}", error.unit), &error.message));
    let mut text = String::new();
    for (heading, message) in tests.chain(errors) {
        assert!(!message.contains('\x1b') && !message.contains("/repo/"), "{message}");
        writeln!(text, "{heading}").unwrap();
        for line in message.lines().filter(|line| !line.trim().is_empty()).take(3) {
            writeln!(text, "    {line}").unwrap();
        }
    }
    text
}

#[test]
fn recordings_are_of_the_commands_that_caf_runs() {
    for (name, call, file) in RECORDINGS {
        assert_eq!(recording(name).0, command(call, "", *file), "{name}");
    }
}

#[test]
fn each_report_is_read_test_by_test() {
    for runner in ["jest", "vitest", "mocha", "node", "ava", "tape"] {
        let own = RECORDINGS.iter().filter(|(name, ..)| name.starts_with(runner));
        let texts =
            own.map(|(name, call, _)| format!("# {name}\n{}", describe(read(call, recording(name).1.as_bytes()))));
        insta::assert_snapshot!(runner, texts.collect::<Vec<_>>().join("\n"));
    }
}

#[test]
fn a_test_is_in_its_file_from_the_root_or_in_any_if_the_runner_names_none() {
    let files = Files::default();
    let holds = |name, call, path| {
        let (suite, report) = (suite(call).unwrap(), recording(name).1.replace("/repo/", "/repo/web/"));
        let results = suite.read(&mut report.as_bytes(), &Place { root: "/repo", dir: "web" }).unwrap();
        results.tests().any(|(id, _)| suite.is_in(id, &TestFile { path, dir: "web", files: &files }))
    };
    for (name, call, file) in [
        ("jest/30", "jest", "web/test/cart.test.js"),
        ("node/24", "node --test", "web/test/cart.test.js"),
        ("mocha/11", "mocha", "web/test/cart.js"),
    ] {
        assert!(holds(name, call, file) && !holds(name, call, &file["web/".len()..]), "{name}");
    }
    assert!(holds("mocha/3", "mocha", "web/any.js") && holds("ava/6", "ava", "web/any.js"));
}

#[test]
fn an_old_jest_may_give_any_value_as_a_title() {
    let report = r#"{"numTotalTests": 1, "testResults": [{"name": "/repo/a.test.js", "status": "passed",
        "assertionResults": [{"ancestorTitles": [7], "title": [2010,1], "status": "passed"}]}]}"#;
    let results = read("jest", report.as_bytes()).unwrap();
    assert_eq!(results.tests().map(|(id, _)| id.to_string()).collect::<Vec<_>>(), ["a.test.js::7 > [2010,1]"]);
}
