//! Reads failures: which tests failed, why, and which lines of a command's output are new.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::log::JobResult;
use crate::runners::{TestId, TestStatus};
use crate::text::markdown::{cut, plain};

/// The placeholder test title for a file that failed to load.
const NOT_LOADED: &str = "(does not load)";
const LONGEST_NAME: usize = 300;

/// Matches the source location at the start of a message, which differs from test to test.
static LOCATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^thread .* panicked at .*|^[\w./-]+\.\w+:\d+(:\d+)?:?"));
/// Matches failures that come from the machine (no network, database or tool) rather than from the code.
static OUTSIDE_CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "connect|econn|enotfound|eai_again|getaddrinfo|resolve host|name resolution|no such host|dial tcp|unreachable \
         network|network|socket|database|operationalerror|docker|browser|executable|credential|api.?key|environ|\
         not set|not installed|command not found|no module named|cannot find (module|package)",
    )
});
static UNAUTHORIZED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\be?40[13]\b|unauthori[sz]ed|forbidden|authenticat|eneedauth|credentials"));

static NETWORK_BLIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"econnreset|etimedout|eai_again|socket hang up|connection (reset|timed out)|temporary failure|\be?50[234]\b",
    )
});
/// Matches how Go and cargo report that a test crashed the whole test binary.
static CRASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(panic|fatal error): |\(signal: \d+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns here are valid")
}

/// Each failed test, and each file that did not load, with its message.
pub(super) fn red_tests(ran: &JobResult) -> BTreeMap<TestId, &str> {
    let Some(tests) = ran.tests() else { return BTreeMap::new() };
    let failed = tests.tests().filter(|(_, result)| result.status == TestStatus::Failed);
    let not_loaded = tests.load_errors().iter().map(|error| (not_loaded(&error.unit), error.message.as_str()));
    failed.map(|(id, result)| (id.clone(), result.message.as_str())).chain(not_loaded).collect()
}

fn not_loaded(unit: &str) -> TestId {
    TestId { unit: unit.into(), path: vec![NOT_LOADED.into()] }
}

pub(super) fn is_load_error(id: &TestId) -> bool {
    id.path == [NOT_LOADED]
}

/// The test's name, truncated because a title can contain the test's whole input.
pub(super) fn name(id: &TestId) -> String {
    cut(&id.to_string(), LONGEST_NAME).into()
}

/// The load errors of a run, or else its output.
pub(super) fn why_nothing_ran(ran: &JobResult) -> String {
    let errors = ran.tests().into_iter().flat_map(|tests| tests.load_errors()).map(|error| error.message.as_str());
    let errors = errors.take(20).collect::<Vec<_>>().join("\n");
    if errors.is_empty() { ran.output.text.clone() } else { errors }
}

/// The first line of a message that is not blank once its source location is removed.
pub(super) fn cause(message: &str) -> String {
    let mut lines = message.lines().map(|line| LOCATION.replace(line.trim(), "").trim().to_owned());
    lines.find(|line| !line.is_empty()).unwrap_or_default()
}

/// The cause of `message`, if the machine lacks something and a test on the base fails for the same cause.
pub(super) fn shared_environment_failure<'a>(
    message: &str,
    mut on_base: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let own = cause(message);
    let is_shared = OUTSIDE_CAUSE.is_match(&own.to_lowercase())
        && on_base.any(|other| without_numbers(&cause(other)) == without_numbers(&own));
    is_shared.then(|| cut(&own, LONGEST_NAME).into())
}

pub(super) fn is_unauthorized(output: &str) -> bool {
    UNAUTHORIZED.is_match(&output.to_lowercase())
}

pub(super) fn is_network_blip(output: &str) -> bool {
    NETWORK_BLIP.is_match(&output.to_lowercase())
}

/// Whether the message reports a crash of the test binary, which means that later tests never ran.
pub(super) fn is_crash(message: &str) -> bool {
    CRASH.is_match(message)
}

/// The lines of `now` that are missing from `before`, or occur there less often. Numbers, such as line numbers, counts
/// and times, are ignored.
pub(super) fn new_lines(now: &str, before: &str) -> Vec<String> {
    let mut known: HashMap<String, usize> = HashMap::new();
    plain(before).lines().for_each(|line| *known.entry(without_numbers(line)).or_default() += 1);
    let mut is_new = |line: &&str| match known.get_mut(&without_numbers(line)) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => line.contains(char::is_alphabetic) && !is_context(line),
    };
    plain(now).lines().filter(|line| is_new(line)).map(|line| cut(line.trim(), LONGEST_NAME).into()).collect()
}

/// Whether the line is a linter's source excerpt or a build tool's progress. Both change with any edit.
fn is_context(line: &str) -> bool {
    static CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^[\s>]*\d+ ?[|│]|^\s*(Compiling|Checking|Downloading|Downloaded|Finished|Blocking) |^ok\s")
    });
    CONTEXT.is_match(line)
}

/// Normalizes a line by dropping numbers, punctuation and plurals, so that "1 problem" equals "2 problems".
pub(super) fn without_numbers(line: &str) -> String {
    let words = line.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty() && !word.starts_with(|c: char| c.is_ascii_digit()));
    words.map(|word| word.trim_end_matches('s')).collect::<Vec<_>>().join(" ")
}
