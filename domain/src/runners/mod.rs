//! The test runners that CAF knows: how to make each write a report, how to run some of its tests, and how to read it.
//!
//! To add one, implement `Runner` in a file of its own, list it in `all`, and record its real output for the tests.

mod arguments;
mod bun;
mod cargo;
mod go;
mod javascript;
mod junit;
mod messages;
mod python;
mod results;
mod wrappers;

use std::fmt;
use std::io::BufRead;

pub use junit::{is_in_junit, read_junit};
pub use results::{LoadError, NoResult, TestId, TestResult, TestResults, TestStatus};

use crate::Files;
use crate::shell::Word;

/// The variable that names the file to which a runner writes its report.
pub const REPORT_VARIABLE: &str = "CAF_REPORT";
/// [`REPORT_VARIABLE`] as a shell word.
const REPORT_FILE: &str = "\"$CAF_REPORT\"";

fn all() -> impl Iterator<Item = &'static dyn Runner> {
    const OTHERS: &[&dyn Runner] = &[&bun::Bun, &cargo::Cargo, &go::Go];
    [javascript::ALL, python::ALL, OTHERS].into_iter().flatten().copied()
}

trait Runner: Sync {
    /// The runner's usual name, such as `pytest`.
    fn name(&self) -> &'static str;

    /// Whether the runner can run a file with this extension.
    fn takes(&self, file: &str) -> bool;

    /// If the command calls this runner, the number of words that launch it, including wrappers such as `npx` or
    /// `coverage run -m`.
    fn called_by(&self, words: &[Word]) -> Option<usize>;

    /// The call as a shell command that reports each test, goes on after a failure, uses no cached result, and ends by
    /// itself. With a `selection` it runs those tests, and perhaps the rest of their file.
    fn command(&self, call: &Call, selection: Option<&Selection>) -> String;

    fn channel(&self) -> Channel;

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult>;

    /// Whether each [`TestId::unit`] runs by itself, so that no test file can affect the tests of another.
    fn isolates_units(&self) -> bool {
        false
    }

    /// Whether `test` is defined in `file`.
    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        test.unit == file.path
    }
}

/// Where a runner's report arrives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// The file that [`REPORT_VARIABLE`] names.
    File,
    /// Standard output and error together, mixed with everything else that is printed.
    Output,
}

/// Where a runner ran.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    /// The repository's absolute path as the command saw it, with no closing slash.
    pub root: &'a str,
    /// The working directory, from the root. Empty for the root itself.
    pub dir: &'a str,
}

/// A file that is said to hold tests.
#[derive(Debug, Clone, Copy)]
pub struct TestFile<'a> {
    /// From the repository's root.
    pub path: &'a str,
    /// The runner's working directory, as [`Place::dir`].
    pub dir: &'a str,
    /// Must include the texts of this file and of the project's manifests.
    pub files: &'a Files,
}

/// Some tests of one file.
#[derive(Debug, Clone, Copy)]
pub struct Selection<'a> {
    pub file: TestFile<'a>,
    /// Ids from an earlier report. Empty selects every test in the file.
    pub tests: &'a [TestId],
}

/// One call of a runner, as the project wrote it.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Call {
    /// The words that start the runner, from any variable assignments up to the runner's name.
    launcher: Vec<Word>,
    arguments: Vec<Word>,
}

/// A command that runs tests with a known runner.
#[derive(Clone)]
pub struct Suite {
    runner: &'static dyn Runner,
    call: Call,
}

impl Suite {
    /// `words` are one simple command.
    pub fn called_by(words: &[Word]) -> Option<Self> {
        let called = all().filter_map(|runner| Some((runner.called_by(words)?, runner)));
        // Take the runner that is named first: a later word may be a folder or an option's value.
        let (length, runner) = called.min_by_key(|(length, _)| *length)?;
        let (launcher, arguments) = words.split_at_checked(length)?;
        Some(Self { runner, call: Call { launcher: launcher.into(), arguments: arguments.into() } })
    }

    pub fn runner(&self) -> &'static str {
        self.runner.name()
    }

    pub fn takes(&self, file: &str) -> bool {
        self.runner.takes(file)
    }

    /// Runs all the tests of the call, or only a `selection`, with a report.
    pub fn command(&self, selection: Option<&Selection>) -> String {
        self.runner.command(&self.call, selection)
    }

    pub fn channel(&self) -> Channel {
        self.runner.channel()
    }

    pub fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        self.runner.read(report, place)
    }

    pub fn isolates_units(&self) -> bool {
        self.runner.isolates_units()
    }

    pub fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        self.runner.is_in(test, file)
    }
}

impl PartialEq for Suite {
    fn eq(&self, other: &Self) -> bool {
        self.runner() == other.runner() && self.call == other.call
    }
}

impl Eq for Suite {}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.runner(), self.command(None))
    }
}
