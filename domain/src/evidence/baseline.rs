//! Runs the project's checks on the base, before any money is spent on an implementer.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checks::{Checks, Step};
use super::environments::{Environment, Install};
use super::log::{Blocked, CheckLog, JobResult, Need, Pending};
use super::{Listed, failures};
use crate::change::{is_missing_package, is_test_path};
use crate::runners::{Channel, TestStatus};
use crate::toolchain::missing_tool;
use crate::{CommandEnd, CommandRun, CommitId, Files, Layout, Project, Purpose, ReportSource, Side, Tools, UniqueId};

/// What a shell exits with when the program is missing, or cannot be executed.
pub(super) const NOT_RUN: [CommandEnd; 2] = [CommandEnd::Exited(126), CommandEnd::Exited(127)];
const MOST_PATTERNS: usize = 200;

/// The results so far of the checks on one base commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub commit: CommitId,
    pub checks: Listed<BaseCheck>,
    /// No check is still running.
    pub is_complete: bool,
    pub problem: Option<SetupProblem>,
    /// The test runners available for running named tests.
    pub runners: Vec<String>,
    /// The command patterns that the validator needs in order to run the project's own tools.
    pub allowed_commands: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BaseCheck {
    pub command: String,
    pub result: BaseResult,
    pub took: Duration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum BaseResult {
    Running,
    /// Holds the number of tests that passed.
    Passes(usize),
    /// Holds the names of the failing tests, if the check reports individual tests.
    Fails(Listed<String>),
    /// The check timed out, so examinations skip it.
    TooSlow,
}

/// The project cannot be checked on this machine, whatever the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupProblem {
    /// The check that cannot start, or never ends. `None` if the set-up itself failed.
    pub check: Option<String>,
    pub run: CommandRun,
}

/// Runs the checks on the base.
#[derive(Clone)]
pub struct BaseTrial {
    commit: CommitId,
    pub(super) checks: Checks,
    pub(super) environment: Environment,
    /// For each step, whether the base has a test file that the step would run.
    has_tests: Vec<bool>,
    /// A hash of the project's variables and hosts, and the machine's tools, for the cache key.
    machine: UniqueId,
}

impl BaseTrial {
    pub fn new(project: &Project, commit: &CommitId, files: &Files, tools: &Tools) -> Self {
        let checks = Checks::of(project, files, tools);
        let layout = Layout::of(Side::Base);
        let install = Install::new(Side::Base, layout.clone(), commit, checks.setup(Purpose::Setup));
        let has_tests = |step: &Step| {
            step.suite().is_some_and(|suite| files.paths.iter().any(|path| suite.takes(path) && is_test_path(path)))
        };
        let network = (project.policy.open_network, &project.allow_hosts);
        Self {
            commit: commit.clone(),
            environment: Environment::new(install, layout, commit, "on the base"),
            has_tests: checks.steps.iter().map(has_tests).collect(),
            machine: UniqueId::derive(&format!("{:?} {network:?} {tools:?}", project.variables)),
            checks,
        }
    }

    /// The next effect to perform. `None` once every check has ended, or there is a [`SetupProblem`].
    pub fn next(&self, log: &mut CheckLog) -> Option<Need> {
        match self.run_all(log) {
            Err(Blocked::Need(need)) => Some(*need),
            Ok(()) | Err(Blocked::SetupFailed(..)) => None,
        }
    }

    fn run_all(&self, log: &mut CheckLog) -> Pending<()> {
        for (step, has_tests) in self.checks.steps.iter().zip(&self.has_tests) {
            if stops_the_run(step, *has_tests, &*self.run(log, step, 0)?) {
                return Ok(());
            }
        }
        // With cached results nothing has been installed yet. Install now, while the agents work, so that the tree is
        // ready for the criteria.
        let install = &self.environment.install;
        install.setup.as_ref().map_or(Ok(()), |setup| log.install(install).and_then(|()| log.keep_build(setup)))
    }

    pub(super) fn run(&self, log: &mut CheckLog, step: &Step, nth: usize) -> Pending<Arc<JobResult>> {
        log.run(&self.environment, self.checks.builds_for(Some(step)), &step.job, nth)
    }

    pub fn baseline(&self, log: &CheckLog) -> Baseline {
        let results: Vec<_> =
            self.checks.steps.iter().map(|step| (step, log.find(&self.environment, &step.job, 0))).collect();
        let of_setup = log.failed_install(&self.environment.install);
        let of_setup = of_setup.map(|run| SetupProblem { check: None, run: run.clone() });
        let of_check = results.iter().zip(&self.has_tests).find_map(|((step, ran), has_tests)| {
            let ran = ran.as_deref().filter(|ran| stops_the_run(step, *has_tests, ran))?;
            Some(SetupProblem { check: Some(step.job.label.clone()), run: ran.run().clone() })
        });
        let summary = |steps: &[(&Step, Option<Arc<JobResult>>)]| {
            summarise(&steps[0].0.check, &steps.iter().map(|(_, ran)| ran.as_deref()).collect::<Vec<_>>())
        };
        let toolchain = &self.checks.toolchain;
        let spare = toolchain.runners.iter().map(|runner| self.checks.step("", runner)).collect::<Vec<_>>();
        let mut runners: Vec<_> =
            self.checks.steps.iter().chain(&spare).filter_map(|step| Some(step.suite()?.runner().into())).collect();
        if self.checks.steps.iter().any(|step| matches!(step.job.command.report, Some(ReportSource::JUnit { .. }))) {
            runners.push("the checks that write JUnit XML".into());
        }
        runners.sort();
        runners.dedup();
        Baseline {
            commit: self.commit.clone(),
            checks: results.chunk_by(|(a, _), (b, _)| a.check == b.check).map(summary).collect(),
            is_complete: results.iter().all(|(_, ran)| ran.is_some()),
            problem: of_setup.or(of_check),
            runners,
            allowed_commands: toolchain.allowed_commands.iter().take(MOST_PATTERNS).cloned().collect(),
        }
    }

    /// The key of the results in the project's cache, so that the checks run once for each base commit.
    pub fn cache_key(&self) -> UniqueId {
        let commands: Vec<_> = self.checks.steps.iter().map(|step| &step.job.command).collect();
        let (version, setup) = (env!("CARGO_PKG_VERSION"), &self.checks.toolchain.setup);
        UniqueId::derive(&format!("{version} {} {} {setup:?} {commands:?}", self.commit, self.machine))
    }

    /// Serializes complete results for the cache. A [`SetupProblem`] is not cached, since someone is about to fix it.
    pub fn to_cache(&self, log: &CheckLog) -> Option<Vec<u8>> {
        let results: Vec<_> =
            self.checks.steps.iter().map(|step| log.find(&self.environment, &step.job, 0)).collect::<Option<_>>()?;
        if results.is_empty() || self.baseline(log).problem.is_some() {
            return None;
        }
        serde_json::to_vec(&results.iter().map(|ran| &**ran).collect::<Vec<_>>()).ok()
    }

    /// Loads the output of [`BaseTrial::to_cache`] into `log`. If it cannot be parsed, the checks run again.
    pub fn recall(&self, log: &mut CheckLog, cached: &[u8]) {
        let results: Vec<JobResult> = serde_json::from_slice(cached).unwrap_or_default();
        self.checks.steps.iter().zip(results).for_each(|(step, ran)| log.adopt(&self.environment, &step.job, ran));
    }

    /// Whether `step` timed out on the base. Such a step is skipped on the change.
    pub(super) fn is_too_slow(&self, log: &CheckLog, step: &Step) -> bool {
        log.find(&self.environment, &step.job, 0).is_some_and(|ran| ran.was_cut_off())
    }
}

fn stops_the_run(step: &Step, has_tests: bool, ran: &JobResult) -> bool {
    if ran.was_cut_off() {
        return step.is_configured || matches!(ran.run().end, CommandEnd::OverLimit(_));
    }
    if ran.succeeded() || ran.tests().is_some_and(|tests| tests.with_status(TestStatus::Passed).next().is_some()) {
        return false;
    }
    let lacks_package = || is_missing_package(&failures::why_nothing_ran(ran)).is_some();
    // A report file, even a malformed one, shows that the runner started. Unparsable output does not.
    let has_file = step.suite().is_some_and(|suite| suite.channel() == Channel::File);
    let never_ran = matches!(&ran.output.tests, Some(Err(why)) if why.is_absent() || !has_file);
    NOT_RUN.contains(&ran.run().end)
        || missing_tool(ran.run()).is_some()
        || (has_tests && (never_ran || lacks_package()))
}

/// Combines the runs of a check's steps into one result.
fn summarise(command: &str, steps: &[Option<&JobResult>]) -> BaseCheck {
    let ended = || steps.iter().flatten();
    let red: Listed<_> = ended().flat_map(|ran| failures::red_tests(ran)).map(|(id, _)| failures::name(&id)).collect();
    let result = if steps.iter().any(Option::is_none) {
        BaseResult::Running
    } else if ended().any(|ran| ran.was_cut_off()) {
        BaseResult::TooSlow
    } else if red.is_empty() && ended().all(|ran| ran.succeeded() && ran.rewrote.is_empty()) {
        let reports = ended().filter_map(|ran| ran.tests());
        BaseResult::Passes(reports.map(|tests| tests.with_status(TestStatus::Passed).count()).sum())
    } else {
        BaseResult::Fails(red)
    };
    BaseCheck { command: command.into(), result, took: ended().map(|ran| ran.run().took).sum() }
}
