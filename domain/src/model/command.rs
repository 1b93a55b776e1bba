use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Limit, Picture};
use crate::runners::{NoResult, Suite, TestResults};

/// A shell command that CAF runs in a checkout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellCommand {
    pub script: String,
    pub purpose: Purpose,
    pub time_limit: Duration,
    /// Texts to look for in the whole output, of which only the tail is kept.
    pub look_for: Vec<String>,
    pub report: Option<ReportSource>,
    /// It gets an empty folder as [`Picture::VARIABLE`].
    pub takes_pictures: bool,
}

impl ShellCommand {
    pub fn new(script: impl Into<String>, purpose: Purpose, time_limit: Duration) -> Self {
        Self { script: script.into(), purpose, time_limit, look_for: Vec::new(), report: None, takes_pictures: false }
    }
}

/// Where a command's results for single tests are found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReportSource {
    /// A known test runner, started in `dir`, which is relative to the repository's root.
    Runner { suite: Suite, dir: String },
    /// The JUnit XML files that match these globs, from the repository's root, and that this command wrote.
    JUnit { globs: Vec<String> },
}

/// All that is learnt from one command. Only [`CommandOutput::run`] is small enough to be saved with a ticket.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandOutput {
    pub run: CommandRun,
    /// `None` without a [`ReportSource`], and if no file matches its globs.
    pub tests: Option<Result<TestResults, NoResult>>,
    /// The last [`CommandOutput::TEXT_BYTES`] that it printed, if it did not exit 0 or lacked a text to look for.
    pub text: String,
    /// The hosts that it was not allowed to reach, each as an entry of `allowHosts`.
    pub refused: Vec<String>,
    /// The first [`Picture::MOST_PER_COMMAND`] that it left, by name.
    #[serde(skip)]
    pub pictures: Vec<Picture>,
}

impl CommandOutput {
    pub const TEXT_BYTES: usize = 4 << 20;
    /// A larger report gives no result.
    pub const MAX_REPORT_BYTES: u64 = 128 << 20;
}

impl From<CommandRun> for CommandOutput {
    fn from(run: CommandRun) -> Self {
        Self { text: run.tail.clone(), run, tests: None, refused: Vec::new(), pictures: Vec::new() }
    }
}

/// How far a command is trusted. No command can reach the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The set-up on the base's code, in a tree that holds nothing else. Only it gets `hooks.setupEnv`, writes the
    /// project's shared caches, and shows CAF which hosts are package sources.
    Setup,
    /// Any other command.
    Check,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandRun {
    pub end: CommandEnd,
    /// The last [`CommandRun::TAIL_BYTES`] of standard output and error together.
    pub tail: String,
    /// The output held every text of [`ShellCommand::look_for`].
    pub found_all: bool,
    pub took: Duration,
}

impl CommandRun {
    pub const TAIL_BYTES: usize = 4000;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommandEnd {
    /// A command that a signal ended has 128 plus the signal, as in a shell.
    Exited(i32),
    TimedOut,
    /// The sandbox ended it.
    OverLimit(Limit),
    /// CAF asked it to stop.
    Interrupted,
}
