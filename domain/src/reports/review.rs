//! `review-notes.md`.

use serde::{Deserialize, Serialize};

use super::document;
use super::field::{self, Field, Reading, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewVerdict {
    Approve,
    ChangesRequested,
    Defer,
}

impl ReviewVerdict {
    /// The verdict as one word.
    pub fn word(self) -> &'static str {
        match self {
            Self::Approve => "APPROVE",
            Self::ChangesRequested => "CHANGES_REQUESTED",
            Self::Defer => "DEFER",
        }
    }
}

impl Value for ReviewVerdict {
    const SPELLINGS: &[(&str, Self)] = &[
        ("approve", Self::Approve),
        ("approved", Self::Approve),
        ("changes requested", Self::ChangesRequested),
        ("change requested", Self::ChangesRequested),
        ("changes required", Self::ChangesRequested),
        ("request changes", Self::ChangesRequested),
        ("needs changes", Self::ChangesRequested),
        ("defer", Self::Defer),
        ("deferred", Self::Defer),
    ];
    const CHOICES: &str = "APPROVE, CHANGES REQUESTED or DEFER";
}

/// The reviewer's report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewNotes {
    pub verdict: Reading<ReviewVerdict>,
}

impl ReviewNotes {
    pub fn read(text: &str) -> Self {
        let lines = document::lines(text);
        let concludes =
            document::under(&lines, &["decision", "final decision", "verdict", "final verdict", "conclusion"]);
        let body = (1..lines.len()).find(|&index| lines[index].is_heading()).unwrap_or(lines.len());
        let is_verdict = |field: &Field| field.opening::<ReviewVerdict>().is_some();

        // A `Status:` or `Decision:` counts as the verdict only where it is about the whole review, not one finding.
        let others = ["status", "decision"].into_iter().flat_map(|name| field::find(&lines, name));
        let (concluding, others): (Vec<_>, Vec<_>) =
            others.partition(|field| concludes[field.line] || lines[field.line].is_titled("decision"));
        let mut fields = field::find(&lines, "verdict");
        fields.retain(|field| field.firm || is_verdict(field));
        let has_verdict = !fields.is_empty();
        fields.extend(concluding.into_iter().filter(|field| !has_verdict || is_verdict(field)));
        if fields.is_empty() {
            fields.extend(others.into_iter().filter(|field| field.line <= body));
        }
        Self { verdict: field::required(&fields, "Verdict") }
    }
}
