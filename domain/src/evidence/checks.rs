//! The set-up and checks of the base or the change, as commands to run.

use std::time::Duration;

use super::environments::Setup;
use super::log::Job;
use crate::runners::{Selection, Suite, TestFile, TestId, is_in_junit};
use crate::toolchain::{CheckStep, Reuse, StepKind, Toolchain};
use crate::{Files, Project, Purpose, ReportSource, ShellCommand, Tools};

#[derive(Clone)]
pub(super) struct Checks {
    pub toolchain: Toolchain,
    /// The steps of all checks, in order.
    pub steps: Vec<Step>,
    pub time_limit: Duration,
    reuse: Reuse,
}

/// A part of a check that is run and judged separately, so that a failing linter does not hide the tests' results.
#[derive(Clone)]
pub(super) struct Step {
    /// The command of the check that this step belongs to.
    pub check: String,
    pub is_configured: bool,
    pub source: CheckStep,
    pub job: Job,
}

impl Checks {
    pub fn of(project: &Project, files: &Files, tools: &Tools) -> Self {
        let toolchain = Toolchain::of(project, files, tools);
        let reuse = toolchain.setup.as_ref().map(|setup| Reuse::of(project, files, tools, setup)).unwrap_or_default();
        let mut checks = Self { toolchain, steps: Vec::new(), time_limit: project.policy.command_time_limit, reuse };
        for check in &checks.toolchain.checks {
            for source in &check.steps {
                let mut step = checks.step(&check.command, source);
                step.is_configured = check.is_configured;
                if check.steps.len() > 1 {
                    let place = if source.dir.is_empty() { String::new() } else { format!("cd {} && ", source.dir) };
                    step.job.label = place + &source.command;
                }
                // Skip duplicates: a build is often both a check and the start of the test script.
                if checks.steps.iter().all(|earlier| earlier.script() != step.script()) {
                    checks.steps.push(step);
                }
            }
        }
        checks
    }

    pub fn step(&self, check: &str, source: &CheckStep) -> Step {
        let globs = &self.toolchain.reports;
        let report = match &source.kind {
            StepKind::Tests(suite) => Some(ReportSource::Runner { suite: suite.clone(), dir: source.dir.clone() }),
            StepKind::Other if !globs.is_empty() => Some(ReportSource::JUnit { globs: globs.clone() }),
            StepKind::Other | StepKind::Lint => None,
        };
        let job = Job { label: check.into(), command: ShellCommand { report, ..self.command(source.script(None)) } };
        Step { check: check.into(), is_configured: false, source: source.clone(), job }
    }

    /// Turns any command, such as a criterion's, into one step. The test report comes from the command's last part.
    pub fn step_of(&self, command: &str, label: &str, files: &Files) -> Option<Step> {
        let parts = self.toolchain.steps_of(command, files);
        let mut step = self.step(label, parts.last()?);
        if parts.len() > 1 {
            let scripts: Vec<_> = parts.iter().map(|part| format!("(\n{}\n)", part.script(None))).collect();
            step.job.command.script = scripts.join(" && ");
        }
        Some(step)
    }

    pub fn command(&self, script: String) -> ShellCommand {
        ShellCommand::new(script, Purpose::Check, self.time_limit)
    }

    /// The set-up command. Pass [`Purpose::Setup`] only for the base's own files, because it grants credentials.
    pub fn setup(&self, purpose: Purpose) -> Option<Setup> {
        let command = ShellCommand::new(self.toolchain.setup.clone()?, purpose, self.time_limit);
        Some(Setup { command, reuse: self.reuse.clone() })
    }

    /// The steps that may build what `step` needs: those before it, or all of them if `step` is not part of a check.
    pub fn builds_for<'a>(&'a self, step: Option<&'a Step>) -> impl Iterator<Item = &'a Job> {
        let before = self.steps.iter().take_while(move |other| step.is_none_or(|step| step.script() != other.script()));
        before.filter(|other| other.source.kind == StepKind::Other).map(|other| &other.job)
    }

    pub fn has(&self, step: &Step) -> bool {
        self.steps.iter().any(|own| own.script() == step.script())
    }

    /// This side's counterpart of the other side's `step`: the same script, or else the same tool in the same
    /// directory.
    pub fn counterpart_of(&self, step: &Step) -> Option<&Step> {
        let same = self.steps.iter().find(|own| own.script() == step.script());
        same.or_else(|| self.steps.iter().find(|own| own.role() == step.role()))
    }
}

impl Step {
    pub fn script(&self) -> &str {
        &self.job.command.script
    }

    pub fn suite(&self) -> Option<&Suite> {
        match &self.source.kind {
            StepKind::Tests(suite) => Some(suite),
            StepKind::Lint | StepKind::Other => None,
        }
    }

    pub fn file<'a>(&'a self, path: &'a str, files: &'a Files) -> TestFile<'a> {
        TestFile { path, dir: &self.source.dir, files }
    }

    /// Whether `test`, from this step's report, is in the file at `path`.
    pub fn is_in(&self, test: &TestId, path: &str, files: &Files) -> bool {
        let file = self.file(path, files);
        self.suite().map_or_else(|| is_in_junit(test, &file), |suite| suite.is_in(test, &file))
    }

    /// A job that runs only the selected tests. `None` if the step's runner is unknown.
    pub fn narrowed(&self, selection: &Selection, label: &str) -> Option<Job> {
        self.suite()?;
        let command = ShellCommand { script: self.source.script(Some(selection)), ..self.job.command.clone() };
        Some(Job { label: label.into(), command })
    }

    fn role(&self) -> (&str, Option<&str>) {
        (&self.source.dir, self.suite().map(Suite::runner).or_else(|| self.source.command.split_whitespace().next()))
    }
}
