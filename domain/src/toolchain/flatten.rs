//! Splits a command into steps, following the package scripts and make targets that it calls.
//!
//! Whatever cannot be followed with certainty stays one step, with its meaning unchanged.

use super::lint::{self, Role};
use super::node::{self, Part};
use super::step::{CheckStep, Environment, StepKind};
use super::syntax::{self, Command};
use super::{make, paths};
use crate::Files;
use crate::runners::Suite;
use crate::shell::Word;

/// The limit on nested script calls, which also stops cycles.
const MAX_DEPTH: usize = 12;
/// The limit on scripts expanded for one command, since scripts that each call the next twice grow exponentially.
const MAX_SCRIPTS: usize = 1000;

/// Splits `command` into at least one step.
pub fn steps(command: &str, environment: &Environment, files: &Files) -> Vec<CheckStep> {
    let scope = Scope { environment: environment.clone(), role: None, depth: 0 };
    let mut flattener = Flattener { files, scripts: 0, is_cut_short: false };
    let steps = flattener.script(command, &scope);
    if steps.is_empty() || flattener.is_cut_short { vec![flattener.whole(command, &scope)] } else { steps }
}

#[derive(Clone)]
struct Scope {
    environment: Environment,
    /// The role of the innermost script whose name implies one.
    role: Option<Role>,
    depth: usize,
}

impl Scope {
    fn inside(&self, name: &str, environment: Environment) -> Self {
        Self { environment, role: Role::of(name).or(self.role), depth: self.depth + 1 }
    }
}

struct Flattener<'a> {
    files: &'a Files,
    scripts: usize,
    is_cut_short: bool,
}

impl Flattener<'_> {
    fn script(&mut self, script: &str, scope: &Scope) -> Vec<CheckStep> {
        self.scripts += 1;
        self.is_cut_short |= self.scripts > MAX_SCRIPTS || scope.depth > MAX_DEPTH;
        if self.is_cut_short {
            return Vec::new();
        }
        self.split(script, scope.clone()).unwrap_or_else(|| vec![self.whole(script, scope)])
    }

    fn split(&mut self, script: &str, mut scope: Scope) -> Option<Vec<CheckStep>> {
        let mut steps = Vec::new();
        for Command { text, words } in syntax::split(script).filter(|commands| commands.len() <= MAX_SCRIPTS)? {
            match words.first() {
                None => steps.push(self.whole(&text, &scope)),
                Some(first) if syntax::is_setting(&first.raw) => scope.environment = carry(&words, scope.environment)?,
                Some(_) => steps.extend(self.call(&words, &scope).unwrap_or_else(|| vec![self.simple(&words, &scope)])),
            }
        }
        Some(steps)
    }

    /// The steps of the scripts or targets that `words` call.
    fn call(&mut self, words: &[Word], scope: &Scope) -> Option<Vec<CheckStep>> {
        let is_variable = |word: &&Word| syntax::is_assignment(&word.raw);
        let sets_variables = |word: &&Word| is_variable(word) || ["env", "cross-env"].contains(&word.raw.as_str());
        let (variables, words) = words.split_at(words.iter().take_while(sets_variables).count());
        let mut scope = scope.clone();
        for variable in variables.iter().filter(is_variable) {
            scope.environment = carry(&[Word::new("export"), variable.clone()], scope.environment)?;
        }
        match words.first()?.text.as_str() {
            "make" => self.targets(&words[1..], &scope),
            "nyc" | "c8" => self.covered_scripts(words, &scope),
            _ => Some(self.parts(node::parts(words, &scope.environment, self.files)?, &scope)),
        }
    }

    fn parts(&mut self, parts: Vec<Part>, scope: &Scope) -> Vec<CheckStep> {
        let steps = |part| match part {
            Part::Script { name, text, environment } => self.script(&text, &scope.inside(&name, environment)),
            Part::Build(command) => vec![self.whole(&command, &Scope { role: Some(Role::Build), ..scope.clone() })],
        };
        parts.into_iter().flat_map(steps).collect()
    }

    /// Expands `nyc npm test`, where the script is a single command, to `nyc` followed by that command.
    fn covered_scripts(&mut self, words: &[Word], scope: &Scope) -> Option<Vec<CheckStep>> {
        let (tool, call) = words.split_at(words.iter().position(|word| node::is_script_runner(&word.text))?);
        let mut parts = node::parts(call, &scope.environment, self.files)?;
        let [Part::Script { text, .. }] = parts.as_mut_slice() else { return None };
        let [inner] = syntax::split(text)?.try_into().ok()?;
        let start = inner.words.iter().position(|word| !syntax::is_assignment(&word.raw))?;
        *text = syntax::join(&[&inner.words[..start], tool, &inner.words[start..]].concat());
        Some(self.parts(parts, scope))
    }

    /// Expands make targets only if that reaches a test runner, whose per-test results say more than make's exit code.
    fn targets(&mut self, arguments: &[Word], scope: &Scope) -> Option<Vec<CheckStep>> {
        let recipe = make::recipe(arguments, &scope.environment.dir, self.files)?;
        let environment = scope.environment.clone().in_dir(&recipe.dir);
        let steps = |line: &make::Line| self.script(&line.text, &scope.inside(&line.target, environment.clone()));
        let steps: Vec<_> = recipe.lines.iter().flat_map(steps).collect();
        steps.iter().any(CheckStep::is_tests).then_some(steps)
    }

    fn simple(&self, words: &[Word], scope: &Scope) -> CheckStep {
        let step = |words, kind| self.step(syntax::join(words), kind, scope);
        if let Some(suite) = Suite::called_by(words) {
            return step(words, StepKind::Tests(suite));
        }
        if !lint::is_linter(words) && scope.role != Some(Role::Lint) {
            return step(words, StepKind::Other);
        }
        let checking = lint::checking_form(words);
        // In a build, a formatter tidies generated files, so let it write.
        let is_tidying = scope.role == Some(Role::Build) && checking != words;
        if is_tidying { step(words, StepKind::Other) } else { step(&checking, StepKind::Lint) }
    }

    fn whole(&self, script: &str, scope: &Scope) -> CheckStep {
        let kind = if scope.role == Some(Role::Lint) { StepKind::Lint } else { StepKind::Other };
        self.step(script.trim_start().to_owned(), kind, scope)
    }

    /// Makes a step. The package scripts that it still calls are added as shell comments, so that editing one changes
    /// the step's script.
    fn step(&self, command: String, kind: StepKind, scope: &Scope) -> CheckStep {
        let hidden = match kind {
            StepKind::Tests(_) => Vec::new(),
            _ => node::mentioned_scripts(&command, &scope.environment.dir, self.files),
        };
        let comments = hidden.iter().map(|(name, text)| format!("# {}: {text:?}", name.escape_debug()));
        CheckStep::new(command, kind, comments.fold(scope.environment.clone(), Environment::with_line))
    }
}

/// The environment after a `cd`, `export` or the like. `None` if the command is not safe to replay before each step.
fn carry(words: &[Word], environment: Environment) -> Option<Environment> {
    let (program, arguments) = words.split_first()?;
    match (program.raw.as_str(), arguments) {
        _ if arguments.iter().any(|word| word.raw.contains("$(") || word.raw.contains('`')) => None,
        ("cd", [to]) if syntax::is_literal(to) && !to.text.starts_with('-') && !to.raw.contains(['*', '?', '[']) => {
            let dir = paths::resolve(&environment.dir, &to.text)?;
            Some(environment.in_dir(&dir))
        }
        ("cd", _) => None,
        ("source" | ".", _) => Some(environment.with_source(&syntax::join(arguments))),
        _ => Some(environment.with_line(syntax::join(words))),
    }
}
