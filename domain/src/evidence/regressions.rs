//! Finds regressions by comparing one step of a check with its counterpart on the base.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::baseline::BaseTrial;
use super::checks::{Checks, Step};
use super::environments::Environment;
use super::failures::{self, red_tests};
use super::log::{CheckLog, JobResult, Pending};
use super::proof::QUICK;
use super::{CheckResult, Finding, Reason, RedTest};
use crate::runners::{NoResult, TestId, TestStatus};
use crate::text::markdown::cut;
use crate::toolchain::StepKind;

const LONGEST_MESSAGE: usize = 1200;

/// A step in one environment, and the base's step to compare it with.
pub(super) struct Comparison<'a> {
    pub environment: &'a Environment,
    pub checks: &'a Checks,
    pub step: &'a Step,
    pub base: Option<(&'a BaseTrial, &'a Step)>,
}

pub(super) struct Compared {
    pub ran: Arc<JobResult>,
    pub result: CheckResult,
    pub reason: Option<Reason>,
    /// The tests that the change broke, with their messages.
    pub broken: BTreeMap<TestId, String>,
    /// The tests or steps that both failed and passed on the same code.
    pub flaky: Vec<String>,
}

impl Compared {
    pub fn new(ran: &Arc<JobResult>, result: CheckResult, reason: Option<Reason>) -> Self {
        Self { ran: ran.clone(), result, reason, broken: BTreeMap::new(), flaky: Vec::new() }
    }

    pub fn finding(&self, step: &Step) -> Finding {
        let finding = Finding::new(&step.job.label, self.result).on_change(self.ran.run().clone());
        Finding { reason: self.reason.clone(), ..finding }
    }
}

impl Comparison<'_> {
    pub fn judge(&self, log: &mut CheckLog) -> Pending<Compared> {
        let (now, before) = (self.run(log, 0)?, self.run_on_base(log, 0)?);
        let failed = |reason| Ok(Compared::new(&now, CheckResult::Failed, Some(reason)));
        let is_new = |path: &&String| before.as_ref().is_none_or(|before| !before.rewrote.contains(path));
        if now.was_cut_off() {
            return failed(now.why_cut_off());
        }
        if now.rewrote.iter().any(|path| is_new(&path)) {
            return failed(Reason::RewritesFiles(now.rewrote.iter().filter(is_new).cloned().collect()));
        }
        if let Some(Err(NoResult(why))) = &now.output.tests
            && before.as_ref().is_some_and(|before| before.tests().is_some())
        {
            return failed(Reason::NoResult(why.clone()));
        }
        if !red_tests(&now).is_empty() {
            self.judge_tests(log, &now, before.as_deref())
        } else if !now.succeeded() {
            self.judge_output(log, &now)
        } else if !now.rewrote.is_empty() {
            let reason = Reason::RewritesFiles(now.rewrote.iter().cloned().collect());
            Ok(Compared::new(&now, CheckResult::FailsOnBaseToo, Some(reason)))
        } else {
            Ok(Compared::new(&now, CheckResult::Passed, None))
        }
    }

    /// Compares test by test, so that a test that already fails on the base does not hide a regression in another.
    fn judge_tests(&self, log: &mut CheckLog, now: &Arc<JobResult>, before: Option<&JobResult>) -> Pending<Compared> {
        let (red, was_red) = (red_tests(now), before.map(red_tests).unwrap_or_default());
        let status_before = |id: &TestId| before?.tests()?.status(id);
        let is_excused = |id: &TestId, message: &str| match was_red.get(id) {
            Some(earlier) => fails_alike(id, message, earlier),
            None => {
                status_before(id).is_none()
                    && failures::shared_environment_failure(message, was_red.values().copied()).is_some()
            }
        };
        let mut suspects: BTreeMap<_, _> = red.iter().filter(|(id, message)| !is_excused(id, message)).collect();
        let mut flaky = Vec::new();
        for nth in 1..=self.retries(now) {
            // Rerun the base too: its first result may have been flaky, or cached while a service was down.
            let passed_before = |id: &TestId| status_before(id) == Some(TestStatus::Passed);
            let is_doubtful = |id: &TestId| passed_before(id) || (nth == 1 && was_red.contains_key(id));
            if suspects.keys().any(|id| is_doubtful(id))
                && let Some(again) = self.run_on_base(log, nth)?
            {
                let red_again = red_tests(&again);
                // A test that passed on the base must now fail the same way to count as flaky, since a rerun can also
                // fail on leftovers of the first run.
                let is_still_red = |id: &TestId, message: &str| {
                    let may_differ = !passed_before(id) && !failures::is_load_error(id);
                    red_again.get(id).is_some_and(|again| may_differ || fails_alike(id, message, again))
                };
                let excused = suspects.extract_if(.., |id, message| is_still_red(id, message));
                flaky.extend(excused.map(|(id, _)| id).filter(|id| passed_before(id)));
            }
            if !suspects.is_empty() {
                let again = self.run(log, nth)?;
                let passes = |id: &TestId| again.tests().and_then(|tests| tests.status(id)) == Some(TestStatus::Passed);
                let is_mended = |id: &TestId| passes(id) || (again.succeeded() && failures::is_load_error(id));
                flaky.extend(suspects.extract_if(.., |id, _| is_mended(id)).map(|(id, _)| id));
            }
        }
        let (result, reason) = match (suspects.len(), red.len() - flaky.len()) {
            (0, 0) => (CheckResult::Passed, None),
            (0, excused) => (CheckResult::FailsOnBaseToo, Some(Reason::RedOnBase(excused))),
            _ => {
                let red = suspects.iter().map(|(id, message)| red_test(id, message));
                (CheckResult::Failed, Some(Reason::RedTests(red.collect())))
            }
        };
        Ok(Compared {
            broken: suspects.into_iter().map(|(id, message)| (id.clone(), (*message).into())).collect(),
            flaky: flaky.into_iter().map(failures::name).collect(),
            ..Compared::new(now, result, reason)
        })
    }

    /// Judges a failed step that reports no failing test. The failure is excused only if its output has nothing new.
    fn judge_output(&self, log: &mut CheckLog, now: &Arc<JobResult>) -> Pending<Compared> {
        let verdict = |result, reason| Ok(Compared::new(now, result, reason));
        let Some(before) = self.run_on_base(log, 0)? else { return verdict(CheckResult::Failed, None) };
        let new_lines =
            |now: &JobResult, before: &JobResult| failures::new_lines(&now.output.text, &before.output.text);
        if !before.succeeded() && new_lines(now, &before).is_empty() {
            return verdict(CheckResult::FailsOnBaseToo, None);
        }
        if before.succeeded() && self.step.source.kind == StepKind::Lint {
            return verdict(CheckResult::Failed, None);
        }
        let again = self.run(log, 1)?;
        if again.succeeded() {
            let flaky = vec![self.step.job.label.clone()];
            return Ok(Compared { flaky, ..Compared::new(now, CheckResult::Passed, None) });
        }
        // The base's rerun must fail with the same output to count as flaky, since a rerun can also fail on leftovers
        // of the first run.
        if before.succeeded() {
            let fails_alike = |it: Arc<JobResult>| {
                !it.succeeded() && new_lines(now, &it).is_empty() && new_lines(&it, now).is_empty()
            };
            let is_flaky = self.run_on_base(log, 1)?.is_some_and(fails_alike);
            return verdict(if is_flaky { CheckResult::FailsOnBaseToo } else { CheckResult::Failed }, None);
        }
        let mut new = new_lines(now, &before);
        if new_lines(&before, &again).len() <= new_lines(&before, now).len() {
            // A line that differs between two runs of the same code, such as a temporary path, is noise.
            let repeated: HashSet<_> =
                new_lines(&again, &before).iter().map(|it| failures::without_numbers(it)).collect();
            new.retain(|line| repeated.contains(&failures::without_numbers(line)));
        }
        match new.is_empty() {
            true => verdict(CheckResult::FailsOnBaseToo, None),
            false => verdict(CheckResult::Failed, Some(Reason::NewOutput(new.into_iter().collect()))),
        }
    }

    /// How often to retry failing tests. With no base nothing is excused, so there are no retries.
    fn retries(&self, first: &JobResult) -> usize {
        match self.base {
            None => 0,
            Some(_) if first.run().took < QUICK => 2,
            Some(_) => 1,
        }
    }

    fn run(&self, log: &mut CheckLog, nth: usize) -> Pending<Arc<JobResult>> {
        log.run(self.environment, self.checks.builds_for(Some(self.step)), &self.step.job, nth)
    }

    fn run_on_base(&self, log: &mut CheckLog, nth: usize) -> Pending<Option<Arc<JobResult>>> {
        self.base.map(|(base, twin)| base.run(log, twin, nth)).transpose()
    }
}

/// Whether two failures have the same cause. A load error can list many errors, so all its lines are compared.
fn fails_alike(id: &TestId, now: &str, before: &str) -> bool {
    let cause = |message| failures::without_numbers(&failures::cause(message));
    if failures::is_load_error(id) { failures::new_lines(now, before).is_empty() } else { cause(now) == cause(before) }
}

pub(super) fn red_test(id: &TestId, message: &str) -> RedTest {
    RedTest { name: failures::name(id), message: cut(message, LONGEST_MESSAGE).into() }
}
