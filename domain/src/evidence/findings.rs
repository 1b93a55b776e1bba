//! What an examination found. It is saved with the ticket, so no list in it grows with the project's suite.

use serde::{Deserialize, Serialize};

use crate::CommandRun;
use crate::reports::Expect;

/// What CAF saw when it ran the checks and criteria itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub findings: Vec<Finding>,
    /// The base's tests that the change breaks or drops. Those that nobody gave a reason for come first.
    pub changed_tests: Listed<TestChange>,
    pub warnings: Vec<Warning>,
}

/// The result of one check, command or named test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// `None` for the project's set-up and checks.
    pub criterion: Option<String>,
    /// The command, or the test as it was named.
    pub subject: String,
    /// Only a criterion's command has one.
    pub expect: Option<Expect>,
    pub result: CheckResult,
    pub reason: Option<Reason>,
    /// For a named test, the tail is that test's own message.
    pub change: Option<CommandRun>,
    pub base: Option<CommandRun>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckResult {
    /// It ran and failed on the base, and ran and passed on the change, each time.
    Proven,
    /// It passes, and on the base it fails only for lack of a name or file that the change adds.
    NewCode,
    PassesOnBaseToo,
    /// It passes, and the base shows nothing either way.
    Passed,
    Failed,
    /// It cannot be run here, so nobody can have shown it.
    Unverified,
    /// A check of the project's that the change did not make worse.
    FailsOnBaseToo,
    /// It is left to the validator.
    NoVerdict,
}

/// Why a finding has its result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// The sandbox is off, and `allowedCommands` does not admit the command.
    NotAdmitted,
    TooManyCriteria,
    /// The `expect:` takes judgement.
    OtherWording,
    NoRunner,
    /// `verify.testCommand` gave no report, so nothing says which test ran.
    ExitCodeOnly,
    NoSuchFile,
    /// With the file's real names.
    NoSuchTest(Listed<String>),
    /// The file holds the name, but the project's runner finds no test there.
    NotCollected,
    Skipped,
    Flaky,
    FlakyOnBase,
    OutOfTime,
    OutOfTimeOnBase,
    NoResult(String),
    DidNotRunOnBase,
    /// The name or file for whose lack it fails on the base.
    BaseLacks(String),
    /// With the cure.
    MissingTool(String),
    /// It fails for this cause, as tests do on the base.
    LacksWhatBaseLacks(String),
    RedTests(Listed<RedTest>),
    /// How many of its tests are red on both sides.
    RedOnBase(usize),
    /// A file that shows nothing of this criterion by itself: its tests are those of others.
    NoTestOfItsOwn,
    /// Lines that it prints on the change, and not on the base.
    NewOutput(Listed<String>),
    RewritesFiles(Listed<String>),
    /// An earlier version of CAF judged it, by exit codes alone.
    EarlierVersion,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RedTest {
    pub name: String,
    pub message: String,
}

/// A test or check that passes on the base, and that the change does not pass as it stood there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestChange {
    pub name: String,
    pub kind: TestChangeKind,
    /// How the base's version fails on the change's code, if it does.
    pub failure: Option<String>,
    /// From `## Changed Tests`. Without one, the change goes back to its implementer.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestChangeKind {
    Edited,
    Skipped,
    /// Deleted, or no longer run.
    Removed,
}

/// What a reader must know, though it fails nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Warning {
    NoChecks,
    /// Worked-out checks that do not end on the base within the time limit.
    TooSlow(Listed<String>),
    Flaky(Listed<String>),
    /// Test commands whose report could not be read on either side.
    NoReport(Listed<String>),
    /// Tests that crash their test program on both sides, so that those after them never run.
    Crashes(Listed<String>),
    /// The scripts and settings of checks that the change edits.
    ChangedChecks(Listed<String>),
}

/// The start of a list of any length.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Listed<T> {
    pub first: Vec<T>,
    pub total: usize,
}

impl<T> Listed<T> {
    const MOST: usize = 40;

    pub fn is_empty(&self) -> bool {
        self.total == 0
    }
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { first: Vec::new(), total: 0 }
    }
}

impl<T> FromIterator<T> for Listed<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items = items.into_iter().fuse();
        let first: Vec<_> = items.by_ref().take(Self::MOST).collect();
        Self { total: first.len() + items.count(), first }
    }
}

impl Finding {
    pub(super) fn new(subject: impl Into<String>, result: CheckResult) -> Self {
        Self { criterion: None, subject: subject.into(), expect: None, result, reason: None, change: None, base: None }
    }

    pub(super) fn because(self, reason: Reason) -> Self {
        Self { reason: Some(reason), ..self }
    }

    pub(super) fn on_change(self, run: CommandRun) -> Self {
        Self { change: Some(run), ..self }
    }
}

impl CheckResult {
    pub fn words(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::NewCode => "tests new code",
            Self::PassesOnBaseToo => "passes on the base too",
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Unverified => "unverified",
            Self::FailsOnBaseToo => "fails on the base too",
            Self::NoVerdict => "no verdict",
        }
    }

    pub(crate) fn is_pass(self) -> bool {
        matches!(self, Self::Proven | Self::NewCode | Self::PassesOnBaseToo | Self::Passed)
    }
}

impl Evidence {
    pub fn failed(&self) -> bool {
        self.with_result(CheckResult::Failed).next().is_some() || self.unexplained_changes().next().is_some()
    }

    pub(crate) fn with_result(&self, result: CheckResult) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.result == result)
    }

    pub(crate) fn unexplained_changes(&self) -> impl Iterator<Item = &TestChange> {
        self.changed_tests.first.iter().filter(|change| change.reason.is_none())
    }

    /// Something that passed in `earlier`, an examination by the same plan, no longer does.
    pub(crate) fn is_worse_than(&self, earlier: &Self) -> bool {
        let still_passes = |then: &Finding| {
            let is_same = |now: &&Finding| (&now.criterion, &now.subject) == (&then.criterion, &then.subject);
            self.findings.iter().filter(is_same).all(|now| now.result.is_pass())
        };
        self.failed() || !earlier.findings.iter().filter(|then| then.result.is_pass()).all(still_passes)
    }
}
