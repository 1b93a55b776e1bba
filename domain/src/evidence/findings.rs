//! What an examination found. This is saved with the ticket, so lists that would grow with the test suite are capped.

use serde::{Deserialize, Serialize};

use crate::reports::Expect;
use crate::{CommandRun, Limit, PicturePair};

/// What CAF saw when it ran the checks and criteria itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    pub findings: Vec<Finding>,
    /// The base's tests that the change breaks or drops. Those without a declared reason come first.
    pub changed_tests: Listed<TestChange>,
    pub warnings: Vec<Warning>,
    #[serde(default)]
    pub pictures: Vec<PicturePair>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<crate::TestList>,
}

/// The result of one check, command or named test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// `None` for the project's set-up and checks.
    pub criterion: Option<String>,
    /// The command, or the test as it was named.
    pub subject: String,
    /// Set only for a criterion's command.
    pub expect: Option<Expect>,
    pub result: CheckResult,
    pub reason: Option<Reason>,
    /// The run on the change. For a named test, the tail holds only that test's failure message.
    pub change: Option<CommandRun>,
    pub base: Option<CommandRun>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckResult {
    /// Failed on the base and passed on the change, in every run.
    Proven,
    /// Passes on the change, and fails on the base only because it uses a name or file that the change adds.
    NewCode,
    PassesOnBaseToo,
    /// Passes on the change. The base was not run, or its result is inconclusive.
    Passed,
    Failed,
    /// Cannot run on this machine, so no agent can have verified it either.
    Unverified,
    /// A project check that already fails on the base, and that the change did not make worse.
    FailsOnBaseToo,
    /// CAF cannot decide, so the validator does.
    NoVerdict,
}

/// Why a finding has its result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Reason {
    /// The sandbox is off, and `allowedCommands` does not admit the command.
    NotAdmitted,
    TooManyCriteria,
    /// The `expect:` is free text, which CAF cannot check mechanically.
    OtherWording,
    NoRunner,
    /// `verify.testCommand` gave no report, so nothing says which test ran.
    ExitCodeOnly,
    NoSuchFile,
    /// Holds the names of the tests that the file does have.
    NoSuchTest(Listed<String>),
    /// The name appears in the file, but the project's runner does not collect it as a test.
    NotCollected,
    Skipped,
    Flaky,
    FlakyOnBase,
    OutOfTime,
    OutOfTimeOnBase,
    OverLimit(Limit),
    NoResult(String),
    DidNotRunOnBase,
    /// Holds the name or file that is missing on the base and causes the failure there.
    BaseLacks(String),
    /// Holds advice on how to get the tool.
    MissingTool(String),
    /// The machine lacks something, and tests on the base fail for the same cause. Holds the cause.
    LacksWhatBaseLacks(String),
    RedTests(Listed<RedTest>),
    /// Holds the number of tests that fail on both the base and the change.
    RedOnBase(usize),
    /// The criterion names a whole file, but criteria already name each of its tests individually.
    NoTestOfItsOwn,
    /// Holds the lines that the command prints on the change but not on the base.
    NewOutput(Listed<String>),
    RewritesFiles(Listed<String>),
    /// An earlier version of CAF made this finding, from exit codes alone.
    EarlierVersion,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RedTest {
    pub name: String,
    pub message: String,
}

/// A test or check of the base that the change edits, skips or removes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestChange {
    pub name: String,
    pub kind: TestChangeKind,
    /// How the base's version fails on the change's code, if it does.
    pub failure: Option<String>,
    /// The reason given under `## Changed Tests`. Without one, the change goes back to its implementer.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestChangeKind {
    Edited,
    Skipped,
    /// Deleted, or no longer run.
    Removed,
}

/// Something that the reader should know, but that does not fail the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Warning {
    NoChecks,
    /// Auto-detected checks that time out on the base.
    TooSlow(Listed<String>),
    Flaky(Listed<String>),
    /// Test commands whose report could not be read on either side.
    NoReport(Listed<String>),
    /// Tests that crash the test binary on both sides, so that later tests never run.
    Crashes(Listed<String>),
    /// The check scripts and settings that the change edits.
    ChangedChecks(Listed<String>),
    /// The packages that the change adds, or the manifest that it edits where CAF cannot read that.
    NewPackages(Listed<String>),
}

/// The first items of a list, and the list's full length.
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
    #[doc(hidden)]
    pub fn new(subject: impl Into<String>, result: CheckResult) -> Self {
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

    /// Whether this examination failed, or lost a pass that `earlier` had. Both must come from the same plan.
    pub(crate) fn is_worse_than(&self, earlier: &Self) -> bool {
        let still_passes = |then: &Finding| {
            let is_same = |now: &&Finding| (&now.criterion, &now.subject) == (&then.criterion, &then.subject);
            self.findings.iter().filter(is_same).all(|now| now.result.is_pass())
        };
        self.failed() || !earlier.findings.iter().filter(|then| then.result.is_pass()).all(still_passes)
    }
}
