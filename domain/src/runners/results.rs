//! What a test runner reported, test by test.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Names one test. It is the same on every run and on both sides of a change, so it holds no line number or time.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// What the runner groups tests by: a file's path from the repository's root where it names one, or else a module,
    /// a package or a class.
    pub unit: String,
    /// The suites that the test is in, outermost first, and then its own title.
    pub path: Vec<String>,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TestStatus {
    Passed,
    /// Also a test that is ignored, to do, or expected to fail.
    Skipped,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub status: TestStatus,
    /// Why it failed or was skipped, with the cause first.
    pub message: String,
}

/// Tests that could not run at all, because their file did not load or compile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadError {
    /// As [`TestId::unit`]. Empty if the runner does not say which.
    pub unit: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResults {
    #[serde(with = "pairs")]
    tests: BTreeMap<TestId, TestResult>,
    load_errors: Vec<LoadError>,
    /// How many tests have come with a message.
    messages: usize,
}

/// Why a report says nothing that can be relied on, as a clause: "the report is cut off".
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoResult(pub String);

impl NoResult {
    pub const MISSING: &str = "the runner wrote no report";
    pub(super) const EMPTY: &str = "the report is empty";

    /// Whether the runner wrote no report at all, as opposed to one that cannot be read.
    pub(crate) fn is_absent(&self) -> bool {
        [Self::MISSING, Self::EMPTY].contains(&self.0.as_str())
    }
}

impl TestResults {
    pub const MAX_TESTS: usize = 500_000;
    /// A longer message is truncated to its first bytes.
    pub const MAX_MESSAGE_BYTES: usize = 3000;
    /// Past this many messages, the rest are cut short, to bound memory when a whole suite fails.
    const MAX_LONG_MESSAGES: usize = 2000;
    const SHORT_MESSAGE_BYTES: usize = 200;

    /// Tests that share an id count as one, with the worst of their results.
    pub fn add(&mut self, id: TestId, status: TestStatus, message: &str) -> Result<(), NoResult> {
        if self.tests.len() >= Self::MAX_TESTS {
            return Err(NoResult(format!("the report has more than {} tests", Self::MAX_TESTS)));
        }
        self.messages += usize::from(!message.is_empty());
        let room =
            if self.messages > Self::MAX_LONG_MESSAGES { Self::SHORT_MESSAGE_BYTES } else { Self::MAX_MESSAGE_BYTES };
        let result = TestResult { status, message: start_of(message, room) };
        let known = self.tests.entry(id).or_insert_with(|| result.clone());
        if known.status < status {
            *known = result;
        }
        Ok(())
    }

    pub fn add_load_error(&mut self, unit: impl Into<String>, message: &str) {
        if self.load_errors.len() < Self::MAX_LONG_MESSAGES {
            self.load_errors.push(LoadError { unit: unit.into(), message: start_of(message, Self::MAX_MESSAGE_BYTES) });
        }
    }

    /// Takes the results of `unit` from `other`, in place of its own.
    pub(crate) fn replace_unit(&mut self, unit: &str, other: &Self) {
        self.tests.retain(|id, _| id.unit != unit);
        self.tests.extend(other.tests().filter(|(id, _)| id.unit == unit).map(|(id, it)| (id.clone(), it.clone())));
    }

    pub fn get(&self, id: &TestId) -> Option<&TestResult> {
        self.tests.get(id)
    }

    pub fn status(&self, id: &TestId) -> Option<TestStatus> {
        self.get(id).map(|result| result.status)
    }

    pub fn tests(&self) -> impl ExactSizeIterator<Item = (&TestId, &TestResult)> {
        self.tests.iter()
    }

    pub fn with_status(&self, status: TestStatus) -> impl Iterator<Item = &TestId> {
        self.tests().filter(move |(_, result)| result.status == status).map(|(id, _)| id)
    }

    pub fn load_errors(&self) -> &[LoadError] {
        &self.load_errors
    }
}

fn start_of(message: &str, bytes: usize) -> String {
    let message = message.trim();
    message[..message.floor_char_boundary(bytes)].to_owned()
}

impl TestId {
    pub fn title(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The suites and the title, as people and agents are shown them.
    pub fn name(&self) -> String {
        self.path.join(" > ")
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.unit.is_empty() { f.write_str(&self.name()) } else { write!(f, "{}::{}", self.unit, self.name()) }
    }
}

/// JSON's keys are strings, so the map is saved as a list.
mod pairs {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(tests: &BTreeMap<TestId, TestResult>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(tests)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<TestId, TestResult>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().collect())
    }
}
