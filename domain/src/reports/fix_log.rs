//! `fix-review-log.md`.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::field::{self, Reading, Value};
use super::{proposals, scan};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FixStatus {
    Fixed,
    Skipped,
    NotApplicable,
}

impl FixStatus {
    /// The status as a log writes it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Fixed => "FIXED",
            Self::Skipped => "SKIPPED",
            Self::NotApplicable => "NOT_APPLICABLE",
        }
    }
}

impl Value for FixStatus {
    const SPELLINGS: &[(&str, Self)] = &[
        ("fixed", Self::Fixed),
        ("skipped", Self::Skipped),
        ("not applicable", Self::NotApplicable),
        ("n/a", Self::NotApplicable),
    ];
    const CHOICES: &str = "FIXED, SKIPPED or NOT_APPLICABLE";
}

/// What the reviewer did about one comment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixEntry {
    /// As written: the comment's number, or its URL.
    pub id: String,
    pub status: FixStatus,
    pub note: String,
}

/// The reviewer's account of a round of fixes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixLog {
    /// One for each id. A comment whose status is missing, unclear or contradictory has no entry.
    pub entries: Vec<FixEntry>,
    pub proposals: Option<String>,
}

impl FixLog {
    pub fn read(text: &str) -> Self {
        let lines = document::lines(text);
        let mut entries: Vec<_> = lines.chunk_by(|_, next| comment_id(next).is_none()).filter_map(entry).collect();
        let mut statuses = HashMap::new();
        let mut disputed = HashSet::new();
        entries.retain(|entry| {
            let earlier = statuses.insert(entry.id.clone(), entry.status);
            disputed.extend(earlier.filter(|earlier| *earlier != entry.status).map(|_| entry.id.clone()));
            earlier.is_none()
        });
        entries.retain(|entry| !disputed.contains(&entry.id));
        Self { entries, proposals: proposals::read(text, &lines) }
    }
}

fn comment_id<'a>(line: &Line<'a>) -> Option<&'a str> {
    let stands_out = line.is_heading() || line.runs.first() == Some(&0);
    let title = line.text.trim_start_matches(|c: char| !c.is_alphabetic());
    let rest = scan::any_phrase(title, &["comment id", "comment"]).filter(|_| stands_out && line.is_statement())?;
    let word = rest.trim_start_matches(|c: char| !c.is_alphanumeric()).split([' ', '[']).next()?;
    Some(word.trim_end_matches(|c: char| !c.is_alphanumeric())).filter(|id| id.contains(|c: char| c.is_ascii_digit()))
}

fn entry(lines: &[Line]) -> Option<FixEntry> {
    let id = comment_id(&lines[0])?.to_owned();
    let mut fields = field::find(lines, "status");
    fields.retain(|field| !lines[field.line].quoted);
    // Look for the end only after the status: the comment may be pasted above it, with its own headings.
    let is_end = |line: &Line| matches!(line.kind, Kind::Heading(..=2)) && !line.quoted;
    let end = (fields.first()?.line + 1..lines.len()).find(|&index| is_end(&lines[index])).unwrap_or(lines.len());
    fields.retain(|field| field.line < end);
    let Reading::Clear(status) = field::agreed(&fields, "Status")? else { return None };

    let note = (0..end).rev().filter(|&index| lines[index].is_statement()).find_map(|index| {
        let opening = ["notes", "note", "catatan"].iter().find_map(|name| scan::label(lines[index].text, name))?;
        let wraps =
            |line: &&Line| !line.after_blank && !line.is_heading() && scan::label(line.text, "status").is_none();
        let wrapped = &lines[index + 1..][..lines[index + 1..end].iter().take_while(wraps).count()];
        Some(scan::one_line(&format!("{opening} {}", document::joined(wrapped))))
    });
    Some(FixEntry { id, status, note: note.unwrap_or_default() })
}
