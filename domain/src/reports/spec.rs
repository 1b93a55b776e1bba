//! `requirements.md`.

use serde::{Deserialize, Serialize};

use super::document::{self, Kind, Line};
use super::field::{self, Field, Reading, Value};
use super::{ChangedTest, Criterion, Question, changed_tests, criteria, questions};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SpecStatus {
    Draft,
    NeedsClarification,
    Approved,
    NeedsHuman,
}

impl SpecStatus {
    /// The status as a spec writes it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Draft => "DRAFT",
            Self::NeedsClarification => "NEEDS_CLARIFICATION",
            Self::Approved => "APPROVED",
            Self::NeedsHuman => "NEEDS_HUMAN",
        }
    }
}

/// `None` stands for `PLAN`, which older planners wrote and which counts as no status.
impl Value for Option<SpecStatus> {
    const SPELLINGS: &[(&str, Self)] = &[
        ("draft", Some(SpecStatus::Draft)),
        ("needs clarification", Some(SpecStatus::NeedsClarification)),
        ("approved", Some(SpecStatus::Approved)),
        ("needs human", Some(SpecStatus::NeedsHuman)),
        ("plan", None),
    ];
    const CHOICES: &str = "DRAFT, NEEDS_CLARIFICATION, APPROVED or NEEDS_HUMAN";
}

/// What the planner says is to be built.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spec {
    /// `None` without a status line, or with the `PLAN` of older planners.
    pub status: Option<Reading<SpecStatus>>,
    pub questions: Vec<Question>,
    /// One for each id, in file order.
    pub criteria: Vec<Criterion>,
    pub changed_tests: Vec<ChangedTest>,
}

impl Spec {
    pub fn read(text: &str) -> Self {
        let lines = document::lines(text);
        let status = match field::agreed::<Option<SpecStatus>>(&status_fields(&lines), "Status") {
            Some(Reading::Clear(status)) => status.map(Reading::Clear),
            Some(Reading::Unclear(why)) => Some(Reading::Unclear(why)),
            None => None,
        };
        Self {
            status,
            questions: questions::read(&lines),
            criteria: criteria::read(&lines),
            changed_tests: changed_tests::read(&lines),
        }
    }

    /// The blocking questions that have no answer.
    pub fn open_questions(&self) -> impl Iterator<Item = &Question> {
        self.questions.iter().filter(|question| question.blocking && !question.answered)
    }
}

/// The fields that give the spec's own status. Its body may describe others: an order's, an HTTP response's.
fn status_fields<'a>(lines: &[Line<'a>]) -> Vec<Field<'a>> {
    let body = (1..lines.len()).find(|&index| lines[index].is_heading()).unwrap_or(lines.len());
    let mut own = Vec::new();
    for field in field::find(lines, "status") {
        let known = field.opening::<Option<SpecStatus>>().is_some();
        let listed = lines[field.line].kind == Kind::Bullet;
        let in_head = field.line <= body;
        if (known || field.firm) && (in_head || (known && (own.is_empty() || !listed))) {
            own.push(field);
        }
    }
    own
}

/// `spec` with its status set, and nothing else changed. A spec without a status line gets one under its title.
pub fn with_status(spec: &str, status: SpecStatus) -> String {
    // Check afterwards: replacing a value can remove the emphasis that made its label count as a field.
    let spec = with_values(spec, status);
    let lines = document::lines(&spec);
    if status_fields(&lines).is_empty() { with_new_line(&spec, &lines, status) } else { spec.clone() }
}

fn with_values(spec: &str, status: SpecStatus) -> String {
    let (mut result, mut from) = (String::new(), 0);
    for field in status_fields(&document::lines(spec)) {
        let value = match (field::stated::<Option<SpecStatus>>(field.value), field.opening::<Option<SpecStatus>>()) {
            (Some(_), Some((_, word))) => word,
            _ => {
                let visible = field.value.split("<!--").next().unwrap_or_default().trim_end();
                let opened = visible.trim_start_matches(['*', '_']);
                let start = field.at + visible.len() - opened.len();
                start..start + opened.trim_end_matches(['*', '_']).len()
            }
        };
        if value.start >= from {
            result.extend([&spec[from..value.start], status.word()]);
            from = value.end;
        }
    }
    result + &spec[from..]
}

fn with_new_line(spec: &str, lines: &[Line], status: SpecStatus) -> String {
    let end = if spec.contains("\r\n") { "\r\n" } else { "\n" };
    let word = status.word();
    match lines.iter().find(|line| line.is_heading() && spec[line.span.clone()].starts_with('#')) {
        Some(title) if title.kind == Kind::Heading(1) || title.span == lines[0].span => {
            let (head, rest) = spec.split_at(title.span.end);
            format!("{head}{end}{end}Status: {word}{end}{rest}")
        }
        _ => {
            let (mark, rest) = spec.split_at(spec.len() - spec.trim_start_matches('\u{feff}').len());
            format!("{mark}Status: {word}{end}{end}{rest}")
        }
    }
}
