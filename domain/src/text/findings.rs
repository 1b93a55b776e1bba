//! Why a check, command or test has its result.

use super::markdown::{code_block, code_span, cut, inline};
use super::page::lines;
use super::reason::listed;
use crate::{Reason, RedTest, TestChange, TestChangeKind};

const ROOM_FOR_MESSAGES: usize = 10_000;

/// A clause that starts in lower case, on one line.
pub(super) fn reason(reason: &Reason) -> String {
    let span = |text: &String| code_span(cut(text, 200));
    match reason {
        Reason::NotAdmitted => "the sandbox is off, and `allowedCommands` does not allow this command".into(),
        Reason::TooManyCriteria => "the spec has more than 200 commands and tests".into(),
        Reason::OtherWording => "its `expect:` is neither an exit code nor quoted text".into(),
        Reason::NoRunner => "CAF knows no test runner for this file (see `verify.testCommand`)".into(),
        Reason::ExitCodeOnly => {
            "the test command exits 0, but no report says which test ran (see `verify.reports`)".into()
        }
        Reason::NoSuchFile => "there is no such file".into(),
        Reason::NoSuchTest(names) if names.is_empty() => "the file has no test of that name".into(),
        Reason::NoSuchTest(names) => format!("the file has no test of that name, only {}", listed(names, span)),
        Reason::NotCollected => "the project's test runner does not run this test".into(),
        Reason::Skipped => "it is skipped".into(),
        Reason::Flaky => "it is flaky: it passed and failed on the same code".into(),
        Reason::FlakyOnBase => "it is flaky on the base".into(),
        Reason::OutOfTime => "it timed out".into(),
        Reason::OverLimit(limit) => format!("it {limit}"),
        Reason::OutOfTimeOnBase => "it did not finish on the base".into(),
        Reason::NoResult(why) => format!("there is no result: {}", inline(why, 300)),
        Reason::DidNotRunOnBase => "it could not be run on the base".into(),
        Reason::BaseLacks(name) => format!("the base lacks {}", span(name)),
        Reason::MissingTool(cure) => format!("a program that it needs is missing. {}", cure.trim_end_matches('.')),
        Reason::LacksWhatBaseLacks(cause) => format!(
            "it fails with the same error as tests on the base ({}). Provide what is missing with `hooks.setup`, `passEnv` or, for a service, `sandbox.allowHosts`",
            span(cause)
        ),
        Reason::RedTests(tests) => format!("{} failed", listed(tests, |test| span(&test.name))),
        Reason::RedOnBase(1) => "one test fails on the base too".into(),
        Reason::RedOnBase(count) => format!("{count} tests fail on the base too"),
        Reason::NoTestOfItsOwn => "every test in the file is named by another criterion".into(),
        Reason::NewOutput(_) => "it fails on the base too, but prints new lines on this change".into(),
        Reason::RewritesFiles(paths) => format!("it rewrites {}", listed(paths, span)),
        Reason::EarlierVersion => "an earlier version of CAF judged it by its exit code alone".into(),
    }
}

/// What an implementer needs beyond the [`reason`].
pub(super) fn details(reason: &Reason) -> Option<String> {
    let red = |test: &RedTest| code_block(&format!("{}\n{}", test.name, test.message));
    match reason {
        Reason::RedTests(tests) => Some(lines(tests.first.iter().map(red), ROOM_FOR_MESSAGES)),
        Reason::NewOutput(new) => Some(format!("These lines are new:\n{}", code_block(&new.first.join("\n")))),
        Reason::NoSuchTest(names) if names.total > 10 => Some(code_block(&names.first.join("\n"))),
        _ => None,
    }
}

/// One line.
/// What happened to the test, as the rest of a sentence that starts with its name.
pub(super) fn how_changed(change: &TestChange) -> &'static str {
    match (change.kind, &change.failure) {
        (TestChangeKind::Edited, Some(_)) => "fails in its original version",
        (TestChangeKind::Edited, None) => "is edited, and its original version no longer runs",
        (TestChangeKind::Skipped, _) => "is now skipped",
        (TestChangeKind::Removed, Some(_)) => "is removed or no longer run, and would fail",
        (TestChangeKind::Removed, None) => "is removed or no longer run",
    }
}

pub(super) fn test_change(change: &TestChange) -> String {
    let what = how_changed(change);
    let why =
        change.reason.as_ref().map_or("No reason is given.".into(), |why| format!("Reason: {}", inline(why, 300)));
    format!("{} {what}. {why}", code_span(cut(&change.name, 300)))
}
