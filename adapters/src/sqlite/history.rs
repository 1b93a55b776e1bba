//! Stores events, and keeps the run summaries, search terms and totals up to date as they arrive.

use async_trait::async_trait;
use caf_domain::view::{RunChange, RunFilter, RunList, RunSummary, Tally, TicketRuns};
use caf_domain::{Event, RunId, TicketKey, saved};
use caf_ports::{History, Result};
use rusqlite::Connection;

use super::{Sql, SqlResult, Sqlite, bytes, integer, json, search, versioned};

/// A change only tells the reader to reload, so the latest few are enough.
const MOST_CHANGES: i64 = 32;

#[async_trait]
impl History for Sqlite {
    async fn runs(&self, filter: &RunFilter) -> Result<RunList> {
        let filter = filter.clone();
        let list = move |db: &Connection| {
            let _snapshot = db.unchecked_transaction()?;
            let (places, next) = search::page(db, &filter)?;
            let mut runs = Vec::new();
            for place in &places {
                runs.extend(
                    db.first("SELECT json FROM runs WHERE place = ?", [place], |row| bytes(row, 0))?.and_then(readable),
                );
            }
            Ok(RunList { runs, next })
        };
        self.readers.read(list).await
    }

    async fn runs_of(&self, key: &TicketKey) -> Result<Vec<RunSummary>> {
        let key = key.clone();
        self.readers.read(move |db| rows_of(db, &key)).await
    }

    async fn run_by_id(&self, id: &RunId) -> Result<Option<RunSummary>> {
        let (find, id) = ("SELECT json FROM runs WHERE id = ?", id.to_string());
        self.readers.read(move |db| db.first(find, [id], |row| bytes(row, 0))).await?.map(saved::decode).transpose()
    }

    async fn events(&self, key: &TicketKey, skip: usize) -> Result<Vec<Event>> {
        let (list, name) = ("SELECT json FROM events WHERE key = ? ORDER BY position", key.to_string());
        let rows = self.readers.read(move |db| db.all(list, [name], |row| bytes(row, 0))).await?;
        // `skip` counts only readable events, as the caller has seen no others.
        let mut events = Vec::new();
        for json in rows {
            match saved::decode(json) {
                Ok(event) => events.push(event),
                // Only on the first read, as a follower asks again several times a second.
                Err(error) if skip == 0 => tracing::warn!(ticket = %key, %error, "an event is left out of the history"),
                Err(_) => {}
            }
        }
        Ok(events.into_iter().skip(skip).collect())
    }

    async fn tally(&self, from_day: i64) -> Result<Tally> {
        let read = move |db: &Connection| {
            let counts = db.all("SELECT repo, name, value FROM counts", [], |row| row.try_into())?;
            let days = "SELECT day, repo, micro_usd FROM repo_spend WHERE day >= ?";
            Ok((counts, db.all(days, [from_day], |row| row.try_into())?))
        };
        let (counts, spend) = self.readers.read(read).await?;
        // Counts that only a newer CAF knows are left out.
        let count = |(repo, name, value): (String, String, i64)| {
            Some(((repo.try_into().ok()?, serde_json::from_str(&name).ok()?), value))
        };
        let day = |(day, repo, value): (i64, String, i64)| Some(((day, repo.try_into().ok()?), value));
        Ok(Tally {
            counts: counts.into_iter().filter_map(count).collect(),
            spend: spend.into_iter().filter_map(day).collect(),
        })
    }

    async fn changes(&self, after: u64) -> Result<(u64, Vec<RunChange>)> {
        let read = move |db: &Connection| {
            let revision = revision(db)?;
            let changed = "SELECT json, born > ?1 FROM runs WHERE revision > ?1 ORDER BY revision DESC LIMIT ?2";
            Ok((revision, db.all(changed, (integer(after), MOST_CHANGES), |row| Ok((bytes(row, 0)?, row.get(1)?)))?))
        };
        let (revision, rows) = self.readers.read(read).await?;
        let change = |(json, is_new)| readable(json).map(|run| RunChange { repo: run.repo, key: run.key, is_new });
        Ok((revision.unsigned_abs(), rows.into_iter().filter_map(change).collect()))
    }
}

/// Appends the events and folds them into the ticket's runs and the tally, within the caller's transaction.
pub(super) fn record(db: &Connection, key: &TicketKey, events: &[Event]) -> SqlResult<()> {
    events.iter().try_for_each(|event| append(db, key, &versioned(event)?))?;
    fold(db, key, events)
}

pub(super) fn append(db: &Connection, key: &TicketKey, event_json: &str) -> SqlResult<()> {
    let insert = "INSERT INTO events VALUES (?1, (SELECT ifnull(max(position) + 1, 0) FROM events WHERE key = ?1), ?2)";
    db.run(insert, (key.as_str(), event_json)).map(drop)
}

pub(super) fn fold(db: &Connection, key: &TicketKey, events: &[Event]) -> SqlResult<()> {
    if events.is_empty() {
        return Ok(());
    }
    let before = rows_of(db, key)?;
    let (mut runs, mut tally) = (TicketRuns(before.clone()), Tally::default());
    for event in events {
        runs.apply(key, event, &mut tally);
    }
    for run in &runs.0 {
        let earlier = before.iter().find(|earlier| earlier.id == run.id);
        // Always save the latest run, to raise its revision: reports and refused requests change its page but not its
        // summary.
        if earlier != Some(run) || !run.superseded {
            save_row(db, earlier, run)?;
        }
    }
    add_to_tally(db, &tally)
}

fn save_row(db: &Connection, earlier: Option<&RunSummary>, run: &RunSummary) -> SqlResult<()> {
    let place = match db.first("SELECT place FROM runs WHERE id = ?", [&run.id.0], |row| row.get(0))? {
        Some(place) => place,
        None => search::free_place(db, run.started_at)?,
    };
    let save = "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE SET revision = ?4, json = ?5";
    db.run(save, (place, &run.id.0, run.key.as_str(), revision(db)? + 1, versioned(run)?))?;
    search::update(db, place, earlier, run)
}

/// Indexes every row, if a migration has emptied the index.
pub(super) fn refill_index(db: &Connection) -> SqlResult<()> {
    if db.first("SELECT 1 FROM run_terms", [], |_| Ok(()))?.is_some() {
        return Ok(());
    }
    let mut all = db.prepare("SELECT place, json FROM runs")?;
    all.query_map([], |row| Ok((row.get(0)?, bytes(row, 1)?)))?.try_for_each(|row| {
        let (place, json) = row?;
        readable(json).map_or(Ok(()), |run| search::update(db, place, None, &run))
    })
}

fn add_to_tally(db: &Connection, tally: &Tally) -> SqlResult<()> {
    for ((repo, count), by) in tally.counts.iter().filter(|(_, by)| **by != 0) {
        let add = "INSERT INTO counts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = value + ?3";
        db.run(add, (repo.as_str(), json(count)?, by))?;
    }
    for ((day, repo), by) in &tally.spend {
        let add = "INSERT INTO repo_spend VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET micro_usd = micro_usd + ?3";
        db.run(add, (day, repo.as_str(), by))?;
    }
    Ok(())
}

fn revision(db: &Connection) -> SqlResult<i64> {
    Ok(db.first("SELECT ifnull(max(revision), 0) FROM runs", [], |row| row.get(0))?.unwrap_or(0))
}

pub(super) fn rows_of(db: &Connection, key: &TicketKey) -> SqlResult<Vec<RunSummary>> {
    let rows = db.all("SELECT json FROM runs WHERE key = ? ORDER BY place", [key.as_str()], |row| bytes(row, 0))?;
    Ok(rows.into_iter().filter_map(readable).collect())
}

/// A damaged row must stop neither its ticket's saves nor the list of the others.
fn readable(json: Vec<u8>) -> Option<RunSummary> {
    saved::decode(json).inspect_err(|error| tracing::warn!(%error, "a run is left out of the history")).ok()
}
