use async_trait::async_trait;
use caf_domain::{Timestamp, UniqueId};
use caf_ports::{Result, Transcripts};
use rusqlite::Connection;

use super::{Sql, SqlResult, Sqlite, integer};

#[async_trait]
impl Transcripts for Sqlite {
    async fn append(&self, conversation: UniqueId, text: &str, now: Timestamp) -> Result<()> {
        let text = text.to_owned();
        self.writer.write(move |db| record(db, conversation, &text, now)).await
    }

    async fn read(&self, conversation: UniqueId, skip: usize, limit: usize) -> Result<Vec<String>> {
        let list =
            "SELECT text FROM transcript_chunks WHERE conversation = ? AND position >= ? ORDER BY position LIMIT ?";
        let params = (conversation.to_string(), integer(skip), integer(limit));
        self.readers.read(move |db| db.all(list, params, |row| row.get(0))).await
    }

    async fn length(&self, conversation: UniqueId) -> Result<usize> {
        let last = "SELECT ifnull(max(position) + 1, 0) FROM transcript_chunks WHERE conversation = ?";
        let read = move |db: &Connection| db.first(last, [conversation.to_string()], |row| row.get::<_, u32>(0));
        Ok(self.readers.read(read).await?.unwrap_or(0) as usize)
    }

    /// One transcript at a time, so that other writes get their turn between large ones.
    async fn prune(&self, before: Timestamp) -> Result<()> {
        let delete_one = "DELETE FROM transcripts
                          WHERE conversation = (SELECT conversation FROM transcripts WHERE last_at < ? LIMIT 1)";
        while self.writer.write(move |db| db.run(delete_one, [before.0])).await? > 0 {}
        Ok(())
    }
}

pub(super) fn record(db: &Connection, conversation: UniqueId, text: &str, at: Timestamp) -> SqlResult<()> {
    let conversation = conversation.to_string();
    db.run("INSERT INTO transcripts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last_at = ?2", (&conversation, at.0))?;
    let append = "INSERT INTO transcript_chunks
                  VALUES (?1, (SELECT ifnull(max(position) + 1, 0) FROM transcript_chunks WHERE conversation = ?1), ?2)";
    db.run(append, (&conversation, text)).map(drop)
}
