use serde::{Deserialize, Serialize};

use super::{Timestamp, Usd};

/// State across tickets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Shared {
    /// The latest pause that any ticket set. It may be over.
    pub pause: Option<AgentPause>,
    pub spent_today: Usd,
}

/// No agent starts before `until`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentPause {
    pub until: Timestamp,
    pub cause: PauseCause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PauseCause {
    UsageLimit,
    AccountRefused,
}
