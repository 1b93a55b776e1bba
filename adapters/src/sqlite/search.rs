//! One index for search and every filter: for each term, the places of the rows that have it.
//!
//! A row's *place* is its key, and orders it by start time. A page is read from the highest place down, so its cost
//! does not grow with the history. FTS5 would be slower: nearly every row gains and loses each status term, and FTS5
//! scans past those deletions until it merges them.
//!
//! The rows that wait for a person are indexed a second time, with places that order them by when they stopped.

use std::collections::BTreeSet;

use caf_domain::Timestamp;
use caf_domain::view::{Group, RunFilter, RunSummary};
use rusqlite::Connection;

use super::{Sql, SqlResult, integer};

const PLACES_PER_MILLISECOND: i64 = 1024;

const SEEK: &str = "SELECT max(place) FROM run_terms WHERE term = ? AND place <= ?";
const SEEK_WAITING: &str = "SELECT max(place) FROM waiting_terms WHERE term = ? AND place <= ?";

pub(super) fn first_place(started_at: Timestamp) -> i64 {
    started_at.0.clamp(0, 1 << 50) * PLACES_PER_MILLISECOND
}

pub(super) fn free_place(db: &Connection, started_at: Timestamp) -> SqlResult<i64> {
    let mut place = first_place(started_at);
    while db.first("SELECT 1 FROM runs WHERE place = ?", [place], |_| Ok(()))?.is_some() {
        place += 1;
    }
    Ok(place)
}

pub(super) fn index(db: &Connection, place: i64, old: &BTreeSet<String>, new: &BTreeSet<String>) -> SqlResult<()> {
    for term in old.difference(new) {
        db.run("DELETE FROM run_terms WHERE term = ? AND place = ?", (term, place))?;
    }
    for term in new.difference(old) {
        db.run("INSERT OR IGNORE INTO run_terms VALUES (?, ?)", (term, place))?;
    }
    Ok(())
}

/// Brings both indexes from `earlier` to `run`.
pub(super) fn update(db: &Connection, place: i64, earlier: Option<&RunSummary>, run: &RunSummary) -> SqlResult<()> {
    let terms = run.terms();
    index(db, place, &earlier.map(RunSummary::terms).unwrap_or_default(), &terms)?;
    if earlier == Some(run) {
        return Ok(());
    }
    db.run("DELETE FROM waiting_terms WHERE run = ?", [place])?;
    if run.group() == Group::Attention {
        let mut stop_place = first_place(run.updated_at);
        while waiting_run(db, stop_place)?.is_some() {
            stop_place += 1;
        }
        for term in &terms {
            db.run("INSERT INTO waiting_terms VALUES (?, ?, ?)", (term, stop_place, place))?;
        }
    }
    Ok(())
}

/// The places of one page's rows, and the cursor for the next page.
pub(super) fn page(db: &Connection, filter: &RunFilter) -> SqlResult<(Vec<i64>, Option<i64>)> {
    let is_by_stop = filter.group == Some(Group::Attention);
    let (seek, terms) = (if is_by_stop { SEEK_WAITING } else { SEEK }, Vec::from_iter(filter.terms()));
    let mut places = find(db, seek, &terms, filter.after, filter.limit.saturating_add(1))?;
    let has_more = places.len() > filter.limit;
    places.truncate(filter.limit);
    let next = places.last().copied().filter(|_| has_more);
    if is_by_stop {
        places = places.into_iter().filter_map(|place| waiting_run(db, place).transpose()).collect::<SqlResult<_>>()?;
    }
    Ok((places, next))
}

/// The place of the row that stopped at `stop_place`.
fn waiting_run(db: &Connection, stop_place: i64) -> SqlResult<Option<i64>> {
    let find = "SELECT run FROM waiting_terms WHERE term = ? AND place = ?";
    db.first(find, (Group::Attention.term(), stop_place), |row| row.get(0))
}

/// The highest places below `after` that have every term.
fn find(db: &Connection, seek: &str, terms: &[String], after: Option<i64>, limit: usize) -> SqlResult<Vec<i64>> {
    let mut candidate = after.unwrap_or(i64::MAX).saturating_sub(1);
    if terms.is_empty() {
        let top = "SELECT place FROM runs WHERE place <= ? ORDER BY place DESC LIMIT ?";
        return db.all(top, (candidate, integer(limit)), |row| row.get(0));
    }
    // A leapfrog join: each term in turn lowers the candidate to its own next place, so the rarest term bounds the
    // work.
    let mut seek = db.prepare_cached(seek)?;
    let (mut found, mut agreeing) = (Vec::new(), 0);
    for term in terms.iter().cycle() {
        let next: Option<i64> = seek.query_row((term, candidate), |row| row.get(0))?;
        let Some(place) = next.filter(|_| found.len() < limit) else { break };
        agreeing = if place == candidate { agreeing + 1 } else { 1 };
        candidate = place;
        if agreeing == terms.len() {
            found.push(place);
            (candidate, agreeing) = (place - 1, 0);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_work_of_a_page_does_not_grow_with_the_history() {
        let steps = |rows: u32, terms: &[&str]| {
            let db = Connection::open_in_memory().unwrap();
            db.execute_batch(&crate::sqlite::file::MIGRATIONS.concat()).unwrap();
            let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
                        INSERT INTO run_terms SELECT 'all', i FROM n UNION SELECT 'some', i FROM n WHERE i % 10 = 0
                        UNION SELECT 'oldest', i FROM n WHERE i <= 10";
            db.execute(fill, [rows]).unwrap();
            let terms = Vec::from_iter(terms.iter().map(|term| term.to_string()));
            let found = find(&db, SEEK, &terms, None, 50).unwrap();
            (found.len(), db.prepare_cached(SEEK).unwrap().get_status(rusqlite::StatementStatus::VmStep))
        };
        for (terms, found) in [(&["all", "some"][..], 50), (&["all", "oldest", "some"], 1), (&["all", "none"], 0)] {
            let small = steps(1000, terms);
            assert!(small.0 == found && small.1 > 0, "{terms:?}: {small:?}");
            assert_eq!(steps(20_000, terms), small, "{terms:?}");
        }
    }
}
