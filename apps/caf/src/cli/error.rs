//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use super::terminal::tell;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error message, with an optional hint on how to fix it.
#[derive(Debug)]
pub struct Error {
    message: String,
    hint: Option<String>,
}

impl Error {
    pub fn new(message: impl Display, hint: impl Display) -> Self {
        Self { message: message.to_string(), hint: Some(hint.to_string()) }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self { message: error.to_string(), hint: None }
    }
}

pub trait Context<T> {
    /// Prefixes the error with what could not be done.
    fn context(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, what: impl Display) -> Result<T> {
        self.map_err(|error| Error { message: format!("{what}: {error}"), hint: None })
    }
}

/// The outcomes that need no error message. Each value is the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    NeedsPerson = 2,
    Interrupted = 130,
}

pub fn finish(result: Result<Exit>) -> ExitCode {
    let exit = result.unwrap_or_else(|Error { message, hint }| {
        let hint = hint.map(|hint| format!("\nHint: {hint}")).unwrap_or_default();
        tell(&format!("Error: {message}{hint}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
