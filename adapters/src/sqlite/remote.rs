//! What the Redis engine needs of SQLite: its identity as a store, and a place to copy history to.

use caf_domain::{TicketKey, Timestamp, UniqueId, saved};
use caf_ports::Result;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Sql, SqlResult, Sqlite, history, transcripts};

/// An entry of a Redis stream, which carries history from workers to readers.
#[derive(Serialize, Deserialize)]
pub(crate) enum StreamEntry {
    /// Each event is in its own versioned JSON.
    Events {
        key: TicketKey,
        events: Vec<Box<RawValue>>,
    },
    Chunk {
        conversation: UniqueId,
        text: String,
        at: Timestamp,
    },
}

impl Sqlite {
    pub(crate) async fn identity(&self) -> Result<String> {
        self.readers.read(|db| db.query_one("SELECT id FROM identity", [], |row| row.get(0))).await
    }

    /// The position of the last entry that was copied from `source`.
    pub(crate) async fn followed_to(&self, source: &str) -> Result<Option<String>> {
        let source = source.to_owned();
        self.readers.read(move |db| position(db, &source)).await
    }

    /// Stores the entries and the new position `to` in one write. `false`, and no change, if another process has
    /// already moved the position past `from`.
    pub(crate) async fn copy_entries(
        &self,
        source: &str,
        from: Option<String>,
        to: &str,
        entries: Vec<StreamEntry>,
    ) -> Result<bool> {
        let (source, to) = (source.to_owned(), to.to_owned());
        let copy = move |db: &Connection| {
            if position(db, &source)? != from {
                return Ok(false);
            }
            entries.iter().try_for_each(|entry| match entry {
                StreamEntry::Events { key, events } => copy_events(db, key, events),
                StreamEntry::Chunk { conversation, text, at } => transcripts::record(db, *conversation, text, *at),
            })?;
            db.run("REPLACE INTO followed VALUES (?, ?)", (&source, &to))?;
            Ok(true)
        };
        self.writer.write(copy).await
    }
}

/// An event that cannot be read is copied too: the stream drops old entries, and a later build may be able to read it.
fn copy_events(db: &Connection, key: &TicketKey, events: &[Box<RawValue>]) -> SqlResult<()> {
    let mut readable = Vec::new();
    for json in events {
        history::append(db, key, json.get())?;
        match saved::decode(json.get()) {
            Ok(event) => readable.push(event),
            Err(error) => tracing::warn!(ticket = %key, %error, "an event is left out of its run's summary"),
        }
    }
    history::fold(db, key, &readable)
}

fn position(db: &Connection, source: &str) -> SqlResult<Option<String>> {
    db.first("SELECT position FROM followed WHERE source = ?", [source], |row| row.get(0))
}
