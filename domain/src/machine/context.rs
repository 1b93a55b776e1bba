use serde::{Deserialize, Serialize};

use crate::{AgentPause, Event, EventKind, Policy, Project, Shared, Timestamp, UniqueId, Usd};

/// What a ticket is told about the world, and what it tells back, between two saves.
#[derive(Debug)]
pub struct Context<'a> {
    pub(crate) now: Timestamp,
    pub(crate) project: &'a Project,
    pub(crate) shared: Shared,
    pub(crate) changes: Changes,
}

/// To be stored in the same write as the ticket.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    pub events: Vec<Event>,
    pub spent: Usd,
    pub refunded: Usd,
    pub hold: Option<AgentPause>,
}

impl<'a> Context<'a> {
    pub fn new(now: Timestamp, project: &'a Project, shared: Shared) -> Self {
        Self { now, project, shared, changes: Changes::default() }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn into_changes(self) -> Changes {
        self.changes
    }

    pub(crate) fn policy(&self) -> &'a Policy {
        &self.project.policy
    }

    pub(crate) fn emit(&mut self, kind: EventKind) {
        self.changes.events.push(Event { at: self.now, kind });
    }

    pub(crate) fn spend(&mut self, usd: Usd) {
        self.changes.spent = self.changes.spent + usd;
        self.shared.spent_today = self.shared.spent_today + usd;
    }

    pub(crate) fn refund(&mut self, usd: Usd) {
        self.changes.refunded = self.changes.refunded + usd;
        self.shared.spent_today = self.shared.spent_today.saturating_sub(usd);
    }
}

/// Issues ids that never repeat, and that a replay from the saved ticket issues again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ids {
    seed: String,
    issued: u64,
}

impl Ids {
    pub fn new(seed: String) -> Self {
        Self { seed, issued: 0 }
    }

    pub fn next(&mut self) -> UniqueId {
        self.issued += 1;
        UniqueId::derive(&format!("{}:{}", self.issued, self.seed))
    }
}
