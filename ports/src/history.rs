use async_trait::async_trait;
use caf_domain::{Event, RunResult, RunSummary, TicketKey, Timestamp, UniqueId};

use crate::Result;

/// The one view of what has happened, folded from the events of every [`Save`](crate::Save).
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait History: Send + Sync {
    /// The latest start first.
    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>>;

    async fn run(&self, key: &TicketKey) -> Result<Option<RunSummary>>;

    /// The ticket's events, oldest first, without the first `skip`.
    async fn events(&self, key: &TicketKey, skip: usize) -> Result<Vec<Event>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunFilter {
    pub result: Option<RunResult>,
    pub limit: usize,
}

/// What agents said and did, as chunks of redacted text.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait Transcripts: Send + Sync {
    async fn append(&self, conversation: UniqueId, text: &str, now: Timestamp) -> Result<()>;

    /// At most `limit` chunks, oldest first, without the first `skip`.
    async fn read(&self, conversation: UniqueId, skip: usize, limit: usize) -> Result<Vec<String>>;

    /// Deletes the transcripts whose last chunk is older than `before`.
    async fn prune(&self, before: Timestamp) -> Result<()>;
}
