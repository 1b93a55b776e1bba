//! Finds the base's tests and checks that the change breaks, skips or removes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::baseline::BaseTrial;
use super::checks::Step;
use super::log::{CheckLog, JobResult, Pending};
use super::regressions::{Compared, red_test};
use super::{CheckResult, TestChange, TestChangeKind, failures};
use crate::Sources;
use crate::change::Change;
use crate::reports::ChangedTest;
use crate::runners::{TestId, TestStatus};
use crate::text::page::tail;

const OUTPUT_BYTES: usize = 1200;

/// The inputs shared by the comparisons of all the base's steps.
pub(super) struct ChangedTests<'a> {
    pub base: &'a BaseTrial,
    pub sources: &'a Sources,
    pub change: &'a Change<'a>,
    pub declared: &'a [ChangedTest],
    /// The runs of the change's own checks.
    pub on_change: Vec<Arc<JobResult>>,
    /// The individual tests that criteria name. They are new, so they don't count as renames of old tests.
    pub named: BTreeSet<&'a TestId>,
    /// The files that were restored to the base's version.
    pub restored: Vec<&'a String>,
}

impl ChangedTests<'_> {
    /// `held` is the result of running the base's `step`, with the base's tests and settings, on the change's code.
    pub fn of_step(&self, log: &mut CheckLog, step: &Step, held: &Compared) -> Pending<Vec<TestChange>> {
        let before = self.base.run(log, step, 0)?;
        let mut changes = match before.tests() {
            Some(_) => self.of_tests(log, step, &before, held)?,
            None => Vec::new(),
        };
        // Old tests cannot load a module that was renamed. That alone is not a finding.
        let follows_rename =
            before.tests().is_some() && self.change.lacked_old_name(&failures::why_nothing_ran(&held.ran));
        let names_tests = held.broken.keys().any(|id| !failures::is_load_error(id));
        if held.result == CheckResult::Failed && follows_rename {
            changes.extend(self.change.edited_expectations().into_iter().map(|path| self.of_file(path)));
        } else if held.result == CheckResult::Failed && !names_tests {
            changes.push(self.of_whole_step(step, held));
        }
        Ok(changes)
    }

    fn of_file(&self, path: &str) -> TestChange {
        let reason =
            self.declared.iter().find(|declared| declared.covers(path)).map(|declared| declared.reason.clone());
        TestChange { name: path.into(), kind: TestChangeKind::Edited, failure: None, reason }
    }

    fn of_whole_step(&self, step: &Step, held: &Compared) -> TestChange {
        let names = [&step.job.label, &step.check].into_iter().chain(self.restored.iter().copied());
        let declared = self.declared.iter().find(|declared| names.clone().any(|name| declared.covers(name)));
        let output = failures::why_nothing_ran(&held.ran);
        TestChange {
            name: step.job.label.clone(),
            kind: TestChangeKind::Edited,
            failure: Some(tail(output.trim_end(), OUTPUT_BYTES).into()),
            reason: declared.map(|declared| declared.reason.clone()),
        }
    }

    fn of_tests(
        &self,
        log: &mut CheckLog,
        step: &Step,
        before: &JobResult,
        held: &Compared,
    ) -> Pending<Vec<TestChange>> {
        let mut successors = Successors::new(self, log);
        let passed = before.tests().into_iter().flat_map(|tests| tests.with_status(TestStatus::Passed));
        let mut changed: Vec<_> = passed.filter_map(|id| Some((id, self.kind(id, held, &mut successors)?))).collect();
        let red = before.tests().into_iter().flat_map(|tests| tests.with_status(TestStatus::Failed));
        changed.extend(red.filter_map(|id| Some((id, self.kind_of_red(id)?))));
        // A title that contains a time or a random value differs on every run. Rerun the base, and ignore the tests
        // that vanish there too.
        if changed
            .iter()
            .any(|(id, _)| !held.broken.contains_key(id) && status(&held.ran, id) != Some(TestStatus::Passed))
        {
            let again = self.base.run(log, step, 1)?;
            let is_whole = again.tests().is_some_and(|tests| tests.load_errors().is_empty());
            changed.retain(|(id, _)| !is_whole || status(&again, id).is_some());
        }
        let describe = |(id, kind): (&TestId, _)| {
            let files = &self.sources.base;
            let paths = || files.texts.keys().chain(files.paths.get(&id.unit)).map(String::as_str);
            let covers =
                |declared: &&ChangedTest| declared.covers_test(id, |path| step.is_in(id, path, files), paths());
            let reason = self.declared.iter().find(covers).map(|declared| declared.reason.clone());
            let failure = held.broken.get(id).map(|message| red_test(id, message).message);
            TestChange { name: failures::name(id), kind, failure, reason }
        };
        Ok(changed.into_iter().map(describe).collect())
    }

    /// What became of a test that passes on the base. `None` if it still passes, perhaps moved or renamed.
    fn kind(&self, id: &TestId, held: &Compared, successors: &mut Successors) -> Option<TestChangeKind> {
        let statuses = || self.on_change.iter().filter_map(|ran| status(ran, id));
        let holds = status(&held.ran, id) == Some(TestStatus::Passed);
        let is_broken = held.broken.get(id).is_some_and(|message| !self.change.lacked_old_name(message));
        match statuses().min() {
            // The change's own check already reports this failure.
            _ if statuses().any(|status| status == TestStatus::Failed) => None,
            Some(TestStatus::Passed) if holds => None,
            Some(TestStatus::Passed) => {
                let is_flaky = status(&held.ran, id).is_some() && !held.broken.contains_key(id);
                let is_edited = is_broken || (!is_flaky && self.change.keeps_body(id) == Some(false));
                is_edited.then_some(TestChangeKind::Edited)
            }
            Some(_) => Some(TestChangeKind::Skipped),
            None if is_broken => Some(TestChangeKind::Removed),
            None => (!self.has_moved(id, holds, successors)).then_some(TestChangeKind::Removed),
        }
    }

    /// A test that fails on the base may keep failing, or be fixed or moved, but may not be skipped or removed.
    fn kind_of_red(&self, id: &TestId) -> Option<TestChangeKind> {
        let statuses: Vec<_> = self.on_change.iter().filter_map(|ran| status(ran, id)).collect();
        match statuses[..] {
            [] if self.change.keeps_body(id) == Some(true) => None,
            [] => Some(TestChangeKind::Removed),
            _ => statuses.iter().all(|status| *status == TestStatus::Skipped).then_some(TestChangeKind::Skipped),
        }
    }

    fn has_moved(&self, id: &TestId, holds: bool, successors: &mut Successors) -> bool {
        let keeps_body = self.change.keeps_body(id);
        if keeps_body != Some(false) && successors.take_titled(id) {
            return true;
        }
        // Table-driven and generated tests get their titles from data, so only their number can be compared.
        if holds && (keeps_body.is_none() || id.title().ends_with(']')) {
            return successors.take_beside(id);
        }
        keeps_body == Some(true) && !self.still_declares(id.title()) && successors.take_any(id)
    }

    /// Whether a changed file still contains this title. If so, the test was not renamed: it has stopped running.
    fn still_declares(&self, title: &str) -> bool {
        let forms = [format!("\"{title}\""), format!("'{title}'"), format!("`{title}`"), format!(" {title}(")];
        let mut texts = self.sources.changed.iter().filter_map(|path| self.sources.change.text(path));
        texts.any(|text| forms.iter().any(|form| text.contains(form)))
    }
}

fn status(ran: &JobResult, id: &TestId) -> Option<TestStatus> {
    ran.tests()?.status(id)
}

/// New passing tests, which may be old tests that were moved or renamed. Each can replace only one old test.
struct Successors {
    free: BTreeSet<TestId>,
    by_title: HashMap<String, Vec<TestId>>,
}

impl Successors {
    fn new(all: &ChangedTests, log: &CheckLog) -> Self {
        let BaseTrial { checks, environment, .. } = all.base;
        let on_base: Vec<_> = checks.steps.iter().filter_map(|step| log.find(environment, &step.job, 0)).collect();
        let passed =
            all.on_change.iter().filter_map(|ran| ran.tests()).flat_map(|it| it.with_status(TestStatus::Passed));
        let new = passed.filter(|id| on_base.iter().all(|ran| status(ran, id).is_none()));
        let (mut free, mut by_title) = (BTreeSet::new(), HashMap::<_, Vec<_>>::new());
        for id in new {
            by_title.entry(id.title().to_owned()).or_default().push(id.clone());
            if !all.named.contains(id) {
                free.insert(id.clone());
            }
        }
        Self { free, by_title }
    }

    fn take_titled(&mut self, old: &TestId) -> bool {
        let Some(namesake) = self.by_title.get_mut(old.title()).and_then(Vec::pop) else { return false };
        self.free.remove(&namesake);
        true
    }

    /// Takes a successor from the same suite as `old`.
    fn take_beside(&mut self, old: &TestId) -> bool {
        let suite = &old.path[..old.path.len().saturating_sub(1)];
        self.take_first(&TestId { unit: old.unit.clone(), path: suite.into() })
    }

    /// Takes a successor from the same file as `old`, or else from anywhere.
    fn take_any(&mut self, old: &TestId) -> bool {
        self.take_first(&TestId { unit: old.unit.clone(), path: Vec::new() }) || self.free.pop_first().is_some()
    }

    fn take_first(&mut self, within: &TestId) -> bool {
        let first = self.free.range(within.clone()..).find(|id| *id != within);
        let first = first.filter(|id| id.unit == within.unit && id.path.starts_with(&within.path)).cloned();
        first.is_some_and(|id| self.free.remove(&id))
    }
}
