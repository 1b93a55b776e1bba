use std::collections::BTreeSet;

use async_trait::async_trait;
use caf_domain::{
    AgentPause, CommitId, Event, InboxEntry, Place, Runner, Schedule, Shared, Ticket, TicketKey, Timestamp, Usd,
};

use crate::Result;

/// The saved state of every ticket. Each write is atomic and durable. The store has no clock: callers give the time.
///
/// A ticket is *due* when its due time has come and it has no live lease. Apart from that it may be *in line* for a slot.
#[async_trait]
pub trait Store: Send + Sync {
    /// Adds to the ticket's inbox and makes it due by `now`. `false`, and no change, if the ticket has had this source
    /// id before, consumed or not.
    async fn append(&self, key: &TicketKey, entry: &InboxEntry, now: Timestamp) -> Result<bool>;

    /// The entries that no save has consumed, oldest first.
    async fn inbox(&self, key: &TicketKey) -> Result<Vec<InboxEntry>>;

    /// Leases the ticket until `until`, and takes it out of the line. `None` if it is neither due nor in line.
    ///
    /// A ticket that cannot be read is an error. It is then not leased, and is due again after a minute.
    async fn acquire(&self, key: &TicketKey, now: Timestamp, until: Timestamp) -> Result<Option<Acquired>>;

    /// Extends the lease. An expired one can still be renewed, until another worker acquires the ticket.
    async fn renew(&self, lease: &Lease, until: Timestamp) -> Result<(), LeaseError>;

    /// Leaves the ticket due, so that it is taken over if the lease runs out. Repeating the lease's latest save, with
    /// the same [`Save::number`], succeeds and changes nothing.
    async fn save(&self, lease: &Lease, save: &Save) -> Result<(), LeaseError>;

    /// Ends the lease, and keeps the ticket's `schedule`. If its inbox holds anything, it is due at `now` instead.
    async fn release(&self, lease: &Lease, schedule: Schedule, now: Timestamp) -> Result<(), LeaseError>;

    /// At most `limit` due tickets, the longest due first. Its cost must not grow with the tickets not due.
    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<TicketKey>>;

    /// The tickets that are in line at `now`, in any order. Its cost must not grow with the others.
    async fn in_line(&self, now: Timestamp) -> Result<Vec<(TicketKey, Place)>>;

    /// Every ticket that is running, paused or has a request waiting.
    async fn with_work_ahead(&self) -> Result<BTreeSet<TicketKey>> {
        let end_of_time = Timestamp(i64::MAX);
        // Ask in the order in which a ticket moves, so that one which gets a slot meanwhile is not missed.
        let mut keys: BTreeSet<_> = self.due(end_of_time, usize::MAX).await?.into_iter().collect();
        keys.extend(self.in_line(end_of_time).await?.into_iter().map(|(key, _)| key));
        keys.extend(self.due(end_of_time, usize::MAX).await?);
        Ok(keys)
    }

    /// The ticket as last saved.
    async fn load(&self, key: &TicketKey) -> Result<Option<Ticket>>;

    async fn checkpoint(&self, key: &TicketKey, head: &CommitId) -> Result<Option<Vec<u8>>>;

    async fn shared(&self, now: Timestamp) -> Result<Shared>;

    /// A small named value, such as a poll's cursor.
    async fn note(&self, name: &str) -> Result<Option<String>>;

    async fn set_note(&self, name: &str, value: &str) -> Result<()>;

    /// Forgets what is older than `before`: consumed source ids, days' spend, and the checkpoints of tickets that were
    /// last saved before then and have no work ahead.
    async fn prune(&self, before: Timestamp) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub key: TicketKey,
    /// Grows with each lease on this ticket.
    pub token: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Acquired {
    pub lease: Lease,
    /// `None` before its first save.
    pub ticket: Option<Ticket>,
    /// The last lease ran out unreleased: its worker died or froze in the middle of a step.
    pub taken_over: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Save {
    /// Counts this lease's saves from 1.
    pub number: u64,
    pub at: Timestamp,
    pub ticket: Ticket,
    /// Source ids of the inbox entries that the ticket has taken in.
    pub consumed: Vec<String>,
    /// Appended to the history.
    pub events: Vec<Event>,
    /// Added to the spend of the day of `at`.
    pub spent: Usd,
    /// Taken off that day's spend, down to zero: an estimate was too high.
    pub refunded: Usd,
    /// Replaces the pause that all agents of this runner share, unless the current one lasts longer.
    pub pause: Option<(Runner, AgentPause)>,
    pub checkpoint: Option<Checkpoint>,
    /// The ticket's checkpoints for any other head are deleted.
    pub keep: Vec<CommitId>,
}

/// A git bundle from which any worker can restore the work at `head`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    pub head: CommitId,
    pub bundle: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum LeaseError {
    #[error("the lease was released, or another worker has taken the ticket over")]
    Lost,
    #[error(transparent)]
    Store(#[from] caf_domain::Failure),
}
