//! One index for search and every filter: for each term, the places of the rows that have it.
//!
//! A row's *place* is its key, and orders it by start time. A page is read from the highest place down, so its cost
//! does not grow with the history. FTS5 would be slower: nearly every row gains and loses each status term, and FTS5
//! scans past those deletions until it merges them.

use std::collections::BTreeSet;

use caf_domain::Timestamp;
use rusqlite::Connection;

use super::{Sql, SqlResult, integer};

const PLACES_PER_MILLISECOND: i64 = 1024;

const SEEK: &str = "SELECT max(place) FROM run_terms WHERE term = ? AND place <= ?";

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

/// The highest places below `after` that have every term.
pub(super) fn find(db: &Connection, terms: &[String], after: Option<i64>, limit: usize) -> SqlResult<Vec<i64>> {
    let mut candidate = after.unwrap_or(i64::MAX).saturating_sub(1);
    if terms.is_empty() {
        let top = "SELECT place FROM runs WHERE place <= ? ORDER BY place DESC LIMIT ?";
        return db.all(top, (candidate, integer(limit)), |row| row.get(0));
    }
    // A leapfrog join: each term in turn lowers the candidate to its own next place, so the rarest term bounds the
    // work.
    let mut seek = db.prepare_cached(SEEK)?;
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
            let found = find(&db, &Vec::from_iter(terms.iter().map(|term| term.to_string())), None, 50).unwrap();
            (found.len(), db.prepare_cached(SEEK).unwrap().get_status(rusqlite::StatementStatus::VmStep))
        };
        for (terms, found) in [(&["all", "some"][..], 50), (&["all", "oldest", "some"], 1), (&["all", "none"], 0)] {
            let small = steps(1000, terms);
            assert!(small.0 == found && small.1 > 0, "{terms:?}: {small:?}");
            assert_eq!(steps(20_000, terms), small, "{terms:?}");
        }
    }
}
