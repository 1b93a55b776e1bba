//! Bounds the history.

use caf_domain::{TicketKey, Timestamp};
use caf_ports::Result;
use rusqlite::Connection;

use super::{Sql, SqlResult, Sqlite, codec, history, search};

impl Sqlite {
    /// Deletes the runs and events of each ticket whose runs all ended before `before`. The totals stay. It takes one
    /// ticket at a time, so that other writes get their turn.
    pub async fn prune_history(&self, before: Timestamp) -> Result<()> {
        let begun_before = "SELECT DISTINCT key FROM runs WHERE place < ?";
        let list = move |db: &Connection| db.all(begun_before, [search::first_place(before)], |row| row.get(0));
        for key in codec::ticket_keys(self.readers.read(list).await?) {
            self.writer.write(move |db| forget(db, &key, before)).await?;
        }
        Ok(())
    }
}

fn forget(db: &Connection, key: &TicketKey, before: Timestamp) -> SqlResult<()> {
    let runs = history::rows_of(db, key)?;
    if runs.iter().any(|run| run.updated_at >= before || (run.result().is_none() && !run.superseded)) {
        return Ok(());
    }
    for run in &runs {
        let delete = "DELETE FROM runs WHERE id = ? RETURNING place";
        if let Some(place) = db.first(delete, [&run.id.0], |row| row.get(0))? {
            search::index(db, place, &run.terms(), &Default::default())?;
        }
    }
    db.run("DELETE FROM events WHERE key = ?", [key.as_str()]).map(drop)
}
