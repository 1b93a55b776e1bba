//! How a CLI ended, as far as that is the same for all.

use caf_domain::{AgentEnd, Limit, Redactor, Runner};

use super::Summary;
use super::transcript::excerpt;

const LONGEST_MESSAGE: usize = 3000;

/// A CLI that prints more than this is out of control, and is killed.
pub(super) const FLOOD_MIB: u64 = 512;

/// Why the process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Exited(i32),
    /// It kept running after its result, and was killed.
    Lingered,
    TimedOut,
    Interrupted,
    Flooded,
    OverLimit(Limit),
}

pub struct CliExit<S> {
    pub cause: Cause,
    pub summary: S,
    pub stderr: String,
}

impl<S: Summary> CliExit<S> {
    /// `failure` classes a turn that did not succeed. It gives `None` if the CLI gave no result.
    pub fn classify(&self, cli: Runner, redactor: &Redactor, failure: impl FnOnce() -> Option<AgentEnd>) -> AgentEnd {
        let crashed = |what: &str| self.crashed(&format!("{cli} {what}"), redactor);
        match (self.cause, self.summary.is_success()) {
            (Cause::TimedOut, _) => AgentEnd::TimedOut,
            (Cause::Interrupted, _) => AgentEnd::Interrupted,
            (Cause::OverLimit(limit), _) => AgentEnd::OverLimit(limit),
            (Cause::Flooded, _) => crashed(&format!("printed more than {FLOOD_MIB} MiB, and was ended")),
            (Cause::Exited(0) | Cause::Lingered, true) => AgentEnd::Succeeded,
            (Cause::Exited(code), true) => crashed(&format!("reported success, but exited with code {code}")),
            (Cause::Exited(code), false) => {
                failure().unwrap_or_else(|| crashed(&format!("exited with code {code} and gave no result")))
            }
            (Cause::Lingered, false) => failure().unwrap_or_else(|| crashed("went on after its result, and was ended")),
        }
    }

    pub fn crashed(&self, what: &str, redactor: &Redactor) -> AgentEnd {
        AgentEnd::Crashed { message: quote(&format!("{what}\n{}", self.stderr), redactor) }
    }
}

/// `text`, made fit to be the message of an [`AgentEnd`].
pub fn quote(text: &str, redactor: &Redactor) -> String {
    excerpt(text, LONGEST_MESSAGE, redactor)
}
