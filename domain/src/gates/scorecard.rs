use std::collections::HashMap;

use super::{Evidence, Showing};
use crate::reports::{Criterion, GateReport, GateStatus, Reading, Row, RowStatus, Verify};

/// Each criterion's result, counted from CAF's evidence and the validator's table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scorecard(pub Vec<Score>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Score {
    pub id: String,
    pub text: String,
    pub manual: bool,
    pub basis: Basis,
    /// The validator's row, if it wrote one.
    pub row: Option<Row>,
}

/// Whose word a result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Proven,
    /// It passed CAF's run, and nothing is known of the base.
    Passed,
    PassesOnBaseToo,
    ValidatorsWord,
    FailedForCaf,
    FailedForValidator,
    Unverified,
}

impl Score {
    fn new(criterion: &Criterion, row: Option<&Row>, showings: &[&Showing]) -> Self {
        let caf = |showing| showings.contains(&&showing);
        let basis = match row.map(|row| row.status) {
            _ if caf(Showing::Failed) => Basis::FailedForCaf,
            Some(RowStatus::Fail) => Basis::FailedForValidator,
            _ if caf(Showing::Proven) => Basis::Proven,
            _ if caf(Showing::Passed) => Basis::Passed,
            _ if caf(Showing::PassesOnBaseToo) => Basis::PassesOnBaseToo,
            Some(RowStatus::Pass) => Basis::ValidatorsWord,
            Some(RowStatus::Unverified) | None => Basis::Unverified,
        };
        let Criterion { id, text, verify } = criterion.clone();
        Self { id, text, manual: verify == Verify::Manual, basis, row: row.cloned() }
    }

    pub fn status(&self) -> RowStatus {
        match self.basis {
            Basis::Proven | Basis::Passed | Basis::PassesOnBaseToo | Basis::ValidatorsWord => RowStatus::Pass,
            Basis::FailedForCaf | Basis::FailedForValidator => RowStatus::Fail,
            Basis::Unverified => RowStatus::Unverified,
        }
    }

    /// A command that passes with or without the change says nothing about the change.
    fn shows_something(&self) -> bool {
        self.basis == Basis::Proven || self.row.as_ref().is_some_and(|row| row.status == RowStatus::Pass)
    }
}

impl Scorecard {
    pub fn new(criteria: &[Criterion], report: Option<&GateReport>, evidence: Option<&Evidence>) -> Self {
        let rows: HashMap<_, _> = report.iter().flat_map(|report| &report.rows).map(|row| (&row.id, row)).collect();
        let mut showings: HashMap<_, Vec<_>> = HashMap::new();
        for finding in evidence.iter().flat_map(|evidence| &evidence.findings) {
            showings.entry(finding.criterion.as_deref()).or_default().push(&finding.showing);
        }
        let score = |criterion: &Criterion| {
            let showings = showings.get(&Some(criterion.id.as_str())).map_or(&[][..], Vec::as_slice);
            Score::new(criterion, rows.get(&criterion.id).copied(), showings)
        };
        Self(criteria.iter().map(score).collect())
    }

    pub fn with_status(&self, status: RowStatus) -> impl Iterator<Item = &Score> {
        self.0.iter().filter(move |score| score.status() == status)
    }
}

/// The validation gate's result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Judgement {
    Pass,
    /// Holds the ids of the failing rows, if there are any.
    Fail(Vec<String>),
    Unclear(String),
    NeedsHuman,
    ProvedNothing,
    OnlyManual,
}

impl Judgement {
    /// `caf-qa` writes no table of criteria, so its report has no scorecard.
    pub fn of(report: &GateReport, scorecard: Option<&Scorecard>) -> Self {
        let failing = report.rows.iter().filter(|row| row.status == RowStatus::Fail);
        let failing: Vec<_> = failing.map(|row| row.id.clone()).collect();
        match &report.status {
            Reading::Clear(GateStatus::NeedsHuman) => Self::NeedsHuman,
            Reading::Clear(GateStatus::Fail) => Self::Fail(failing),
            _ if !failing.is_empty() => Self::Fail(failing),
            Reading::Unclear(why) => Self::Unclear(why.clone()),
            Reading::Clear(GateStatus::Pass) => {
                scorecard.map_or(Self::Pass, |card| Self::of_claimed_pass(&card.0, &report.rows))
            }
        }
    }

    fn of_claimed_pass(scores: &[Score], rows: &[Row]) -> Self {
        match scores {
            [] if !rows.is_empty() && rows.iter().all(|row| row.status == RowStatus::Unverified) => Self::ProvedNothing,
            [] => Self::Pass,
            _ if scores.iter().any(Score::shows_something) => Self::Pass,
            _ if scores.iter().all(|score| score.manual) => Self::OnlyManual,
            _ => Self::ProvedNothing,
        }
    }
}
