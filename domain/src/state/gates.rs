//! Which of a run's verdicts hold for its code as it is now.

use super::run::RunData;
use super::run_kind::RunKind;
use super::verdicts::{Docs, Judged, Review, Validation};
use crate::reports::{GateReport, ReviewVerdict};
use crate::{Artifact, CodeId, Evidence, Scorecard};

impl RunData {
    /// Ties a verdict to the code as it is now.
    pub fn judged<T>(&self, verdict: T) -> Option<Judged<T>> {
        Some(Judged { code: self.code().clone(), verdict })
    }

    /// A gate agent's verdict holds for the code that it judged, and for that code with documentation added.
    fn gate_verdict<'a, T>(&self, judged: &'a Option<Judged<T>>) -> Option<&'a T> {
        match &self.verdicts.docs {
            Some(Docs::Written { from, to }) if to == self.code() => {
                verdict_on(judged, to).or(verdict_on(judged, from))
            }
            _ => verdict_on(judged, self.code()),
        }
    }

    pub fn documented_after_gates(&self) -> bool {
        self.current_validation().is_some() && verdict_on(&self.verdicts.validation, self.code()).is_none()
    }

    pub fn current_evidence(&self) -> Option<&Evidence> {
        verdict_on(&self.verdicts.evidence, self.code())
    }

    pub fn current_validation(&self) -> Option<&Validation> {
        self.gate_verdict(&self.verdicts.validation)
    }

    pub fn current_review(&self) -> Option<&Review> {
        self.gate_verdict(&self.verdicts.review)
    }

    /// `None` until CAF's checks or the gate agent have decided on this code.
    pub fn validation_passed(&self) -> Option<bool> {
        if self.current_evidence()?.failed() {
            return Some(false);
        }
        self.current_validation().map(|validation| !matches!(validation, Validation::Reported { passed: false, .. }))
    }

    /// A run cannot end as a success unless this holds.
    pub fn passed_all_gates(&self) -> bool {
        use ReviewVerdict::{Approve, Defer};
        let reviewed = matches!(self.current_review(), Some(Review::Skipped | Review::Reported(Some(Approve | Defer))));
        let validated = self.validation_passed() == Some(true);
        match self.kind {
            RunKind::Ticket => validated && reviewed,
            RunKind::FixBuild { .. } | RunKind::ResolveConflict { .. } => {
                (validated && reviewed) || !self.has_new_code()
            }
            RunKind::FixComments { .. } => validated || !self.has_new_code(),
            RunKind::Review { .. } => true,
        }
    }

    pub fn gate_report(&self) -> Option<(Artifact, &str)> {
        let Validation::Reported { report, .. } = self.current_validation()? else { return None };
        Some((*report, self.files().text(*report).ok()?))
    }

    pub fn scorecard(&self) -> Scorecard {
        let report = self.gate_report().map(|(_, text)| GateReport::read(text));
        Scorecard::new(&self.spec().criteria, report.as_ref(), self.current_evidence())
    }
}

fn verdict_on<'a, T>(judged: &'a Option<Judged<T>>, code: &CodeId) -> Option<&'a T> {
    judged.as_ref().filter(|judged| judged.code == *code).map(|judged| &judged.verdict)
}
