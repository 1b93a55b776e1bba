//! Tries all that a run needs, and starts no agent. It changes nothing outside this machine.

mod checks;
mod machine;
mod outside;
mod storage;

use caf_domain::Failure;
use caf_ports::Result;
#[doc(hidden)]
pub use outside::{branches, check_tracker};

use crate::Config;

/// How one check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// It works.
    Good,
    /// Runs work, with a risk or a gap.
    Doubtful,
    /// Runs would fail.
    Broken,
}

/// The result of one check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// What was checked, such as `git` or `project shop`.
    pub subject: String,
    /// How it went.
    pub health: Health,
    /// What was found and, if there is a problem, how to fix it. Credentials are redacted.
    pub message: String,
}

/// Hands each finding to `report` as soon as it is known. Creates the database and the workspace folders if need be.
pub async fn examine(config: &Config, mut report: impl FnMut(Finding) + Send) {
    let redactor = config.redactor();
    let mut reporter =
        Reporter(&mut |finding| report(Finding { message: redactor.text(&finding.message).into(), ..finding }));
    let sandbox = machine::examine(config, &mut reporter).await;
    let caf = storage::examine(config, &mut reporter).await;
    let reachable = outside::examine(config, caf.as_ref(), &mut reporter).await;
    // The projects' checks come last, since they can take minutes.
    for (project, sandbox) in reachable.iter().zip(sandbox.iter().cycle()) {
        checks::examine(config, sandbox, project, &mut reporter).await;
    }
}

struct Reporter<'a>(&'a mut (dyn FnMut(Finding) + Send));

impl Reporter<'_> {
    fn note(&mut self, subject: &str, health: Health, message: impl Into<String>) {
        (self.0)(Finding { subject: subject.into(), health, message: message.into() });
    }

    /// Returns the value, or reports the error as [`Health::Broken`].
    fn need<T>(&mut self, subject: &str, result: Result<T, impl Into<Failure>>) -> Option<T> {
        result.map_err(|failure| self.note(subject, Health::Broken, with_cure(failure.into()))).ok()
    }
}

/// Adds advice to an outage's message, which has none because it is written for a run that just retries.
fn with_cure(Failure { message, .. }: Failure) -> String {
    match message.contains(" did not answer: ") {
        true => format!("{message}. Check the address, the network and HTTPS_PROXY."),
        false => message,
    }
}
