//! Which package scripts a command runs, in which order and with which environment.

use super::call::{self, Call};
use super::manager::{self, Manager};
use super::{Package, workspace};
use crate::shell::{Word, quote};
use crate::toolchain::lint::Role;
use crate::toolchain::paths::{self, Folder};
use crate::toolchain::step::Environment;
use crate::toolchain::{programs, syntax, unique};
use crate::{Files, Tools};

const RUN_ALL: [&str; 4] = ["run-s", "run-p", "npm-run-all", "npm-run-all2"];
const TASK_RUNNERS: [&str; 2] = ["turbo", "lerna"];
/// Words that show a command to be for the members of a workspace.
const WORKSPACE_WORDS: [&str; 11] = [
    "turbo",
    "lerna",
    "workspace",
    "workspaces",
    "--workspace",
    "--workspaces",
    "-w",
    "-r",
    "--recursive",
    "--filter",
    "-F",
];
/// The prefixes of the scripts that run for one script name, in order.
const HOOKS: [&str; 3] = ["pre", "", "post"];
/// The most scripts that are recorded for a command that is not split.
const MAX_MENTIONS: usize = 100;

pub enum Part {
    /// `name` is the requested script's name, even for its `pre` and `post` scripts.
    Script { name: String, text: String, environment: Environment },
    /// A build command that is not split, since its tool knows the build order.
    Build(String),
}

pub fn is_script_runner(program: &str) -> bool {
    Manager::named(program).is_some() || RUN_ALL.contains(&program) || TASK_RUNNERS.contains(&program)
}

/// What the command `words` runs. `None` if it runs no scripts, or if that is not certain.
pub fn parts(words: &[Word], environment: &Environment, files: &Files) -> Option<Vec<Part>> {
    let caller = Caller { environment, files };
    let (first, arguments) = words.split_first()?;
    // In its own scripts, Yarn 2 and later can be called as plain `run`.
    if environment.needs_yarn && first.text == "run" {
        return caller.manager(Manager::Yarn, words);
    }
    if let Some(parts) = Manager::named(&first.text).and_then(|manager| caller.manager(manager, arguments)) {
        return Some(parts);
    }
    let (program, arguments) = programs::unwrapped(words).split_first()?;
    match program.text.as_str() {
        name if RUN_ALL.contains(&name) => caller.run_all(arguments),
        name if TASK_RUNNERS.contains(&name) => caller.tasks(&words[..words.len() - arguments.len()], arguments),
        _ => None,
    }
}

/// The names and texts of the scripts that `command` may run, going only by the words in it and in them.
pub fn mentioned_scripts(command: &str, dir: &str, files: &Files) -> Vec<(String, String)> {
    let mut wanted = possible_names(command);
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut packages: Vec<_> = Package::around(dir, files).into_iter().collect();
    if wanted.iter().any(|word| WORKSPACE_WORDS.contains(&word.split('=').next().unwrap_or_default())) {
        packages
            .extend(workspace::root(dir, files).into_iter().flat_map(|dir| workspace::members(Folder { dir, files })));
    }
    let mut scripts: Vec<_> = packages.into_iter().flat_map(|package| package.scripts).collect();
    let mut mentioned = Vec::new();
    while mentioned.len() < MAX_MENTIONS
        && let Some(index) = scripts.iter().position(|(name, _)| wanted.iter().any(|it| is_match(it, name)))
    {
        let script = scripts.remove(index);
        wanted.extend(possible_names(&script.1));
        mentioned.push(script);
    }
    mentioned
}

/// The words of `text` from the first program that runs scripts, each also with `pre` and `post` before it.
fn possible_names(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`;&|()".contains(c));
    let calls = |word: &str| is_script_runner(word) || word.starts_with("npm:") || word.contains("npm_execpath");
    let words = words.skip_while(|word| !calls(word)).map(|word| word.trim_start_matches("npm:")).take(MAX_MENTIONS);
    words.flat_map(|word| HOOKS.map(|hook| format!("{hook}{word}"))).collect()
}

/// Matches a script name as `npm-run-all` does, where `*` stops at a colon.
fn is_match(pattern: &str, name: &str) -> bool {
    pattern == name || (pattern.contains('*') && paths::matches(&pattern.replace(':', "/"), &name.replace(':', "/")))
}

struct Caller<'a> {
    environment: &'a Environment,
    files: &'a Files,
}

impl Caller<'_> {
    fn folder(&self) -> Folder<'_> {
        Folder { dir: &self.environment.dir, files: self.files }
    }

    fn manager(&self, manager: Manager, words: &[Word]) -> Option<Vec<Part>> {
        let call = Call::of_manager(manager, words, manager == Manager::Yarn && manager::is_berry(self.folder()))?;
        self.run(manager, &call, call.scripts.first()?)
    }

    fn run_all(&self, words: &[Word]) -> Option<Vec<Part>> {
        let package = Package::around(&self.environment.dir, self.files)?;
        let manager = Manager::of(self.folder(), &Tools::default());
        let mut parts = Vec::new();
        for (pattern, arguments) in call::run_all_patterns(words)? {
            let names: Vec<_> = package.scripts.iter().filter(|(name, _)| is_match(&pattern, name)).collect();
            names.first()?;
            let call = Call { arguments, ..Call::default() };
            for (name, _) in names {
                parts.extend(self.scripts(manager, &package, &call, name)?);
            }
        }
        Some(parts)
    }

    /// `launcher` is `turbo` or `lerna`, with whatever starts it.
    fn tasks(&self, launcher: &[Word], words: &[Word]) -> Option<Vec<Part>> {
        let call = Call::of_task_runner(words)?;
        let is_check = |task: &str| matches!(Role::of(task), Some(Role::Test | Role::Lint));
        let (checks, mut builds): (Vec<_>, Vec<_>) =
            call.scripts.iter().map(String::as_str).partition(|it| is_check(it));
        checks.first()?;

        let is_turbo = launcher.last()?.text == "turbo";
        let turbo = self.folder().json("turbo.json");
        if is_turbo {
            let tasks = turbo.get("tasks").or(turbo.get("pipeline"))?;
            let task_of = |key: &str| key.rsplit('#').next().is_some_and(|task| checks.contains(&task));
            let settings = paths::entries(tasks).filter(|(key, _)| task_of(key));
            let needed = settings.flat_map(|(_, task)| paths::strings(&task["dependsOn"]));
            builds.extend(needed.map(|task| task.trim_start_matches('^')).filter(|task| !checks.contains(task)));
        }
        let filters =
            call.filters.iter().map(|it| format!(" --{}={}", if is_turbo { "filter" } else { "scope" }, quote(it)));
        let filters: String = filters.collect();
        let build = |task| Part::Build(format!("{} run {}{filters}", syntax::join(launcher), quote(task)));
        let mut parts: Vec<_> = unique(builds).into_iter().map(build).collect();
        for task in checks {
            parts.extend(self.run(Manager::of(self.folder(), &Tools::default()), &call, task)?);
        }
        Some(parts)
    }

    fn run(&self, manager: Manager, call: &Call, name: &str) -> Option<Vec<Part>> {
        let dir = paths::resolve(&self.environment.dir, call.dir.as_deref().unwrap_or_default())?;
        if !call.is_recursive {
            return self.scripts(manager, &Package::around(&dir, self.files)?, call, name);
        }
        let mut members = workspace::members(Folder { dir: workspace::root(&dir, self.files)?, files: self.files });
        if manager != Manager::Npm || call.if_present {
            members = workspace::in_dependency_order(members);
        }
        let mut parts = Vec::new();
        for member in workspace::select(members, &call.filters, &dir)? {
            parts.extend(self.scripts(manager, &member, call, name)?);
        }
        // `pnpm -r exec` and its like name no script.
        Some(parts).filter(|parts| !parts.is_empty())
    }

    /// The script `name` of one package, between its `pre` and `post` scripts.
    fn scripts(&self, manager: Manager, package: &Package, call: &Call, name: &str) -> Option<Vec<Part>> {
        if package.script(name).is_none() {
            return call.if_present.then(Vec::new);
        }
        let folder = Folder { dir: &package.dir, files: self.files };
        let is_berry = manager == Manager::Yarn && manager::is_berry(folder);
        let hooks = if manager.runs_hooks(folder) && !call.skips_hooks { &HOOKS[..] } else { &[""] };
        let mut parts = Vec::new();
        for hook in hooks {
            let event = format!("{hook}{name}");
            let Some(mut text) = package.script(&event).map(String::from) else { continue };
            if needs_manager(&text, is_berry) {
                return None;
            }
            if hook.is_empty() && !call.arguments.is_empty() {
                text = format!("{text} {}", syntax::join(&call.arguments));
            }
            let environment = super::enter(self.environment.clone(), &package.dir, is_berry)
                .with_variable("npm_package_name", package.name.as_deref().unwrap_or_default())
                .with_variable("npm_lifecycle_event", &event);
            parts.push(Part::Script { name: name.to_owned(), text, environment });
        }
        Some(parts)
    }
}

/// Whether `script` uses a variable that only the manager sets, or a `**` that only Yarn's own shell expands.
fn needs_manager(script: &str, is_berry: bool) -> bool {
    let others = script.replace("npm_package_name", "").replace("npm_lifecycle_event", "").replace("${", "$");
    let has_deep_glob = |word: &Word| word.raw.contains("**") && word.raw == word.text;
    ["$npm_", "$INIT_CWD", "$PROJECT_CWD", "$PNPM_"].iter().any(|variable| others.contains(variable))
        || (is_berry && syntax::simple_commands(script).iter().flatten().any(has_deep_glob))
}
