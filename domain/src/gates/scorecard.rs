use std::collections::HashMap;

use crate::reports::{Criterion, GateReport, GateStatus, Reading, Row, RowStatus, Verify};
use crate::{CheckResult, Evidence, Finding, Reason};

/// Each criterion's result, counted from CAF's evidence and the validator's table.
#[derive(Debug, Clone, PartialEq)]
pub struct Scorecard(pub Vec<Score>);

#[derive(Debug, Clone, PartialEq)]
pub struct Score {
    pub id: String,
    pub text: String,
    pub manual: bool,
    pub basis: Basis,
    /// The reason from CAF's own run, if it gave one.
    pub reason: Option<Reason>,
    /// The validator's row, if it wrote one.
    pub row: Option<Row>,
}

/// What a result rests on: CAF's own run, the validator's report, or both.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Proven,
    /// The validator passed it, and so did CAF's run, which fails on the base only for lack of new code.
    NewCode,
    /// The validator passed it, and so did CAF's run, on both sides.
    PassesOnBaseToo,
    ValidatorsWord,
    FailedForCaf,
    FailedForValidator,
    /// CAF could not run it here.
    CannotRun,
    Unverified,
}

impl Score {
    fn new(criterion: &Criterion, row: Option<&Row>, findings: &[&Finding]) -> Self {
        use CheckResult::*;
        let by_weight = [Failed, Unverified, Proven, NewCode, PassesOnBaseToo, Passed, NoVerdict];
        let finding = by_weight.iter().find_map(|result| findings.iter().find(|finding| finding.result == *result));
        let basis = match (finding.map(|finding| finding.result), row.map(|row| row.status)) {
            (Some(Failed), _) => Basis::FailedForCaf,
            (_, Some(RowStatus::Fail)) => Basis::FailedForValidator,
            (Some(Unverified), _) => Basis::CannotRun,
            // The validator may have seen that a proven test does not check its criterion.
            (_, Some(RowStatus::Unverified)) => Basis::Unverified,
            (Some(Proven), _) => Basis::Proven,
            (_, None) => Basis::Unverified,
            (Some(NewCode), Some(RowStatus::Pass)) => Basis::NewCode,
            (Some(PassesOnBaseToo), Some(RowStatus::Pass)) => Basis::PassesOnBaseToo,
            (_, Some(RowStatus::Pass)) => Basis::ValidatorsWord,
        };
        let Criterion { id, text, verify } = criterion.clone();
        let reason = finding.and_then(|finding| finding.reason.clone());
        Self { id, text, manual: verify == Verify::Manual, basis, reason, row: row.cloned() }
    }

    pub fn status(&self) -> RowStatus {
        match self.basis {
            Basis::Proven | Basis::NewCode | Basis::PassesOnBaseToo | Basis::ValidatorsWord => RowStatus::Pass,
            Basis::FailedForCaf | Basis::FailedForValidator => RowStatus::Fail,
            Basis::CannotRun | Basis::Unverified => RowStatus::Unverified,
        }
    }
}

impl Scorecard {
    pub fn new(criteria: &[Criterion], report: Option<&GateReport>, evidence: Option<&Evidence>) -> Self {
        let rows: HashMap<_, _> = report.iter().flat_map(|report| &report.rows).map(|row| (&row.id, row)).collect();
        let mut findings: HashMap<_, Vec<_>> = HashMap::new();
        for finding in evidence.iter().flat_map(|evidence| &evidence.findings) {
            findings.entry(finding.criterion.as_deref()).or_default().push(finding);
        }
        let score = |criterion: &Criterion| {
            let findings = findings.get(&Some(criterion.id.as_str())).map_or(&[][..], Vec::as_slice);
            Score::new(criterion, rows.get(&criterion.id).copied(), findings)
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
            _ if scores.iter().any(|score| score.status() == RowStatus::Pass) => Self::Pass,
            _ if scores.iter().all(|score| score.manual) => Self::OnlyManual,
            _ => Self::ProvedNothing,
        }
    }
}
