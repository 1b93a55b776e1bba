//! `validate-report.md` and `qa-report.md`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::field::{self, Reading, Value};
use super::{proposals, scan};
use crate::text::markdown::plain;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum GateStatus {
    Pass,
    Fail,
    NeedsHuman,
}

impl GateStatus {
    /// The status as a report writes it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::NeedsHuman => "NEEDS_HUMAN",
        }
    }
}

impl Value for GateStatus {
    const SPELLINGS: &[(&str, Self)] = &[
        ("pass", Self::Pass),
        ("passed", Self::Pass),
        ("success", Self::Pass),
        ("fail", Self::Fail),
        ("failed", Self::Fail),
        ("failure", Self::Fail),
        ("needs human", Self::NeedsHuman),
    ];
    const CHOICES: &str = "PASS, FAIL or NEEDS_HUMAN";
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RowStatus {
    Pass,
    Unverified,
    Fail,
}

impl RowStatus {
    /// The status as a report writes it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Unverified => "UNVERIFIED",
            Self::Fail => "FAIL",
        }
    }

    /// A pass counts only if it is unqualified. A failure counts however it is qualified.
    fn read(cell: &str) -> Self {
        match (field::leading(cell), field::stated(cell)) {
            (Some(Self::Fail), _) => Self::Fail,
            (_, status) => status.unwrap_or(Self::Unverified),
        }
    }
}

impl Value for RowStatus {
    const SPELLINGS: &[(&str, Self)] = &[
        ("pass", Self::Pass),
        ("passed", Self::Pass),
        ("unverified", Self::Unverified),
        ("fail", Self::Fail),
        ("fails", Self::Fail),
        ("failed", Self::Fail),
        ("failing", Self::Fail),
        ("failure", Self::Fail),
    ];
    const CHOICES: &str = "PASS, UNVERIFIED or FAIL";
}

/// The validator's verdict on one criterion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub id: String,
    pub status: RowStatus,
    pub reason: String,
}

/// The report of either gate agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateReport {
    /// As declared, before the rows are counted.
    pub status: Reading<GateStatus>,
    /// One for each id. If an id has several rows, the worst is kept.
    pub rows: Vec<Row>,
    pub proposals: Option<String>,
}

impl GateReport {
    pub fn read(text: &str) -> Self {
        // A FAIL row that was pasted with its colour codes must still count.
        let text = &plain(text);
        let lines = document::lines(text);
        Self {
            status: field::required(&field::find(&lines, "status"), "Status"),
            rows: rows(&lines),
            proposals: proposals::read(text, &lines),
        }
    }
}

fn rows(lines: &[Line]) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    let mut places = HashMap::new();
    for table in lines.chunk_by(|above, line| above.kind == line.kind && !line.after_blank) {
        let table = table.iter().filter(|line| line.kind == Kind::Row && !line.quoted);
        let mut table = table.map(|line| scan::cells(line.text)).peekable();
        let column = |header: &[String], names: &[&str]| {
            let is_named = |cell: &String, name| cell.trim_matches(['*', '_', '`']).eq_ignore_ascii_case(name);
            names.iter().find_map(|name| header.iter().position(|cell| is_named(cell, name)))
        };
        let header = table.peek().map_or(&[][..], Vec::as_slice);
        let ids = column(header, &["ac"]).unwrap_or(0);
        let statuses = column(header, &["status", "verdict", "result"]).unwrap_or(ids + 1);
        let reasons = column(header, &["reason", "evidence", "notes"]).unwrap_or(3);
        for cells in table {
            let Some((id, _)) = cells.get(ids).and_then(|cell| scan::id(cell, "AC")) else { continue };
            let status = cells.get(statuses).map_or(RowStatus::Unverified, |cell| RowStatus::read(cell));
            let reason = cells.get(reasons).filter(|_| reasons != statuses);
            let reason = reason.or_else(|| cells.get(statuses + 1..)?.last()).cloned().unwrap_or_default();
            let place = *places.entry(id.clone()).or_insert(rows.len());
            let row = Row { id, status, reason };
            match rows.get_mut(place) {
                Some(earlier) if earlier.status < status => *earlier = row,
                Some(_) => {}
                None => rows.push(row),
            }
        }
    }
    rows
}
