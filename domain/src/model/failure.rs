use std::fmt;

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// Why an effect did not happen. Adapters classify it; only the domain decides what follows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// For people: what was tried, what came back, and the cure if one is known.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// An outage, a time-out or a rejected credential: it would hit any ticket, and waiting can cure it.
    /// A write may have taken effect all the same.
    Transient,
    /// A rate limit.
    Limited { until: Option<Timestamp> },
    /// A clear no, which asking again would not change.
    Refused,
    /// Something broke on this machine.
    Crashed,
}

impl Failure {
    pub fn transient(message: impl fmt::Display) -> Self {
        Self { kind: FailureKind::Transient, message: message.to_string() }
    }

    pub fn limited(message: impl fmt::Display, until: Option<Timestamp>) -> Self {
        Self { kind: FailureKind::Limited { until }, message: message.to_string() }
    }

    pub fn refused(message: impl fmt::Display) -> Self {
        Self { kind: FailureKind::Refused, message: message.to_string() }
    }

    pub fn crashed(message: impl fmt::Display) -> Self {
        Self { kind: FailureKind::Crashed, message: message.to_string() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
