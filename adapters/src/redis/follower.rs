//! History and transcripts when the store is in Redis: written to its streams, and read from a copy in SQLite.

use std::time::Duration;

use async_trait::async_trait;
use caf_domain::view::{RunChange, RunList, Tally};
use caf_domain::{Event, RunId, RunSummary, TicketKey, Timestamp, UniqueId};
use caf_ports::{History, Result, RunFilter, Transcripts};
use deadpool_redis::redis::cmd;
use deadpool_redis::redis::streams::{StreamId, StreamRangeReply};

use super::connection::Redis;
use super::store::{self, named};
use crate::sqlite::{Sqlite, StreamEntry};

const EVENTS: &str = "events";
const CHUNKS: &str = "chunks";

/// Entries per read, and so per commit.
const PAGE: usize = 100;

const FOLLOW_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Follower {
    pub redis: Redis,
    pub copy: Sqlite,
}

impl Follower {
    pub async fn catch_up(&self) -> Result<()> {
        self.copy_stream(EVENTS).await?;
        self.copy_stream(CHUNKS).await
    }

    pub async fn follow(&self) {
        let mut was_failing = false;
        loop {
            let failure = self.catch_up().await.err();
            if let Some(error) = failure.as_ref().filter(|_| !was_failing) {
                tracing::warn!(%error, "the history is falling behind");
            }
            was_failing = failure.is_some();
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }

    async fn copy_stream(&self, stream: &str) -> Result<()> {
        let source = format!("{}:{stream}", store::identity(&self.redis).await?);
        loop {
            let position = self.copy.followed_to(&source).await?;
            let after = position.as_deref().unwrap_or("0-0");
            let range = (named(stream), format!("({after}"), "+", "COUNT", PAGE);
            let StreamRangeReply { ids: page, .. } = self.redis.query(cmd("XRANGE").arg(range)).await?;
            let Some(last) = page.last() else { return Ok(()) };
            self.warn_of_gap(stream, after).await?;
            let entries = page.iter().filter_map(readable).collect();
            if self.copy.copy_entries(&source, position, &last.id, entries).await? && page.len() < PAGE {
                return Ok(());
            }
        }
    }

    async fn warn_of_gap(&self, stream: &str, after: &str) -> Result<()> {
        let trimmed: Option<String> =
            self.redis.query(cmd("HGET").arg(named(&format!("{stream}:cap"))).arg("trimmed")).await?;
        let order = |id: &str| id.split('-').map(|part| part.parse().unwrap_or(0)).collect::<Vec<u64>>();
        if trimmed.is_some_and(|trimmed| order(&trimmed) > order(after)) {
            tracing::warn!(stream, "older history left Redis before this machine copied it, and is missing here");
        }
        Ok(())
    }
}

/// An entry that cannot be read must not hold up those behind it.
fn readable(entry: &StreamId) -> Option<StreamEntry> {
    let json: String = entry.get("entry").unwrap_or_default();
    serde_json::from_str(&json).inspect_err(|error| tracing::warn!(entry.id, %error, "history was skipped")).ok()
}

#[async_trait]
impl History for Follower {
    async fn runs(&self, filter: &RunFilter) -> Result<RunList> {
        self.copy_stream(EVENTS).await?;
        self.copy.runs(filter).await
    }

    async fn runs_of(&self, key: &TicketKey) -> Result<Vec<RunSummary>> {
        self.copy_stream(EVENTS).await?;
        self.copy.runs_of(key).await
    }

    async fn run_by_id(&self, id: &RunId) -> Result<Option<RunSummary>> {
        self.copy_stream(EVENTS).await?;
        self.copy.run_by_id(id).await
    }

    async fn events(&self, key: &TicketKey, skip: usize) -> Result<Vec<Event>> {
        self.copy_stream(EVENTS).await?;
        self.copy.events(key, skip).await
    }

    async fn tally(&self, from_day: i64) -> Result<Tally> {
        self.copy_stream(EVENTS).await?;
        self.copy.tally(from_day).await
    }

    async fn changes(&self, after: u64) -> Result<(u64, Vec<RunChange>)> {
        self.copy_stream(EVENTS).await?;
        self.copy.changes(after).await
    }
}

#[async_trait]
impl Transcripts for Follower {
    async fn append(&self, conversation: UniqueId, text: &str, now: Timestamp) -> Result<()> {
        store::publish_chunk(&self.redis, &StreamEntry::Chunk { conversation, text: text.into(), at: now }).await
    }

    async fn read(&self, conversation: UniqueId, skip: usize, limit: usize) -> Result<Vec<String>> {
        self.copy_stream(CHUNKS).await?;
        self.copy.read(conversation, skip, limit).await
    }

    async fn length(&self, conversation: UniqueId) -> Result<usize> {
        self.copy_stream(CHUNKS).await?;
        self.copy.length(conversation).await
    }

    /// Prunes this machine's copy. The stream has only its cap.
    async fn prune(&self, before: Timestamp) -> Result<()> {
        self.copy_stream(CHUNKS).await?;
        self.copy.prune(before).await
    }
}
