use async_trait::async_trait;
use caf_domain::{Event, RunSummary, TicketKey};
use caf_ports::{History, Result, RunFilter};
use rusqlite::Connection;

use super::{Sql, SqlResult, Sqlite, codec, integer, json};

#[async_trait]
impl History for Sqlite {
    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>> {
        let (result, limit) = (filter.result, integer(filter.limit));
        let list = move |db: &Connection| match result {
            Some(result) => {
                let ended_so = "SELECT json FROM runs WHERE result = ? ORDER BY started_at DESC LIMIT ?";
                db.all(ended_so, (json(&result)?, limit), |row| row.get(0))
            }
            None => db.all("SELECT json FROM runs ORDER BY started_at DESC LIMIT ?", [limit], |row| row.get(0)),
        };
        Ok(self.readers.read(list).await?.into_iter().filter_map(readable).collect())
    }

    async fn run(&self, key: &TicketKey) -> Result<Option<RunSummary>> {
        let key = key.clone();
        self.readers.read(move |db| saved_summary(db, &key)).await?.map(|json| codec::decode("run", json)).transpose()
    }

    async fn events(&self, key: &TicketKey, skip: usize) -> Result<Vec<Event>> {
        let list = "SELECT json FROM events WHERE key = ? AND position >= ? ORDER BY position";
        let params = (key.to_string(), integer(skip));
        codec::decode_all("event", self.readers.read(move |db| db.all(list, params, |row| row.get(0))).await?)
    }
}

/// Appends the events and folds them into the ticket's summary, within the caller's transaction.
pub(super) fn record(db: &Connection, key: &TicketKey, events: &[Event]) -> SqlResult<()> {
    if events.is_empty() {
        return Ok(());
    }
    let mut summary = saved_summary(db, key)?.and_then(readable);
    for event in events {
        let append =
            "INSERT INTO events VALUES (?1, (SELECT ifnull(max(position) + 1, 0) FROM events WHERE key = ?1), ?2)";
        db.run(append, (key.as_str(), json(event)?))?;
        summary = RunSummary::fold(summary, key, event);
    }
    let Some(summary) = summary else { return Ok(()) };
    let result = summary.result().as_ref().map(json).transpose()?;
    db.run("REPLACE INTO runs VALUES (?, ?, ?, ?)", (key.as_str(), summary.started_at.0, result, json(&summary)?))
        .map(drop)
}

fn saved_summary(db: &Connection, key: &TicketKey) -> SqlResult<Option<String>> {
    db.first("SELECT json FROM runs WHERE key = ?", [key.as_str()], |row| row.get(0))
}

/// A damaged summary must stop neither its ticket's saves nor the list of the others.
fn readable(json: String) -> Option<RunSummary> {
    codec::decode("run", json).inspect_err(|error| tracing::warn!(%error, "a run is left out of the history")).ok()
}
