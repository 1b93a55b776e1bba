//! Finds a test that a criterion names in a runner's report, and reruns it in isolation.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::checks::{Checks, Step};
use super::environments::Environment;
use super::log::{CheckLog, Job, JobResult, Pending};
use super::plan::file_name;
use super::proof::{Candidate, OnBase, OnChange, QUICK, Subject, TRIES, tries};
use super::regressions::red_test;
use super::{CheckResult, Finding, Reason, failures};
use crate::change::{Change, matching};
use crate::reports::NamedTest;
use crate::runners::{NoResult, Selection, TestId, TestStatus};
use crate::text::markdown::cut;
use crate::text::page::tail;
use crate::{CommandRun, Files, shell};

pub(super) struct NamedTests<'a> {
    pub environment: &'a Environment,
    pub checks: &'a Checks,
    pub files: &'a Files,
    /// `verify.testCommand`
    pub test_command: Option<&'a str>,
    /// The steps of the change's checks that ran.
    pub suites: Vec<(&'a Step, Arc<JobResult>)>,
    /// The steps that were skipped because they time out on the base.
    pub left_out: &'a [Step],
    pub on_base: Vec<Arc<JobResult>>,
    /// The time limit for running a named test, which may hang.
    pub time_limit: Duration,
    /// The individual tests that the spec's criteria name.
    pub claimed: Vec<&'a NamedTest>,
}

/// A run whose report should list the named test.
struct Listing {
    step: Step,
    job: Job,
    ran: Arc<JobResult>,
    /// The report's tests that are in the named file.
    tests: Vec<TestId>,
}

impl NamedTests<'_> {
    pub fn on_change(&self, log: &mut CheckLog, named: &NamedTest) -> Pending<OnChange> {
        let subject = named.name.as_ref().map_or(named.file.clone(), |name| format!("{}::{name}", named.file));
        let finding = |result| Finding::new(cut(&subject, 500), result);
        let Some(file) = find_file(&named.file, self.files) else {
            return Ok(finding(CheckResult::Failed).because(Reason::NoSuchFile).into());
        };
        let named = &NamedTest { file: file.into(), name: named.name.clone() };
        let Some(listing) = self.list(log, named, &subject)? else {
            let (result, reason) = match self.is_written_in_file(named) {
                true => (CheckResult::NoVerdict, Reason::NoRunner),
                false => (CheckResult::Failed, Reason::NoSuchTest(Default::default())),
            };
            return Ok(finding(result).because(reason).into());
        };
        let tests = self.pick(named, &listing);
        if tests.is_empty() {
            let (result, reason) = self.why_not_listed(named, &listing);
            let run = with_tail(listing.ran.run(), &failures::why_nothing_ran(&listing.ran));
            return Ok(Finding { reason, ..finding(result).on_change(run) }.into());
        }
        if let Some((result, reason)) = self.why_not_passed(&tests, &listing.ran) {
            return Ok(finding(result).because(reason).on_change(with_tail(listing.ran.run(), "")).into());
        }

        let alone = self.narrowed(&listing.step, named, if named.name.is_some() { &tests } else { &[] }, &subject);
        let alone = alone.filter(|_| self.test_command.is_none());
        let (alone, solo) = match self.together(log, named, &listing, &tests)? {
            Some(together) => (Some(together), alone),
            None => (alone, None),
        };
        let (job, first) = self.way_to_repeat(log, &listing, alone.as_ref(), &tests)?;
        let took = first.run().took;
        let runs_alone = job.command.script != listing.job.command.script;
        // A test that failed in isolation may be flaky, so it gets all the tries even if it is slow.
        let tries = if alone.is_some_and(|it| it.command.script != job.command.script) { TRIES } else { tries(took) };
        // A pass in the whole suite counts as one of the tries.
        for nth in 0..tries.saturating_sub(runs_alone.into()).max(1) {
            let again = self.run(log, &listing.step, &job, nth)?;
            if self.why_not_passed(&tests, &again).is_some() {
                let run = with_tail(again.run(), &messages(&tests, &again));
                return Ok(finding(CheckResult::Failed).because(Reason::Flaky).on_change(run).into());
            }
        }
        let finding = finding(CheckResult::Passed).on_change(with_tail(first.run(), ""));
        let tests = self.unclaimed(named, tests);
        if tests.is_empty() {
            return Ok(finding.because(Reason::NoTestOfItsOwn).into());
        }
        let witness = self.narrowed(&listing.step, named, &[], &subject);
        let witness = witness.filter(|witness| runs_alone && witness.command.script != job.command.script);
        let candidate =
            Candidate { job, solo, step: Some(listing.step), took, tries, witness, subject: Subject::Tests(tests) };
        Ok(OnChange { finding, candidate: Some(candidate) })
    }

    /// One job for all the tests of this file that criteria name, so that they share their repeats. `None` if there
    /// are no others, or `tests` do not pass quickly that way.
    fn together(
        &self,
        log: &mut CheckLog,
        named: &NamedTest,
        listing: &Listing,
        tests: &[TestId],
    ) -> Pending<Option<Job>> {
        let others = self.claimed.iter().filter(|other| find_file(&other.file, self.files) == Some(&named.file));
        let picked = others.map(|other| self.pick(other, listing));
        let all: BTreeSet<_> = picked.filter(|it| self.why_not_passed(it, &listing.ran).is_none()).flatten().collect();
        let is_worth_it = named.name.is_some() && self.test_command.is_none() && all.len() > tests.len();
        let label = format!("{} named tests of {}", all.len(), named.file);
        let job = self.narrowed(&listing.step, named, &Vec::from_iter(all), &label);
        let Some(job) = job.filter(|_| is_worth_it) else { return Ok(None) };
        let ran = self.run(log, &listing.step, &job, 0)?;
        Ok((ran.run().took < QUICK && self.why_not_passed(tests, &ran).is_none()).then_some(job))
    }

    /// If a whole file is named, drops the tests that a criterion names individually: they don't prove the file.
    fn unclaimed(&self, named: &NamedTest, tests: Vec<TestId>) -> Vec<TestId> {
        let all: Vec<_> = tests.iter().collect();
        let others = self
            .claimed
            .iter()
            .filter(|it| named.name.is_none() && find_file(&it.file, self.files) == Some(&named.file));
        let taken: BTreeSet<_> = others.filter_map(|other| matching(other.name.as_ref()?, &all)).flatten().collect();
        tests.iter().filter(|id| !taken.contains(id)).cloned().collect()
    }

    /// Finds or makes a run that reports the named file's tests. `None` if no runner can run the file.
    fn list(&self, log: &mut CheckLog, named: &NamedTest, label: &str) -> Pending<Option<Listing>> {
        if let Some(template) = self.test_command {
            return self.list_by_own_command(log, template, named, label);
        }
        let in_suites = self.suites.iter().map(|(step, ran)| self.listing(step, &step.job, ran.clone(), &named.file));
        let in_suites: Vec<_> = in_suites.filter(|listing| !listing.tests.is_empty()).collect();
        let has_name = in_suites.iter().position(|listing| !self.pick(named, listing).is_empty());
        if let Some(listing) = in_suites.into_iter().nth(has_name.unwrap_or(0)) {
            return Ok(Some(listing));
        }
        let spare: Vec<_> =
            self.checks.toolchain.runners.iter().map(|runner| self.checks.step(label, runner)).collect();
        let mut steps: Vec<_> = self.checks.steps.iter().chain(self.left_out).chain(&spare).collect();
        steps.retain(|step| {
            let dir = &step.source.dir;
            let is_inside = dir.is_empty() || named.file.strip_prefix(dir).is_some_and(|rest| rest.starts_with('/'));
            is_inside && step.suite().is_some_and(|suite| suite.takes(&named.file))
        });
        steps.sort_by_key(|step| std::cmp::Reverse(step.source.dir.len()));
        let mut first = None;
        for step in steps {
            let Some(job) = self.narrowed(step, named, &[], label) else { continue };
            let listing = self.listing(step, &job, self.run(log, step, &job, 0)?, &named.file);
            if !listing.tests.is_empty() || listing.ran.was_cut_off() {
                return Ok(Some(listing));
            }
            first.get_or_insert(listing);
        }
        Ok(first)
    }

    fn list_by_own_command(
        &self,
        log: &mut CheckLog,
        template: &str,
        named: &NamedTest,
        label: &str,
    ) -> Pending<Option<Listing>> {
        let Some(mut step) = self.checks.step_of(&shell::fill(template, named), label, self.files) else {
            return Ok(None);
        };
        step.job.command.time_limit = self.time_limit;
        let ran = self.run(log, &step, &step.job, 0)?;
        Ok(Some(self.listing(&step, &step.job, ran, &named.file)))
    }

    fn listing(&self, step: &Step, job: &Job, ran: Arc<JobResult>, file: &str) -> Listing {
        let all = || ran.tests().into_iter().flat_map(|tests| tests.tests()).map(|(id, _)| id);
        let is_own = step.suite().is_none_or(|suite| suite.takes(file));
        let mut tests: Vec<_> = all().filter(|id| is_own && step.is_in(id, file, self.files)).cloned().collect();
        if tests.is_empty() && is_own {
            // Compiled tests are reported under the built file, which is not committed.
            let is_built =
                |id: &&TestId| id.unit.ends_with("js") && stem(&id.unit) == stem(file) && !self.files.has(&id.unit);
            tests.extend(all().filter(is_built).cloned());
        }
        Listing { step: step.clone(), job: job.clone(), ran, tests }
    }

    /// The tests that `named` refers to. Leaves out those that the base also skips or, for a whole file, also fails,
    /// unless that would leave none.
    fn pick(&self, named: &NamedTest, listing: &Listing) -> Vec<TestId> {
        let in_file: Vec<_> = listing.tests.iter().collect();
        let meant = match (&named.name, self.files.text(&named.file)) {
            (Some(name), _) => matching(name, &in_file).unwrap_or_default(),
            // Some runners do not say which file a test is in.
            (None, Some(text)) => {
                in_file.into_iter().filter(|id| !id.unit.is_empty() || text.contains(id.title())).collect()
            }
            (None, None) => in_file,
        };
        let is_old_news = |id: &TestId| {
            let now = listing.ran.tests().and_then(|tests| tests.status(id));
            let is_excusable =
                now == Some(TestStatus::Skipped) || (named.name.is_none() && now == Some(TestStatus::Failed));
            is_excusable && self.on_base.iter().any(|ran| ran.tests().and_then(|tests| tests.status(id)) == now)
        };
        let rest: Vec<_> = meant.iter().copied().filter(|id| !is_old_news(id)).collect();
        if rest.is_empty() { meant } else { rest }.into_iter().cloned().collect()
    }

    fn why_not_listed(&self, named: &NamedTest, Listing { ran, tests, .. }: &Listing) -> (CheckResult, Option<Reason>) {
        let has_load_error = ran.tests().is_some_and(|tests| !tests.load_errors().is_empty());
        let (result, reason) = match &ran.output.tests {
            _ if ran.was_cut_off() => (CheckResult::Failed, ran.why_cut_off()),
            _ if !tests.is_empty() => {
                (CheckResult::Failed, Reason::NoSuchTest(tests.iter().map(|id| cut(&id.name(), 200).into()).collect()))
            }
            _ if !ran.succeeded()
                && let Some(cause) = self.shared_environment_failure(&failures::why_nothing_ran(ran)) =>
            {
                (CheckResult::Unverified, Reason::LacksWhatBaseLacks(cause))
            }
            Some(Err(NoResult(why))) => (CheckResult::Failed, Reason::NoResult(why.clone())),
            _ if has_load_error || (ran.output.tests.is_none() && !ran.succeeded()) => {
                return (CheckResult::Failed, None);
            }
            _ if !self.is_written_in_file(named) => (CheckResult::Failed, Reason::NoSuchTest(Default::default())),
            None => (CheckResult::Passed, Reason::ExitCodeOnly),
            Some(Ok(_)) => (CheckResult::Unverified, Reason::NotCollected),
        };
        (result, Some(reason))
    }

    fn why_not_passed(&self, tests: &[TestId], ran: &JobResult) -> Option<(CheckResult, Reason)> {
        let results = tests.iter().map(|id| (id, ran.tests().and_then(|tests| tests.get(id))));
        let red: Vec<_> = results
            .clone()
            .filter_map(|(id, result)| Some((id, &result.filter(|it| it.status == TestStatus::Failed)?.message)))
            .collect();
        let lacks: Option<Vec<_>> = red.iter().map(|(_, message)| self.shared_environment_failure(message)).collect();
        match lacks.map(|causes| causes.into_iter().next()) {
            None => {
                Some((CheckResult::Failed, Reason::RedTests(red.iter().map(|(id, it)| red_test(id, it)).collect())))
            }
            Some(Some(cause)) => Some((CheckResult::Unverified, Reason::LacksWhatBaseLacks(cause))),
            Some(None) => {
                let all_pass = results.clone().all(|(_, it)| it.is_some_and(|it| it.status == TestStatus::Passed));
                (!all_pass).then_some((CheckResult::Failed, Reason::Skipped))
            }
        }
    }

    /// Picks the job to repeat: the tests in isolation if they pass that way, or else the job that listed them. Some
    /// tests pass only with the rest of the suite, or only after a build.
    fn way_to_repeat(
        &self,
        log: &mut CheckLog,
        listing: &Listing,
        alone: Option<&Job>,
        tests: &[TestId],
    ) -> Pending<(Job, Arc<JobResult>)> {
        if let Some(job) = alone {
            // Try twice. A test that passes only the second time is flaky, which the caller's repeats detect.
            for nth in 0..2 {
                let ran = self.run(log, &listing.step, job, nth)?;
                if self.why_not_passed(tests, &ran).is_none() {
                    return Ok((job.clone(), ran));
                }
                if ran.was_cut_off() {
                    break;
                }
            }
        }
        Ok((listing.job.clone(), listing.ran.clone()))
    }

    fn narrowed(&self, step: &Step, named: &NamedTest, tests: &[TestId], label: &str) -> Option<Job> {
        let mut job = step.narrowed(&Selection { file: step.file(&named.file, self.files), tests }, label)?;
        job.command.time_limit = self.time_limit;
        Some(job)
    }

    fn run(&self, log: &mut CheckLog, step: &Step, job: &Job, nth: usize) -> Pending<Arc<JobResult>> {
        log.run(self.environment, self.checks.builds_for(Some(step)), job, nth)
    }

    fn shared_environment_failure(&self, message: &str) -> Option<String> {
        failures::shared_environment_failure(
            message,
            self.on_base.iter().flat_map(|ran| failures::red_tests(ran).into_values()),
        )
    }

    /// A fallback for when there is no report: whether the file's text or path has each word of the test's title.
    fn is_written_in_file(&self, named: &NamedTest) -> bool {
        let (Some(name), Some(text)) = (&named.name, self.files.text(&named.file)) else { return true };
        let title = name.split(['(', '[', ';']).next().unwrap_or(name);
        title
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .all(|word| text.contains(word) || named.file.contains(word))
    }
}

fn stem(path: &str) -> Option<&str> {
    Some(file_name(path).rsplit_once('.')?.0)
}

/// Finds `path` exactly, or else as the suffix of a single file, since agents also give paths relative to a package.
pub(super) fn find_file<'a>(path: &'a str, files: &'a Files) -> Option<&'a str> {
    if files.has(path) {
        return Some(path);
    }
    let ending = format!("/{path}");
    let mut found = files.paths.iter().filter(|other| other.ends_with(&ending));
    found.next().filter(|_| found.next().is_none()).map(String::as_str)
}

pub(super) fn on_base(tests: &[TestId], ran: &JobResult, change: &Change) -> (OnBase, CommandRun) {
    let result = |id| ran.tests()?.get(id);
    let failed: Vec<_> =
        tests.iter().filter(|id| result(id).is_some_and(|it| it.status == TestStatus::Failed)).collect();
    let (mut failing, mut lack) = (Vec::new(), None);
    for (index, id) in failed.iter().enumerate() {
        // Skip a parent test: it fails with its subtests, which sort right after it and have the real cause.
        if failed.get(index + 1).is_some_and(|next| next.unit == id.unit && next.path.starts_with(&id.path)) {
            continue;
        }
        match result(id).and_then(|result| OnBase::of_lack(&result.message, "", change)) {
            Some(found) => lack = lack.or(Some(found)),
            None => failing.push((*id).clone()),
        }
    }
    let said = if failed.is_empty() { failures::why_nothing_ran(ran) } else { messages(tests, ran) };
    let on_base = match lack {
        _ if !failing.is_empty() => OnBase::Fails(failing),
        Some(lack) => lack,
        None if tests.iter().all(|id| result(id).is_some_and(|it| it.status == TestStatus::Passed)) => {
            return (OnBase::Passes, with_tail(ran.run(), ""));
        }
        None if ran.was_cut_off() => OnBase::Unknown(Reason::OutOfTimeOnBase),
        None => OnBase::of_lack(&said, "", change).unwrap_or(OnBase::Unknown(Reason::DidNotRunOnBase)),
    };
    (on_base, with_tail(ran.run(), &said))
}

/// The failure messages of the first three of `tests` that failed.
fn messages(tests: &[TestId], ran: &JobResult) -> String {
    let results = tests.iter().filter_map(|id| Some((id, ran.tests()?.get(id)?)));
    let red = results.filter(|(_, result)| result.status == TestStatus::Failed && !result.message.is_empty());
    let said = red.take(3).map(|(id, result)| red_test(id, &result.message));
    said.map(|test| format!("{}\n{}", test.name, test.message)).collect::<Vec<_>>().join("\n\n")
}

/// Replaces the run's tail with `text`, since a test's own message is more useful than the runner's whole output.
fn with_tail(run: &CommandRun, text: &str) -> CommandRun {
    CommandRun { tail: tail(text, CommandRun::TAIL_BYTES).into(), ..run.clone() }
}
