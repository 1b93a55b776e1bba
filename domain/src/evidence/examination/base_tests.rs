//! Runs the base's version of the checks on the change's code, skipping those that would show nothing new.

use super::Examination;
use crate::evidence::baseline::BaseTrial;
use crate::evidence::changed_tests::ChangedTests;
use crate::evidence::checks::Step;
use crate::evidence::environments::Environment;
use crate::evidence::log::{CheckLog, Pending, complete};
use crate::evidence::proof::{OnChange, Subject};
use crate::evidence::regressions::{Compared, Comparison};
use crate::evidence::{CheckResult, TestChange, failures};
use crate::toolchain::StepKind;

impl Examination<'_> {
    /// Runs the base's checks, with the base's tests, settings and scripts, on the change's code.
    pub(super) fn run_base_tests(
        &self,
        log: &mut CheckLog,
        base: &BaseTrial,
        on_change: &Environment,
        steps: &[Compared],
        criteria: &[OnChange],
        found: &mut Vec<Vec<TestChange>>,
    ) -> Pending<()> {
        if found.len() == base.checks.steps.len() {
            return Ok(());
        }
        let scripts = check_scripts(base);
        let layout = self.change.base_tests_on_change(&scripts);
        let environment = &on_change.with(layout, self.code(), "on the change, with the base's tests");
        let has_new_settings = !self.change.changed_settings(&scripts).is_empty();
        let edits = &environment.layout.edits;
        let edits_stand_alone = !edits.is_empty() && edits.keys().all(|path| self.stands_alone(log, base, steps, path));
        let named = criteria.iter().filter_map(|judged| match &judged.candidate.as_ref()?.subject {
            Subject::Tests(tests) if tests.len() == 1 => tests.first(),
            _ => None,
        });
        let changed_tests = ChangedTests {
            base,
            sources: self.sources,
            change: &self.change,
            declared: &self.plan.declared,
            on_change: steps.iter().map(|step| step.ran.clone()).collect(),
            named: named.collect(),
            restored: environment.layout.edits.keys().collect(),
        };
        complete(found, base.checks.steps.iter().enumerate(), |(index, step)| {
            let twin = self.checks.counterpart_of(step).map(Step::script);
            let own = self.checks.steps.iter().zip(steps).find(|(own, _)| Some(own.script()) == twin);
            let has_failed_whole = own.is_some_and(|(_, own)| {
                own.result == CheckResult::Failed
                    && (own.broken.is_empty() || own.broken.keys().any(failures::is_load_error))
            });
            let is_same = self.checks.has(step) && !has_new_settings;
            let adds_nothing = match step.source.kind {
                StepKind::Lint => is_same,
                // An unchanged build step runs anyway before the tests that follow it, and those are judged instead.
                StepKind::Other => is_same && base.checks.steps[index..].iter().any(|later| later.suite().is_some()),
                StepKind::Tests(_) => false,
            };
            if has_failed_whole || adds_nothing || base.is_too_slow(log, step) {
                return Ok(Vec::new());
            }
            if let Some((_, own)) = own.filter(|_| is_same && edits_stand_alone && step.suite().is_some())
                && let Some(held) = self.run_edited_files(log, base, environment, step, own)?
            {
                return changed_tests.of_step(log, step, &held);
            }
            let held = Comparison { environment, checks: &base.checks, step, base: Some((base, step)) }.judge(log)?;
            changed_tests.of_step(log, step, &held)
        })
    }
}

/// The files that the base's checks execute.
pub(super) fn check_scripts(base: &BaseTrial) -> Vec<String> {
    base.checks.steps.iter().flat_map(|step| step.source.program_files()).collect()
}
