use serde::{Deserialize, Serialize};

use crate::state::{BranchTip, RunData, RunView, TicketData, TicketStatus};
use crate::{AgentPause, Event, EventKind, Policy, Project, Runner, Shared, Timestamp, UniqueId, Usd};

/// The world as a ticket sees it while it handles one input. It also collects the [`Changes`] that follow.
#[derive(Debug)]
pub struct Context<'a> {
    pub(crate) now: Timestamp,
    pub(crate) project: &'a Project,
    pub(crate) shared: Shared,
    pub(crate) is_shutting_down: bool,
    pub(crate) has_slot: bool,
    pub(crate) changes: Changes,
}

/// To be stored in the same write as the ticket.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    pub events: Vec<Event>,
    pub spent: Usd,
    pub refunded: Usd,
    pub pause: Option<(Runner, AgentPause)>,
}

impl<'a> Context<'a> {
    pub fn new(now: Timestamp, project: &'a Project, shared: Shared) -> Self {
        Self { now, project, shared, is_shutting_down: false, has_slot: true, changes: Changes::default() }
    }

    /// A worker that is shutting down starts nothing new.
    pub fn shutting_down(self, is_shutting_down: bool) -> Self {
        Self { is_shutting_down, ..self }
    }

    /// A worker that has no slot for the ticket starts no agent.
    pub fn with_slot(self, has_slot: bool) -> Self {
        Self { has_slot, ..self }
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

/// What a run and its stages work on.
pub(super) struct RunContext<'a, 'p> {
    pub world: &'a mut Context<'p>,
    pub ticket: &'a mut TicketData,
    pub status: &'a TicketStatus,
    pub run: &'a mut RunData,
    pub checkouts_to_delete: &'a mut Vec<UniqueId>,
}

impl<'p> RunContext<'_, 'p> {
    pub fn view(&self) -> RunView<'_> {
        RunView { project: self.world.project, ticket: self.ticket, status: self.status, run: self.run }
    }

    pub fn policy(&self) -> &'p Policy {
        self.world.policy()
    }

    pub fn emit(&mut self, kind: EventKind) {
        self.world.emit(kind);
    }

    /// The run's last commit is now the tip of the ticket's branch.
    pub fn mark_pushed(&mut self) {
        let commit = self.run.snapshot.work.parent.clone();
        self.ticket.pushed = Some(commit.clone());
        self.run.remote = Some(BranchTip { commit, code: self.run.code().clone() });
        self.run.joined_tip = None;
        self.run.has_pushed = true;
    }
}

/// Makes unique ids from a saved seed, so that a step which is repeated after a crash gets the same id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Ids {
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
