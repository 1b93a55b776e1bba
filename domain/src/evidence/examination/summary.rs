//! Summarizes the checks' results as findings and warnings.

use super::Examination;
use super::base_tests::check_scripts;
use crate::evidence::checks::Step;
use crate::evidence::regressions::Compared;
use crate::evidence::{CheckResult, Finding, Listed, Warning, failures};
use crate::{CommandRun, toolchain};

const MOST_FAILED_STEPS: usize = 20;

type WarningOf = fn(Listed<String>) -> Warning;

impl Examination<'_> {
    /// One finding for each check that passed, and one for each step that did not.
    pub(super) fn check_findings(&self, compared: &[Compared]) -> Vec<Finding> {
        let steps: Vec<_> = self.checks.steps.iter().zip(compared).collect();
        let of_check = |steps: &[(&Step, &Compared)]| {
            let unpassed = steps.iter().filter(|(_, compared)| compared.result != CheckResult::Passed);
            let mut findings: Vec<_> = unpassed.map(|(step, compared)| compared.finding(step)).collect();
            if let (Some((step, last)), []) = (steps.last(), &findings[..]) {
                let took = steps.iter().map(|(_, compared)| compared.ran.run().took).sum();
                let run = CommandRun { took, ..last.ran.run().clone() };
                findings.push(Finding::new(&step.check, CheckResult::Passed).on_change(run));
            }
            findings.sort_by_key(|finding| finding.result != CheckResult::Failed);
            findings.into_iter().take(MOST_FAILED_STEPS)
        };
        steps.chunk_by(|(a, _), (b, _)| a.check == b.check).flat_map(of_check).collect()
    }

    pub(super) fn warnings(&self, steps: &[Compared], criteria: &[Finding]) -> Vec<Warning> {
        let label = |step: &Step| step.job.label.clone();
        let unread = self.checks.steps.iter().zip(steps).filter(|(_, compared)| {
            compared.result != CheckResult::Failed && matches!(compared.ran.output.tests, Some(Err(_)))
        });
        let edited = self.base.into_iter().flat_map(|(base, _)| {
            let is_dropped = |step: &&Step| {
                !self.checks.has(step) && self.left_out.iter().all(|slow| slow.script() != step.script())
            };
            let dropped = base.checks.steps.iter().filter(is_dropped).map(label);
            dropped.chain(self.change.changed_settings(&check_scripts(base)))
        });
        let excused = steps.iter().filter(|step| step.result == CheckResult::FailsOnBaseToo);
        let crashes = excused.flat_map(|step| failures::red_tests(&step.ran)).filter(|(_, it)| failures::is_crash(it));
        let added = if self.base.is_some() { toolchain::added_packages(self.sources) } else { Vec::new() };
        let lists: [(WarningOf, Listed<String>); 6] = [
            (Warning::Crashes, crashes.map(|(id, _)| failures::name(&id)).collect()),
            (Warning::TooSlow, self.left_out.iter().map(label).collect()),
            (Warning::ChangedChecks, edited.collect()),
            (Warning::Flaky, steps.iter().flat_map(|step| step.flaky.clone()).collect()),
            (Warning::NoReport, unread.map(|(step, _)| label(step)).collect()),
            (Warning::NewPackages, added.into_iter().collect()),
        ];
        // If the project deliberately configures no checks, warn only when no criterion ran either.
        let is_unchecked = self.checks.toolchain.checks.is_empty()
            && (self.project.works_out_checks || criteria.iter().all(|finding| finding.change.is_none()));
        let listed = lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(warning, list)| warning(list));
        is_unchecked.then_some(Warning::NoChecks).into_iter().chain(listed).collect()
    }
}
