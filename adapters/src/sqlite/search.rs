//! One index for search and every filter: for each term, the places of the rows that have it.
//!
//! A row's place orders it by its start, so a page is read from the top and costs no more as the history grows. FTS5
//! would not do: a status is a term that nearly every row has and loses, and FTS5 steps over each loss until it merges.

use std::collections::BTreeSet;

use caf_domain::Timestamp;
use rusqlite::Connection;

use super::{Sql, SqlResult, integer};

const PLACES_PER_MILLISECOND: i64 = 1024;

pub(super) fn free_place(db: &Connection, started_at: Timestamp) -> SqlResult<i64> {
    let mut place = started_at.0.clamp(0, 1 << 50) * PLACES_PER_MILLISECOND;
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
    // The terms take turns to move the candidate down to their own next place, so the rarest sets the pace.
    let mut seek = db.prepare_cached("SELECT max(place) FROM run_terms WHERE term = ? AND place <= ?")?;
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
