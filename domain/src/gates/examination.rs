//! Which commands CAF runs on a change and on its base, and what their results show.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Evidence, Finding, Showing};
use crate::reports::{Criterion, Expect, NamedTest, Spec, Verify, VerifyReport};
use crate::shell;
use crate::{Artifact, CodeId, CommandEnd, CommandRun, CommitId, Project, Purpose, ShellCommand, TaskFiles, Work};

/// More commands than this, for one spec, get no verdict.
const MAX_COMMANDS: usize = 200;
/// What a shell exits with when the program is missing, or cannot be executed.
const NOT_RUN: [i32; 2] = [126, 127];

/// One command in one working tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    pub ground: Ground,
    pub command: ShellCommand,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ground {
    Change,
    /// The base commit, with these files of the change put in.
    Base {
        with: Vec<String>,
    },
}

/// What has been run already, so that nothing is run twice on the same tree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeLog {
    trees: Option<(CommitId, CodeId)>,
    runs: Vec<(Probe, Option<CommandRun>)>,
}

impl ProbeLog {
    pub fn record(&mut self, runs: impl IntoIterator<Item = (Probe, Option<CommandRun>)>) {
        self.runs.extend(runs);
    }

    /// Forgets the results that say nothing of `work`.
    pub(crate) fn move_to(&mut self, work: &Work) {
        let Some((base, code)) = self.trees.replace((work.base.clone(), work.code.clone())) else { return };
        let is_bare_base = |probe: &Probe| matches!(&probe.ground, Ground::Base { with } if with.is_empty());
        self.runs.retain(|(probe, _)| base == work.base && (code == work.code || is_bare_base(probe)));
    }

    pub(crate) fn of_base_only(&self) -> Self {
        Self {
            trees: None,
            runs: self.runs.iter().filter(|(probe, _)| probe.ground != Ground::Change).cloned().collect(),
        }
    }

    fn find(&self, wanted: &Probe) -> Option<&Option<CommandRun>> {
        self.runs.iter().find(|(probe, _)| probe == wanted).map(|(_, run)| run)
    }
}

/// The project's checks, and every command and named test of a spec's criteria.
#[derive(Debug, Clone)]
pub struct Examination {
    items: Vec<Item>,
    changed_tests: Vec<String>,
    time_limit: Duration,
}

#[derive(Debug, Clone, PartialEq)]
struct Item {
    /// `None` for one of the project's checks.
    criterion: Option<String>,
    command: String,
    expect: Expect,
    test: Option<NamedTest>,
    /// Why it is not run.
    withheld: Option<&'static str>,
}

impl Item {
    fn test_file(&self) -> Option<&String> {
        self.test.as_ref().map(|test| &test.file)
    }

    fn exiting_zero(criterion: Option<&Criterion>, command: String, test: Option<NamedTest>) -> Self {
        let expect = Expect::Understood { exit: Some(0), contains: Vec::new() };
        Self { criterion: criterion.map(|criterion| criterion.id.clone()), command, expect, test, withheld: None }
    }
}

impl Examination {
    /// For a task folder as it stands, with no base to compare with.
    pub fn of_folder(project: &Project, files: &TaskFiles) -> Self {
        let spec = Spec::read(files.text(Artifact::Requirements).unwrap_or_default());
        let report = VerifyReport::read(files.text(Artifact::VerifyReport).unwrap_or_default());
        Self::new(project, &spec.criteria, &[report], &[])
    }

    pub(crate) fn new(project: &Project, criteria: &[Criterion], reports: &[VerifyReport], changed: &[String]) -> Self {
        let mut items: Vec<_> =
            project.checks.iter().map(|check| Item::exiting_zero(None, check.clone(), None)).collect();
        for criterion in criteria {
            if let Verify::Command { command, expect } = &criterion.verify {
                let may_run = project.policy.sandboxed || shell::is_admitted(command, &project.policy.allowed_commands);
                let withheld = (!may_run).then_some("the sandbox is off, and `allowedCommands` does not admit it");
                items.push(Item {
                    expect: expect.clone(),
                    withheld,
                    ..Item::exiting_zero(Some(criterion), command.clone(), None)
                });
            }
            let Some(template) = project.test_command.as_ref().filter(|_| items.len() <= MAX_COMMANDS) else {
                continue;
            };
            for test in named_tests(criterion, reports) {
                items.push(Item::exiting_zero(Some(criterion), shell::fill(template, test), Some(test.clone())));
            }
        }
        items.dedup();
        items
            .iter_mut()
            .skip(MAX_COMMANDS)
            .for_each(|item| item.withheld = Some("the spec has more than 200 commands"));
        let changed_tests = changed.iter().filter(|path| is_test_path(path)).cloned().collect();
        Self { items, changed_tests, time_limit: project.policy.command_time_limit }
    }

    /// Adds a check that these files hold no conflict markers.
    pub(crate) fn with_no_markers_in(mut self, paths: &[String]) -> Self {
        let files: Vec<_> = paths.iter().take(MAX_COMMANDS).map(|path| shell::quote(path)).collect();
        let check = format!("! grep -sHnE '^(<<<<<<<|>>>>>>>) ' -- {} | grep .", files.join(" "));
        self.items.insert(0, Item::exiting_zero(None, check, None));
        self
    }

    /// What to run next: first all on the change, then, on the base, the checks that failed and the criteria that passed.
    pub fn pending(&self, log: &ProbeLog) -> Vec<Probe> {
        let on_change = missing(self.runnable().map(|item| self.on_change(item)), log);
        if !on_change.is_empty() {
            return on_change;
        }
        let needs_base = |item: &&Item| {
            let run = log.find(&self.on_change(item)).and_then(Option::as_ref);
            run.is_some_and(|run| meets(item, run) == Ok(item.criterion.is_some()))
        };
        missing(self.runnable().filter(needs_base).map(|item| self.on_base(item)), log)
    }

    pub fn conclude(&self, log: &ProbeLog) -> Evidence {
        let finding = |item: &Item| {
            let run = |probe| log.find(&probe).cloned().flatten();
            let (change, base) = match item.withheld {
                None => (run(self.on_change(item)), run(self.on_base(item))),
                Some(_) => (None, None),
            };
            let showing = showing(item, change.as_ref(), base.as_ref());
            let Item { criterion, command, expect, test, .. } = item.clone();
            Finding { criterion, command, test, expect, showing, change, base }
        };
        Evidence { findings: self.items.iter().map(finding).collect() }
    }

    /// The files of the change that a run on the base may depend on.
    pub(crate) fn test_files(&self) -> Vec<String> {
        let named = self.items.iter().filter_map(|item| item.test_file());
        self.changed_tests.iter().chain(named).cloned().collect()
    }

    fn runnable(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.withheld.is_none())
    }

    fn on_change(&self, item: &Item) -> Probe {
        // Many runners fail for a file that is not there, which would look like a verdict on the code.
        let guard =
            |file| format!("[ -e {} ] || {{ echo 'There is no such test file.'; exit 127; }}\n", shell::quote(file));
        let script = item.test_file().map(String::as_str).map(guard).unwrap_or_default() + &item.command;
        let look_for = match &item.expect {
            Expect::Understood { contains, .. } => contains.clone(),
            Expect::Other(_) => Vec::new(),
        };
        Probe {
            ground: Ground::Change,
            command: ShellCommand { look_for, ..ShellCommand::new(script, Purpose::Check, self.time_limit) },
        }
    }

    fn on_base(&self, item: &Item) -> Probe {
        let tests: BTreeSet<_> = self.changed_tests.iter().chain(item.test_file()).cloned().collect();
        let with = tests.into_iter().filter(|_| item.criterion.is_some()).collect();
        Probe { ground: Ground::Base { with }, ..self.on_change(item) }
    }
}

fn missing(probes: impl Iterator<Item = Probe>, log: &ProbeLog) -> Vec<Probe> {
    let mut missing = Vec::new();
    for probe in probes {
        if log.find(&probe).is_none() && !missing.contains(&probe) {
            missing.push(probe);
        }
    }
    missing
}

/// The implementers' tests for it, and the spec's own unless they name the same file. No test settles a manual one.
fn named_tests<'a>(criterion: &'a Criterion, reports: &'a [VerifyReport]) -> Vec<&'a NamedTest> {
    let claimed = reports.iter().flat_map(|report| &report.tests).filter(|(id, _)| *id == criterion.id);
    let mut tests: Vec<_> = claimed.map(|(_, test)| test).collect();
    match &criterion.verify {
        Verify::Manual => tests.clear(),
        Verify::Test(Some(own)) if tests.iter().all(|test| test.file != own.file) => tests.push(own),
        _ => {}
    }
    tests
}

fn is_test_path(path: &str) -> bool {
    const FOLDERS: [&str; 8] = ["test", "tests", "__tests__", "spec", "specs", "e2e", "testdata", "__snapshots__"];
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    folders.split('/').any(|folder| FOLDERS.contains(&folder))
        || matches!(words[..], ["test" | "tests" | "conftest", ..] | [_, .., "test" | "tests" | "spec"])
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
}

/// Whether the run did what was expected. `Err` says why CAF cannot tell.
fn meets(item: &Item, run: &CommandRun) -> Result<bool, &'static str> {
    match (run.end, &item.expect) {
        // A check must pass, so whatever else it does is failing.
        (end, _) if item.criterion.is_none() => Ok(end == CommandEnd::Exited(0)),
        (CommandEnd::TimedOut | CommandEnd::Interrupted, _) => Err("it ran out of time"),
        (CommandEnd::Exited(code), Expect::Understood { exit, .. }) if *exit == Some(code) => Ok(run.found_all),
        (CommandEnd::Exited(code), _) if NOT_RUN.contains(&code) => {
            Err("a program, file or test that it needs is missing")
        }
        (_, Expect::Understood { exit, .. }) => Ok(exit.is_none() && run.found_all),
        (_, Expect::Other(_)) => Err("its `expect:` is neither an exit code nor quoted text"),
    }
}

fn showing(item: &Item, change: Option<&CommandRun>, base: Option<&CommandRun>) -> Showing {
    let Some(change) = change else { return Showing::NoVerdict(item.withheld.unwrap_or("it was not run").into()) };
    // A command that the change added is missing on the base, and that is a failure there. A test that did not run
    // shows nothing.
    let tells = |run: &&CommandRun| match run.end {
        _ if item.criterion.is_none() => true,
        CommandEnd::Exited(code) => item.test.is_none() || !NOT_RUN.contains(&code),
        CommandEnd::TimedOut | CommandEnd::Interrupted => false,
    };
    let on_base = base.filter(tells);
    let base_passes = on_base.map(|run| meets(item, run) == Ok(true));
    match (meets(item, change), item.criterion.is_some(), base_passes) {
        (Err(why), _, _) => Showing::NoVerdict(why.into()),
        (Ok(false), false, Some(false)) => Showing::FailsOnBaseToo,
        (Ok(false), _, _) => Showing::Failed,
        (Ok(true), true, Some(false)) => Showing::Proven,
        (Ok(true), true, Some(true)) => Showing::PassesOnBaseToo,
        (Ok(true), _, _) => Showing::Passed,
    }
}
