//! `verify-report.md`.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::field::{self, Reading, Value};
use super::{ChangedTest, NamedTest, changed_tests, named_test, proposals, scan};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum VerifyStatus {
    Success,
    NeedsHuman,
}

impl VerifyStatus {
    /// The status as a report writes it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Success => "SUCCESS",
            Self::NeedsHuman => "NEEDS_HUMAN",
        }
    }
}

impl Value for VerifyStatus {
    const SPELLINGS: &[(&str, Self)] = &[("success", Self::Success), ("needs human", Self::NeedsHuman)];
    const CHOICES: &str = "SUCCESS or NEEDS_HUMAN";
}

/// An implementer's account of its work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct VerifyReport {
    pub status: Reading<VerifyStatus>,
    /// Each test named as evidence, with the id of its criterion.
    pub tests: Vec<(String, NamedTest)>,
    pub changed_tests: Vec<ChangedTest>,
    pub proposals: Option<String>,
}

impl VerifyReport {
    pub fn read(text: &str) -> Self {
        let lines = document::lines(text);
        let mut tests: Vec<_> = (0..lines.len()).filter_map(|index| evidence(&lines[index..])).flatten().collect();
        let mut seen = HashSet::new();
        tests.retain(|(id, test)| seen.insert((id.clone(), test.file.clone(), test.name.clone())));
        Self {
            status: field::required(&field::find(&lines, "status"), "Status"),
            tests,
            changed_tests: changed_tests::read(&lines),
            proposals: proposals::read(text, &lines),
        }
    }
}

/// The tests in the evidence that `lines` starts with.
fn evidence(lines: &[Line]) -> Option<Vec<(String, NamedTest)>> {
    let line = lines.first().filter(|line| !line.quoted && line.kind != Kind::Code)?;
    let row = (line.kind == Kind::Row).then(|| scan::cells(line.text).join(" — "));
    let (id, rest) = scan::id(row.as_deref().unwrap_or(line.text), "AC")?;
    let kind = scan::undecorated(scan::after_separator(rest).unwrap_or(rest)).trim_start_matches('`');
    let mut tests = named_test::all(named_test::after_kind(kind)?);
    if tests.is_empty() && row.is_none() {
        let item = document::item(lines, |line| scan::id(line.text, "AC").is_some());
        tests = named_test::all(&document::joined(&item[1..]));
    }
    Some(tests.into_iter().map(|test| (id.clone(), test)).collect())
}
