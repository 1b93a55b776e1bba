use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A shell command that CAF runs in a checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShellCommand {
    pub script: String,
    pub purpose: Purpose,
    pub time_limit: Duration,
    /// Texts to look for in the whole output, of which only the tail is kept.
    pub look_for: Vec<String>,
}

/// Decides which of the project's variables a command gets. Neither gets the model credential.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// `passEnv` and `hooks.setupEnv`.
    Setup,
    /// `passEnv` alone.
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
    /// CAF asked it to stop.
    Interrupted,
}
