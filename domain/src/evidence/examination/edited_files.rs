//! A shortcut for the base's tests on the change: where no test file can affect another, only the edited ones run again.

use std::sync::Arc;

use super::Examination;
use crate::CommandOutput;
use crate::evidence::baseline::BaseTrial;
use crate::evidence::checks::Step;
use crate::evidence::environments::Environment;
use crate::evidence::log::{CheckLog, JobResult, Pending};
use crate::evidence::plan::is_vitest_settings;
use crate::evidence::regressions::Compared;
use crate::evidence::{CheckResult, failures};
use crate::runners::{Selection, Suite, TestStatus};

/// Each file starts the runner anew, so for more of them the whole suite may be quicker.
const MOST_FILES: usize = 4;

impl Examination<'_> {
    /// Whether the file holds tests that run by themselves, and nothing that another file could import.
    pub(super) fn stands_alone(&self, log: &CheckLog, base: &BaseTrial, steps: &[Compared], path: &str) -> bool {
        let (old, new) = (&self.sources.base, &self.sources.change);
        let is_own_unit = |step: &Step, ran: &JobResult, files| {
            let tests = ran.tests().into_iter().flat_map(|tests| tests.tests()).map(|(id, _)| id);
            let mut in_file = tests.filter(|id| step.is_in(id, path, files)).peekable();
            step.suite().is_some_and(Suite::isolates_units)
                && !self.may_share_processes(step)
                && in_file.peek().is_some()
                && in_file.all(|id| id.unit == path)
        };
        if !old.has(path) {
            return self.checks.steps.iter().zip(steps).any(|(step, own)| is_own_unit(step, &own.ran, new));
        }
        let runs_alone = |step: &Step| {
            log.find(&base.environment, &step.job, 0).is_some_and(|before| is_own_unit(step, &before, old))
        };
        // A Rust source file is part of what other targets link, and its examples are reported under its own path.
        crate::change::is_test_path(path)
            && old.text(path).is_some_and(|text| !text.contains("export"))
            && base.checks.steps.iter().any(runs_alone)
    }

    /// Vitest and Node can be told to run all files in one process.
    fn may_share_processes(&self, step: &Step) -> bool {
        let settings = self.sources.change.texts.iter().filter(|(path, _)| is_vitest_settings(path));
        settings.map(|(_, text)| text.as_str()).chain([step.script()]).any(|text| text.contains("isolat"))
    }

    /// What the whole `step` would give in `environment`, whose edited files all stand alone. `own` is its result on the
    /// change. `None` if anything is amiss: the whole suite must then show what.
    pub(super) fn run_edited_files(
        &self,
        log: &mut CheckLog,
        base: &BaseTrial,
        environment: &Environment,
        step: &Step,
        own: &Compared,
    ) -> Pending<Option<Compared>> {
        let before = base.run(log, step, 0)?;
        let (Some(before), Some(mut tests)) = (before.tests(), own.ran.tests().cloned()) else { return Ok(None) };
        let has_tests = |path: &&String| before.tests().any(|(id, _)| id.unit == **path);
        let edited: Vec<_> = environment.layout.edits.keys().filter(has_tests).collect();
        if edited.len() > MOST_FILES || own.result == CheckResult::Failed {
            return Ok(None);
        }
        for path in edited {
            let selection = Selection { file: step.file(path, &self.sources.base), tests: &[] };
            let Some(job) = step.narrowed(&selection, path) else { return Ok(None) };
            let ran = log.run(environment, base.checks.builds_for(Some(step)), &job, 0)?;
            let is_clean = ran.succeeded() && ran.rewrote.is_empty() && failures::red_tests(&ran).is_empty();
            let Some(now) = ran.tests().filter(|_| is_clean) else { return Ok(None) };
            let mut passed_before = before.with_status(TestStatus::Passed).filter(|id| id.unit == *path);
            if !passed_before.all(|id| now.status(id) == Some(TestStatus::Passed)) {
                return Ok(None);
            }
            tests.replace_unit(path, now);
        }
        let output = CommandOutput { tests: Some(Ok(tests)), ..own.ran.run().clone().into() };
        Ok(Some(Compared::new(&Arc::new(JobResult { output, rewrote: Vec::new() }), CheckResult::Passed, None)))
    }
}
