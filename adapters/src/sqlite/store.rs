use std::collections::BTreeMap;

use async_trait::async_trait;
use caf_domain::{CommitId, InboxEntry, Place, Runner, Schedule, Shared, Ticket, TicketKey, Timestamp, Usd};
use caf_ports::{Acquired, Lease, LeaseError, Result, Save, Store};
use rusqlite::Connection;

use super::codec::{self, MOST_SPEND, SavedTicket, UNREADABLE_TICKET_WAIT};
use super::{Sql, SqlResult, Sqlite, bytes, history, integer, json, versioned};

#[async_trait]
impl Store for Sqlite {
    async fn append(&self, key: &TicketKey, entry: &InboxEntry, now: Timestamp) -> Result<bool> {
        let (key, entry) = (key.to_string(), entry.clone());
        let append = move |db: &Connection| {
            let insert = "INSERT OR IGNORE INTO inbox (key, source_id, json) VALUES (?, ?, ?)";
            let is_new = db.run(insert, (&key, &entry.source_id, versioned(&entry)?))? == 1;
            if is_new {
                let make_due = "INSERT INTO schedule (key, due) VALUES (?1, ?2)
                                ON CONFLICT DO UPDATE SET due = min(ifnull(due, ?2), ?2)";
                db.run(make_due, (&key, now.0))?;
            }
            Ok(is_new)
        };
        self.writer.write(append).await
    }

    async fn inbox(&self, key: &TicketKey) -> Result<Vec<InboxEntry>> {
        let key = key.to_string();
        let waiting = "SELECT source_id, json FROM inbox WHERE key = ? AND consumed_at IS NULL ORDER BY seq";
        let entry = |row: &rusqlite::Row| Ok(codec::inbox_entry(row.get(0)?, &bytes(row, 1)?));
        self.readers.read(move |db| db.all(waiting, [key], entry)).await
    }

    async fn acquire(&self, key: &TicketKey, now: Timestamp, until: Timestamp) -> Result<Option<Acquired>> {
        let name = key.to_string();
        let acquire = move |db: &Connection| {
            let due = "SELECT token + 1, leased_until IS NOT NULL FROM schedule
                       WHERE key = ?1 AND (free_at <= ?2 OR EXISTS (SELECT 1 FROM line WHERE key = ?1 AND joins_at <= ?2))";
            let Some((token, taken_over)) = db.first(due, (&name, now.0), |row| <(i64, bool)>::try_from(row))? else {
                return Ok(None);
            };
            let lease =
                "UPDATE schedule SET token = ?1, leased_until = ?2, last_save = 0, due = min(ifnull(due, ?3), ?3)
                         WHERE key = ?4";
            db.run(lease, (token, until.0, now.0, &name))?;
            db.run("DELETE FROM line WHERE key = ?", [&name])?;
            Ok(Some((token, taken_over, saved_ticket(db, &name)?)))
        };
        let Some((token, taken_over, saved)) = self.writer.write(acquire).await? else { return Ok(None) };
        let lease = Lease { key: key.clone(), token: token.unsigned_abs() };
        match saved.map(|saved| saved.decode(key)).transpose() {
            Ok(ticket) => Ok(Some(Acquired { lease, ticket, taken_over })),
            Err(failure) => {
                // After a takeover an expired lease is left, so that the next worker sees a takeover too.
                let (expired, due) = (taken_over.then_some(now.0), now + UNREADABLE_TICKET_WAIT);
                let set_aside = "UPDATE schedule SET leased_until = ?, due = ? WHERE key = ? AND token = ?";
                self.writer.write(move |db| db.run(set_aside, (expired, due.0, lease.key.as_str(), token))).await?;
                Err(failure)
            }
        }
    }

    async fn renew(&self, lease: &Lease, until: Timestamp) -> Result<(), LeaseError> {
        let renew = "UPDATE schedule SET leased_until = ? WHERE key = ?";
        self.while_held(lease, move |db, key| db.run(renew, (until.0, key.as_str())).map(drop)).await
    }

    async fn save(&self, lease: &Lease, save: &Save) -> Result<(), LeaseError> {
        let save = save.clone();
        self.while_held(lease, move |db, key| write_save(db, key, &save)).await
    }

    async fn release(&self, lease: &Lease, schedule: Schedule, now: Timestamp) -> Result<(), LeaseError> {
        let release = "UPDATE schedule SET leased_until = NULL,
                           due = iif(EXISTS (SELECT 1 FROM inbox WHERE key = ?1 AND consumed_at IS NULL), ?2, ?3)
                       WHERE key = ?1";
        let release = move |db: &Connection, key: &TicketKey| {
            if let Some((joins_at, place)) = schedule.in_line {
                db.run("REPLACE INTO line VALUES (?, ?, ?)", (key.as_str(), joins_at.0, json(&place)?))?;
            }
            db.run(release, (key.as_str(), now.0, schedule.due.map(|due| due.0))).map(drop)
        };
        self.while_held(lease, release).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<TicketKey>> {
        let keys = self.readers.read(move |db| db.all(DUE, (now.0, integer(limit)), |row| row.get(0))).await?;
        Ok(codec::ticket_keys(keys).collect())
    }

    async fn in_line(&self, now: Timestamp) -> Result<Vec<(TicketKey, Place)>> {
        let waiting = "SELECT key, place FROM line WHERE joins_at <= ?";
        let read = move |db: &Connection| db.all(waiting, [now.0], |row| Ok((row.get(0)?, bytes(row, 1)?)));
        Ok(codec::line(self.readers.read(read).await?))
    }

    async fn load(&self, key: &TicketKey) -> Result<Option<Ticket>> {
        let name = key.to_string();
        self.readers.read(move |db| saved_ticket(db, &name)).await?.map(|saved| saved.decode(key)).transpose()
    }

    async fn checkpoint(&self, key: &TicketKey, head: &CommitId) -> Result<Option<Vec<u8>>> {
        let (find, params) =
            ("SELECT bundle FROM checkpoints WHERE key = ? AND head = ?", (key.to_string(), head.to_string()));
        self.readers.read(move |db| db.first(find, params, |row| row.get(0))).await
    }

    async fn shared(&self, now: Timestamp) -> Result<Shared> {
        let read = move |db: &Connection| {
            let pause = |row: &rusqlite::Row| Ok(codec::agent_pause(Timestamp(row.get(0)?), &bytes(row, 1)?));
            let mut pauses = BTreeMap::new();
            for runner in Runner::ALL {
                let found = db.first("SELECT until, json FROM pauses WHERE runner = ?", [runner.name()], pause)?;
                pauses.extend(found.map(|pause| (runner, pause)));
            }
            let spent = db.first("SELECT micro_usd FROM spend WHERE day = ?", [now.day()], |row| row.get(0))?;
            Ok(Shared { pauses, spent_today: Usd(spent.map_or(0, i64::unsigned_abs)) })
        };
        self.readers.read(read).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        let name = name.to_owned();
        self.readers.read(move |db| db.first("SELECT value FROM notes WHERE name = ?", [name], |row| row.get(0))).await
    }

    async fn set_note(&self, name: &str, value: &str) -> Result<()> {
        let (name, value) = (name.to_owned(), value.to_owned());
        self.writer.write(move |db| db.run("REPLACE INTO notes VALUES (?, ?)", (&name, &value)).map(drop)).await
    }

    async fn prune(&self, before: Timestamp) -> Result<()> {
        let idle_checkpoints = "DELETE FROM checkpoints WHERE EXISTS (
                                    SELECT 1 FROM tickets JOIN schedule USING (key)
                                    WHERE key = checkpoints.key AND saved_at < ? AND due IS NULL)
                                AND key NOT IN (SELECT key FROM line)";
        let prune = move |db: &Connection| {
            db.run("DELETE FROM inbox WHERE consumed_at < ?", [before.0])?;
            db.run("DELETE FROM spend WHERE day < ?", [before.day()])?;
            db.run(idle_checkpoints, [before.0]).map(drop)
        };
        self.writer.write(prune).await
    }
}

const DUE: &str = "SELECT key FROM schedule WHERE free_at <= ? ORDER BY free_at LIMIT ?";

impl Sqlite {
    /// Makes `change` if `lease` is the ticket's latest, and has not been released.
    async fn while_held(
        &self,
        lease: &Lease,
        change: impl Fn(&Connection, &TicketKey) -> SqlResult<()> + Send + 'static,
    ) -> Result<(), LeaseError> {
        let Lease { key, token } = lease.clone();
        let guarded = move |db: &Connection| {
            let held = "SELECT 1 FROM schedule WHERE key = ? AND token = ? AND leased_until IS NOT NULL";
            db.first(held, (key.as_str(), integer(token)), |_| Ok(()))?.map(|()| change(db, &key)).transpose()
        };
        self.writer.write(guarded).await?.ok_or(LeaseError::Lost)
    }
}

fn saved_ticket(db: &Connection, key: &str) -> SqlResult<Option<SavedTicket>> {
    let find = "SELECT version, json FROM tickets WHERE key = ?";
    db.first(find, [key], |row| Ok(SavedTicket { version: row.get(0).ok(), json: bytes(row, 1)? }))
}

/// The due time is left alone: it has passed already, and only a release moves it.
fn write_save(db: &Connection, key: &TicketKey, save: &Save) -> SqlResult<()> {
    let name = key.as_str();
    let count = "UPDATE schedule SET last_save = ?1 WHERE key = ?2 AND last_save < ?1";
    if db.run(count, (integer(save.number), name))? == 0 {
        return Ok(());
    }
    db.run("REPLACE INTO tickets VALUES (?, ?, ?, ?)", (name, save.at.0, Ticket::VERSION, json(&save.ticket)?))?;
    for source_id in &save.consumed {
        let consume = "UPDATE inbox SET consumed_at = ?, json = NULL WHERE key = ? AND source_id = ?";
        db.run(consume, (save.at.0, name, source_id))?;
    }
    if save.spent > Usd::ZERO {
        let add = "INSERT INTO spend VALUES (?1, ?2) ON CONFLICT DO UPDATE SET micro_usd = min(micro_usd + ?2, ?3)";
        db.run(add, (save.at.day(), integer(save.spent.0.min(MOST_SPEND)), integer(MOST_SPEND)))?;
    }
    if save.refunded > Usd::ZERO {
        let take_off = "UPDATE spend SET micro_usd = max(micro_usd - ?, 0) WHERE day = ?";
        db.run(take_off, (integer(save.refunded.0), save.at.day()))?;
    }
    if let Some((runner, pause)) = &save.pause {
        let extend =
            "INSERT INTO pauses VALUES (?3, ?1, ?2) ON CONFLICT DO UPDATE SET until = ?1, json = ?2 WHERE until <= ?1";
        db.run(extend, (pause.until.0, versioned(pause)?, runner.name()))?;
    }
    let drop_others = "DELETE FROM checkpoints WHERE key = ? AND head NOT IN (SELECT value FROM json_each(?))";
    db.run(drop_others, (name, json(&save.keep)?))?;
    if let Some(checkpoint) = &save.checkpoint {
        db.run("REPLACE INTO checkpoints VALUES (?, ?, ?)", (name, checkpoint.head.as_str(), &checkpoint.bundle))?;
    }
    history::record(db, key, &save.events)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listing_due_tickets_visits_no_others() {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch(&crate::sqlite::file::MIGRATIONS.concat()).unwrap();
        let park = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
                    INSERT INTO schedule (key, due, leased_until)
                    SELECT 'ABC-' || i, iif(i % 2, 1000 + i, 1), iif(i % 2, NULL, 1000) FROM n";
        db.execute(park, []).unwrap();
        db.execute("INSERT INTO schedule (key, due) VALUES ('DUE-1', 5)", []).unwrap();

        let mut due = db.prepare(DUE).unwrap();
        let keys: SqlResult<Vec<String>> = due.query_map((10, 100), |row| row.get(0)).unwrap().collect();

        assert_eq!(keys.unwrap(), ["DUE-1"]);
        assert!(due.get_status(rusqlite::StatementStatus::VmStep) < 100);
    }
}
