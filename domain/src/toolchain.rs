//! Detects from a project's files how it is set up and checked.
//!
//! Each language finds its projects and gives their commands as people would type them. `flatten` then splits every
//! check, detected or configured, into steps that can be judged separately.

mod flatten;
mod formatters;
mod ini;
mod lint;
mod make;
mod manifests;
mod missing;
mod native;
mod node;
mod paths;
mod programs;
mod python;
mod reuse;
mod stack;
mod step;
mod syntax;

use std::collections::BTreeSet;

pub use formatters::formatter_advice;
pub use manifests::{added_packages, is_input, is_manifest};
pub use missing::{MissingTool, missing_tool};
pub use reuse::{Reusable, Reuse};
use stack::{Language, Stack};
use step::Environment;
pub use step::{CheckStep, StepKind};

use crate::{Files, Project, Tools};

/// How a project is set up and checked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Toolchain {
    /// One `sh` script, run from the root.
    pub setup: Option<String>,
    pub checks: Vec<Check>,
    /// Runners for named tests that no check runs. Each has [`StepKind::Tests`].
    pub runners: Vec<CheckStep>,
    /// Globs of the JUnit XML files that checks write.
    pub reports: Vec<String>,
    /// Patterns of the commands that the validator needs for this project's languages.
    pub allowed_commands: Vec<String>,
    /// The folders of the programs that the set-up installs.
    program_dirs: Vec<String>,
    /// The environment that configured commands run in.
    environment: Environment,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// The command as people would type it at the root.
    pub command: String,
    pub is_configured: bool,
    /// To be run in order, in one tree.
    pub steps: Vec<CheckStep>,
}

impl Toolchain {
    /// Uses what `project` configures, and detects the rest from `files`.
    pub fn of(project: &Project, files: &Files, tools: &Tools) -> Self {
        let stacks = stack::find(files, tools, project.setup.is_some());
        // Put Python's venvs on `PATH`. Node needs no such help, since `npm run` finds a project's programs itself.
        let venvs = stacks.iter().filter(|stack| stack.language == Language::Python).filter_map(Stack::program_dir);
        let environment = Environment::default().with_path(&venvs.collect::<Vec<_>>());

        let found: Vec<_> = stacks.iter().flat_map(|stack| stack.checks(files, &environment)).collect();
        let runners = match &project.test_runners {
            Some(entries) => entries.iter().flat_map(|entry| configured_runners(entry, &stacks, files)).collect(),
            None => found_runners(&found, &stacks),
        };
        let checks = if project.checks.is_empty() && project.works_out_checks {
            found
        } else {
            let commands = project.checks.iter().filter(|command| !command.trim().is_empty());
            let check = |command: &String| Check {
                command: command.clone(),
                is_configured: true,
                steps: flatten::steps(command, &environment, files),
            };
            commands.map(check).collect()
        };

        let setups: Vec<_> = stacks.iter().filter_map(Stack::setup).collect();
        let setup = project.setup.clone().unwrap_or_else(|| setups.join(" && "));
        let patterns = stacks.iter().flat_map(Stack::allowed_commands);
        Self {
            setup: Some(setup).filter(|script| !script.trim().is_empty()),
            runners,
            reports: project.reports.clone().unwrap_or_else(|| usual_reports(&checks, project)),
            allowed_commands: unique(patterns.chain(checks.iter().map(|check| check.command.clone()))),
            checks,
            program_dirs: stacks.iter().filter_map(Stack::program_dir).collect(),
            environment,
        }
    }

    /// Flattens any command, as a check is flattened.
    pub fn steps_of(&self, command: &str, files: &Files) -> Vec<CheckStep> {
        flatten::steps(command, &self.environment, files)
    }

    /// A criterion's `command`, with the programs that the set-up installs first on `PATH`.
    pub fn script(&self, command: &str) -> String {
        Environment::default().with_path(&self.program_dirs).script(command)
    }
}

/// Whether `entry` is valid in `verify.testRunners`.
pub fn is_runner(entry: &str) -> bool {
    !configured_runners(entry, &[], &Files::default()).is_empty()
}

fn configured_runners(entry: &str, stacks: &[Stack], files: &Files) -> Vec<CheckStep> {
    let entry = entry.trim();
    let language = match entry {
        "cargo" => Language::Rust,
        "go" => Language::Go,
        "pytest" | "unittest" | "django" => Language::Python,
        _ => {
            let environment = node::environment("", files).with_path(&[python::PROGRAM_DIR.into()]);
            let steps = flatten::steps(entry, &environment, files);
            return if steps.iter().all(CheckStep::is_tests) { steps } else { Vec::new() };
        }
    };
    let dirs = stacks.iter().filter(|stack| stack.language == language).map(|stack| stack.dir.as_str());
    let dirs: Vec<_> = dirs.collect();
    let steps = |dir: &&str| {
        let command = match language {
            Language::Rust => native::cargo_test(dir, files),
            Language::Go => native::GO_TEST.into(),
            _ => python::named_runner(entry, dir, files),
        };
        flatten::steps(&paths::in_dir(dir, &command), &Environment::default(), files)
    };
    if dirs.is_empty() { &[""][..] } else { &dirs }.iter().flat_map(steps).filter(CheckStep::is_tests).collect()
}

/// The detected runners, including those of the detected checks, since those checks may be replaced by configured ones
/// or skipped as too slow.
fn found_runners(checks: &[Check], stacks: &[Stack]) -> Vec<CheckStep> {
    let steps = checks.iter().flat_map(|check| &check.steps).chain(stacks.iter().flat_map(|stack| &stack.runners));
    let mut seen = BTreeSet::new();
    steps.filter(|step| step.is_tests() && seen.insert((&step.dir, &step.command))).cloned().collect()
}

fn usual_reports(checks: &[Check], project: &Project) -> Vec<String> {
    let steps = checks.iter().flat_map(|check| &check.steps).map(|step| &step.command);
    let words = steps.chain(&project.test_command).flat_map(|command| syntax::simple_commands(command)).flatten();
    let globs = words.flat_map(|word| match paths::name(&word.text) {
        "mvn" | "mvnw" => &["**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml"][..],
        "gradle" | "gradlew" => &["**/build/test-results/**/*.xml"],
        _ => &[],
    });
    unique(globs.map(ToString::to_string))
}

/// Whether `name` is in the space-separated `list`.
fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

/// Removes duplicates, keeping the order.
fn unique<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
