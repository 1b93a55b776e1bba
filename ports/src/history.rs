use async_trait::async_trait;
use caf_domain::view::{RunChange, RunFilter, RunList, RunSummary, Tally};
use caf_domain::{Event, RunId, TicketKey, Timestamp, UniqueId};

use crate::Result;

/// What has happened to each ticket, built from its saved events. A row is one [`RunSummary`].
#[async_trait]
pub trait History: Send + Sync {
    /// One page of the rows that match, newest first by the start of their first attempt.
    async fn runs(&self, filter: &RunFilter) -> Result<RunList>;

    /// The ticket's rows, oldest first.
    async fn runs_of(&self, key: &TicketKey) -> Result<Vec<RunSummary>>;

    /// The ticket's row that started last.
    async fn run(&self, key: &TicketKey) -> Result<Option<RunSummary>> {
        Ok(self.runs_of(key).await?.into_iter().find(|run| !run.superseded))
    }

    async fn run_by_id(&self, id: &RunId) -> Result<Option<RunSummary>>;

    /// The ticket's events, oldest first, without the first `skip`. Any that cannot be read are left out, uncounted.
    async fn events(&self, key: &TicketKey, skip: usize) -> Result<Vec<Event>>;

    /// All counts, and the spend of each day from `from_day` on.
    async fn tally(&self, from_day: i64) -> Result<Tally>;

    /// The current revision number, which grows with each change, and the last few rows changed since revision `after`.
    async fn changes(&self, after: u64) -> Result<(u64, Vec<RunChange>)>;
}

/// What agents said and did, as chunks of redacted text. Each picture of the evidence is kept here too, as one chunk
/// of Base64 under its id, and so is each [part](caf_domain::view::Parts) of a diff or a list of tests.
#[async_trait]
pub trait Transcripts: Send + Sync {
    async fn append(&self, conversation: UniqueId, text: &str, now: Timestamp) -> Result<()>;

    /// At most `limit` chunks, oldest first, without the first `skip`.
    async fn read(&self, conversation: UniqueId, skip: usize, limit: usize) -> Result<Vec<String>>;

    /// How many chunks it has.
    async fn length(&self, conversation: UniqueId) -> Result<usize>;

    /// Deletes the transcripts whose last chunk is older than `before`.
    async fn prune(&self, before: Timestamp) -> Result<()>;
}
