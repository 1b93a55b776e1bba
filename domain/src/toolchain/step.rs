//! One command of a check, and the environment that it runs in.

use super::{paths, programs};
use crate::runners::{Selection, Suite};
use crate::shell::quote;

/// A command that is judged separately, so that a failing linter does not hide the tests' results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckStep {
    /// From the root. Empty for the root itself.
    pub dir: String,
    /// The command as written, except that options which fix files are replaced by ones that only check.
    pub command: String,
    pub kind: StepKind,
    environment: Environment,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepKind {
    Tests(Suite),
    /// A linter, formatter or type check that writes nothing. Tests never need it.
    Lint,
    /// A build, or anything else that later steps may need.
    Other,
}

impl CheckStep {
    pub(super) fn new(command: String, kind: StepKind, environment: Environment) -> Self {
        Self { dir: environment.dir.clone(), command, kind, environment }
    }

    /// The whole `sh` script, to be run from the root. `selection` applies only to a test step.
    pub fn script(&self, selection: Option<&Selection>) -> String {
        match &self.kind {
            StepKind::Tests(suite) => self.environment.script(&suite.command(selection)),
            StepKind::Lint | StepKind::Other => self.environment.script(&self.command),
        }
    }

    /// The files that it executes, from the root. Files that it only reads are not among them.
    pub fn program_files(&self) -> Vec<String> {
        let sourced = self.environment.sourced_files.iter().cloned();
        super::unique(sourced.chain(programs::files(&self.command, &self.dir)))
    }

    pub(super) fn is_tests(&self) -> bool {
        matches!(self.kind, StepKind::Tests(_))
    }
}

/// What comes before a command: its folder, and what earlier commands and package managers have set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Environment {
    pub dir: String,
    /// Yarn 2 and later may install no `node_modules`, and then only Yarn can find the packages.
    pub needs_yarn: bool,
    /// The shell commands that recreate this environment from the root. Order matters, since they may use `$PWD`.
    lines: Vec<String>,
    sourced_files: Vec<String>,
}

impl Environment {
    pub fn script(&self, command: &str) -> String {
        let lines: String = self.lines.iter().map(|line| format!("{line}\n")).collect();
        if self.needs_yarn { format!("{lines}yarn exec sh -c {}", quote(command)) } else { lines + command }
    }

    pub fn with_line(mut self, line: String) -> Self {
        self.lines.push(line);
        self
    }

    /// `dir` is from the root.
    pub fn in_dir(mut self, dir: &str) -> Self {
        if dir != self.dir {
            self.lines.push(format!("cd {} || exit", paths::argument(&paths::relative(&self.dir, dir))));
            self.dir = dir.to_owned();
        }
        self
    }

    /// Puts `dirs`, which are from the root, first on `PATH`.
    pub fn with_path(self, dirs: &[String]) -> Self {
        let entry = |dir: &String| {
            let way = paths::relative(&self.dir, dir);
            let escaped = ['\\', '"', '$', '`'].iter().fold(way, |way, c| way.replace(*c, &format!("\\{c}")));
            format!("$PWD/{escaped}:")
        };
        let line = format!("export PATH=\"{}$PATH\"", dirs.iter().map(entry).collect::<String>());
        let is_there = self.lines.iter().rev().take_while(|it| !it.starts_with("cd ")).any(|it| *it == line);
        if dirs.is_empty() || is_there { self } else { self.with_line(line) }
    }

    /// Sets a variable, replacing any earlier value.
    pub fn with_variable(mut self, name: &str, value: &str) -> Self {
        let start = format!("export {name}=");
        self.lines.retain(|line| !line.starts_with(&start));
        self.with_line(start + &quote(value))
    }

    /// Adds `source <arguments>`, written as `.` because plain `sh` has no `source`.
    pub fn with_source(mut self, arguments: &str) -> Self {
        let command = format!(". {arguments}");
        self.sourced_files.extend(programs::files(&command, &self.dir));
        self.with_line(format!("{command} || exit"))
    }
}
