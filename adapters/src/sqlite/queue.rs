//! The queue: deliveries and wake-ups.

use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::triage::Lane;
use caf_domain::{TicketKey, Timestamp, Trigger, saved};
use caf_ports::{Clock, Delivered, Delivery, Queue, Result, SystemClock};
use rusqlite::Connection;

use super::{Sql, SqlResult, Sqlite, bytes, codec};

const TIDY_EVERY: Duration = Duration::from_mins(1);

#[async_trait]
impl Queue for Sqlite {
    async fn deliver(&self, id: &str, trigger: &Trigger, dedupe_for: Duration) -> Result<Delivered> {
        let (id, json, now) = (id.to_owned(), saved::encode(trigger)?, SystemClock.now());
        let is_stop = trigger.lane() == Lane::Stops;
        let add = move |db: &Connection| {
            if is_finished(db, &id, now)? {
                return Ok(Delivered::Duplicate);
            }
            let insert = "INSERT INTO deliveries (due, forget_at, id, json, is_stop) VALUES (?, ?, ?, ?, ?)
                          ON CONFLICT (id) DO NOTHING";
            let is_new = db.run(insert, (now.0, (now + dedupe_for).0, &id, &json, is_stop))? == 1;
            Ok(if is_new { Delivered::Queued } else { Delivered::Duplicate })
        };
        self.write_and_tidy(now, add).await
    }

    async fn next_delivery(&self, lane: Lane) -> Result<Delivery> {
        let mut changes = self.writer.changes();
        let lease = self.lease;
        loop {
            match self.writer.write(move |db| take_delivery(db, lane, lease)).await? {
                Take::Taken(row) if let Some(delivery) = row.decode() => return Ok(delivery),
                Take::Taken(_) => {}
                Take::NotBefore(due) => {
                    drop(tokio::time::timeout(due.since(SystemClock.now()), changes.changed()).await)
                }
                Take::Empty => drop(changes.changed().await),
            }
        }
    }

    async fn more_deliveries(&self, lane: Lane, most: usize) -> Result<Vec<Delivery>> {
        let lease = self.lease;
        let take = move |db: &Connection| {
            let mut rows = Vec::new();
            while rows.len() < most
                && let Take::Taken(row) = take_delivery(db, lane, lease)?
            {
                rows.push(row);
            }
            Ok(rows)
        };
        Ok(self.writer.write(take).await?.iter().filter_map(Row::decode).collect())
    }

    async fn finish(&self, delivery: &Delivery) -> Result<()> {
        let id = delivery.id.clone();
        let finish = move |db: &Connection| {
            db.run("REPLACE INTO finished_deliveries SELECT id, forget_at FROM deliveries WHERE id = ?", [&id])?;
            db.run("DELETE FROM deliveries WHERE id = ?", [&id]).map(drop)
        };
        self.write_and_tidy(SystemClock.now(), finish).await
    }

    async fn is_finished(&self, id: &str, _: Lane) -> Result<bool> {
        let id = id.to_owned();
        self.readers.read(move |db| is_finished(db, &id, SystemClock.now())).await
    }

    async fn postpone(&self, delivery: &Delivery, delay: Duration) -> Result<()> {
        let (id, postponed) = (delivery.id.clone(), delivery.postponed.saturating_add(1));
        let due = SystemClock.now() + delay;
        let update = "UPDATE deliveries SET due = ?, postponed = ? WHERE id = ?";
        self.writer.write(move |db| db.run(update, (due.0, postponed, &id)).map(drop)).await
    }

    async fn backlog(&self) -> Result<u64> {
        let count = |db: &Connection| db.query_one("SELECT count(*) FROM deliveries", [], |row| row.get(0));
        self.readers.read(count).await.map(i64::unsigned_abs)
    }

    async fn wake(&self, key: &TicketKey) -> Result<()> {
        let key = key.clone();
        self.writer
            .write(move |db| db.run("INSERT OR IGNORE INTO wake_ups (key) VALUES (?)", [key.as_str()]).map(drop))
            .await
    }

    async fn next_wake(&self) -> Result<TicketKey> {
        let mut changes = self.writer.changes();
        let take = "DELETE FROM wake_ups WHERE seq = (SELECT min(seq) FROM wake_ups) RETURNING key";
        loop {
            let taken = self.writer.write(|db| db.first(take, [], |row| row.get(0))).await?;
            match codec::ticket_keys(taken).next() {
                Some(key) => return Ok(key),
                None => drop(changes.changed().await),
            }
        }
    }
}

impl Sqlite {
    /// Makes `change`, and once a minute deletes expired ids with it. A timer would keep an idle process busy.
    async fn write_and_tidy<T: Send + 'static>(
        &self,
        now: Timestamp,
        change: impl Fn(&Connection) -> SqlResult<T> + Send + 'static,
    ) -> Result<T> {
        let renewed = |last| (now.since(Timestamp(last)) >= TIDY_EVERY).then_some(now.0);
        let is_time = self.tidied_at.fetch_update(Ordering::Relaxed, Ordering::Relaxed, renewed).is_ok();
        let both = move |db: &Connection| {
            if is_time {
                db.run("DELETE FROM finished_deliveries WHERE forget_at <= ?", [now.0])?;
            }
            change(db)
        };
        self.writer.write(both).await
    }
}

enum Take {
    Taken(Row),
    NotBefore(Timestamp),
    Empty,
}

struct Row {
    id: String,
    json: Vec<u8>,
    postponed: u32,
}

impl Row {
    /// One that cannot be read comes back after the lease, when a newer worker may be able to read it.
    fn decode(&self) -> Option<Delivery> {
        let Self { id, json, postponed } = self;
        let report = |error: &_| tracing::error!(id, %error, "a delivery cannot be read, and stays in the queue");
        Some(Delivery { trigger: saved::decode(json).inspect_err(report).ok()?, id: id.clone(), postponed: *postponed })
    }
}

fn is_finished(db: &Connection, id: &str, now: Timestamp) -> SqlResult<bool> {
    let finished = "SELECT 1 FROM finished_deliveries WHERE id = ? AND forget_at > ?";
    Ok(db.first(finished, (id, now.0), |_| Ok(()))?.is_some())
}

fn take_delivery(db: &Connection, lane: Lane, lease: Duration) -> SqlResult<Take> {
    let now = SystemClock.now();
    let oldest = "SELECT seq, due FROM deliveries WHERE is_stop = ? ORDER BY due, seq LIMIT 1";
    let Some((seq, due)) = db.first(oldest, [lane == Lane::Stops], |row| <(i64, i64)>::try_from(row))? else {
        return Ok(Take::Empty);
    };
    if due > now.0 {
        return Ok(Take::NotBefore(Timestamp(due)));
    }
    let take = "UPDATE deliveries SET due = ? WHERE seq = ? RETURNING id, json, postponed";
    let taken = db.first(take, ((now + lease).0, seq), |row| {
        Ok(Take::Taken(Row { id: row.get(0)?, json: bytes(row, 1)?, postponed: row.get(2)? }))
    })?;
    Ok(taken.unwrap_or(Take::Empty))
}
