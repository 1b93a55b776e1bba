use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Runner, Timestamp, Usd};

/// State across tickets.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shared {
    /// For each runner, the latest pause that any ticket set. It may be over.
    pub pauses: BTreeMap<Runner, AgentPause>,
    pub spent_today: Usd,
}

/// No agent of one runner starts before `until`.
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
