//! Projects of npm, pnpm, Yarn and Bun.

mod call;
mod manager;
mod package;
mod scripts;
mod workspace;

use manager::Manager;
pub use package::Package;
pub use scripts::{Part, is_script_runner, mentioned_scripts, parts};

use super::paths::{self, Folder};
use super::stack::{Language, Stack};
use super::step::{CheckStep, Environment};
use super::{flatten, lint, syntax};
use crate::{Files, Tools};

pub const PROGRAM_DIR: &str = "node_modules/.bin";

/// The usual names of each check's script, the best first.
const BUILD: &[&str] = &["build"];
const LINT: &[&str] = &["lint:check", "check:lint", "lint:ci", "lint"];
const TYPES: &[&str] = &["typecheck", "type-check", "check-types", "check:types", "check:type", "types:check"];
const TEST: &[&str] = &["test", "test:ci", "test:run", "test:unit"];

/// The scripts that an install runs, in order.
const INSTALL_SCRIPTS: [&str; 5] = ["preinstall", "install", "postinstall", "prepublish", "prepare"];

/// Signs that a folder of the repository is copied into `node_modules`.
const COPIES: [&str; 6] =
    ["\"file:", "'file:", " file:", "\"injected\"", "injectWorkspacePackages", "inject-workspace-packages"];

/// Packages that are test runners, each with the command that starts it.
const RUNNERS: [(&str, &str); 5] =
    [("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava"), ("tape", "tape")];
/// Parts of the names of packages for docs, formatting, git hooks and releases.
const TOOLING: &str = "prettier markdownlint remark textlint cspell dprint biome oxfmt husky lint-staged lefthook \
                       commitlint changesets semantic-release vitepress vuepress docusaurus docsify antora doctoc";

/// `is_beside_others` says that the repository has tests in another language.
pub fn detect(folder: Folder, tools: &Tools, is_beside_others: bool) -> Option<Stack> {
    let (files, root) = (folder.files, Package::read(folder)?);
    if workspace::root(folder.dir, files).is_some_and(|dir| dir != folder.dir) {
        return None;
    }
    let manager = Manager::of(folder, tools);
    let all_members = workspace::in_dependency_order(workspace::members(folder));
    let members: Vec<_> = all_members.iter().filter(|member| !paths::is_auxiliary(&member.dir)).collect();

    let checks_of = |names: &[&str], asks_members: bool| -> Vec<String> {
        let of_members = || members.iter().filter_map(|it| check(it, names, manager, files)).collect();
        check(&root, names, manager, files)
            .map_or_else(|| if asks_members { of_members() } else { vec![] }, |it| vec![it])
    };
    let asks_members = checks_of(TEST, false).is_empty();
    let [build, lint, types, tests] = [BUILD, LINT, TYPES, TEST].map(|names| checks_of(names, asks_members));
    let has_tests = !tests.is_empty();
    let checks = [build, lint, types, tests].concat();

    let is_tooling = root.dependencies.iter().all(|name| TOOLING.split(' ').any(|part| name.contains(part)));
    let is_dispensable = checks.is_empty() || (is_tooling && members.is_empty()) || !manager.is_among(tools);
    if is_beside_others && !has_tests && is_dispensable {
        return None;
    }
    let packages = || [&root].into_iter().chain(members.iter().copied());
    let has_dependencies = !root.dependencies.is_empty() || !all_members.is_empty();
    Some(Stack {
        installs: manager.install(folder, has_dependencies).into_iter().collect(),
        checks,
        runners: packages()
            .flat_map(|it| spare_runners(it, manager, !has_tests && it.dir == root.dir, files))
            .collect(),
        tools: manager.tools(&packages().flat_map(programs).collect::<Vec<_>>(), !all_members.is_empty()),
        has_tests,
        ..Stack::new(Language::Node, folder.dir)
    })
}

/// The project's own install scripts, which must run for each tree that is given installed packages. `None` if the
/// packages cannot be given, because they hold a copy of the project's code or only a real install runs its scripts.
pub fn after_reuse(folder: Folder, installs: &[String]) -> Option<Vec<String>> {
    let (root, members) = (Package::read(folder)?, workspace::members(folder));
    let own_scripts = |package: &Package| {
        INSTALL_SCRIPTS.into_iter().filter(|name| package.script(name).is_some()).collect::<Vec<_>>()
    };
    let is_built_in_place = |package: &Package| {
        let folder = Folder { dir: &package.dir, ..folder };
        let json = folder.json("package.json");
        let kinds = ["dependencies", "devDependencies", "optionalDependencies"];
        let mut sources = kinds.iter().flat_map(|kind| paths::entries(&json[kind])).filter_map(|(_, it)| it.as_str());
        let settings = ["package.json", "pnpm-workspace.yaml", ".npmrc"].map(|name| folder.text(name));
        folder.has("binding.gyp")
            || sources.any(|source| source.starts_with('.'))
            || settings.iter().any(|text| COPIES.iter().any(|sign| text.contains(sign)))
    };
    let is_plain = !manager::is_berry(folder)
        && !install_scripts(folder).iter().any(|script| script.contains("node_modules"))
        && !members.iter().chain([&root]).any(is_built_in_place)
        && members.iter().all(|member| own_scripts(member).is_empty());
    let program = installs.first()?.split(' ').next()?;
    // Managers differ on `install` and `prepublish`, and none runs scripts that are switched off.
    let scripts = own_scripts(&root);
    let is_switched_off = [".npmrc", ".yarnrc", "pnpm-workspace.yaml"]
        .iter()
        .any(|name| ["ignore-scripts", "ignoreScripts"].iter().any(|key| folder.text(name).contains(key)));
    let is_plain = is_plain
        && (scripts.is_empty()
            || !(is_switched_off || scripts.contains(&"install") || scripts.contains(&"prepublish")));
    is_plain.then(|| scripts.iter().map(|name| format!("{program} run {name}")).collect())
}

/// The commands that an install of this package runs.
pub fn install_scripts(folder: Folder) -> Vec<String> {
    let of = |package: Package| INSTALL_SCRIPTS.iter().filter_map(|name| Some(package.script(name)?.into())).collect();
    Package::read(folder).map(of).unwrap_or_default()
}

/// The environment in which the programs of the package in `dir` are found.
pub fn environment(dir: &str, files: &Files) -> Environment {
    enter(Environment::default(), dir, manager::is_berry(Folder { dir, files }))
}

fn enter(outer: Environment, dir: &str, needs_yarn: bool) -> Environment {
    let program_dirs: Vec<_> = paths::ancestors(dir).map(|dir| paths::join(dir, PROGRAM_DIR)).collect();
    let mut environment = outer.in_dir(dir).with_path(&program_dirs);
    environment.needs_yarn |= needs_yarn;
    environment
}

/// The command for the first script of `names` that `package` has and that does not run in watch mode.
fn check(package: &Package, names: &[&str], manager: Manager, files: &Files) -> Option<String> {
    let watches = |step: &CheckStep| syntax::simple_commands(&step.command).iter().any(|it| lint::is_watching(it));
    let mut commands = names.iter().filter_map(|name| script_command(package, name, manager));
    commands.find(|command| !flatten::steps(command, &Environment::default(), files).iter().any(watches))
}

fn script_command(package: &Package, name: &str, manager: Manager) -> Option<String> {
    let is_real = |text: &&str| !text.trim().is_empty() && !text.to_lowercase().contains("no test specified");
    package.script(name).filter(is_real)?;
    Some(paths::in_dir(&package.dir, &format!("{} run {name}", manager.program())))
}

/// The runner of the test script, even in watch mode; or else one that is installed; or else the runtime's own.
fn spare_runners(package: &Package, manager: Manager, takes_built_in: bool, files: &Files) -> Vec<CheckStep> {
    let tests = |command: &str, environment: Environment| {
        let mut steps = flatten::steps(command, &environment, files);
        steps.retain(CheckStep::is_tests);
        Some(steps).filter(|steps| !steps.is_empty())
    };
    let script = TEST.iter().find_map(|name| script_command(package, name, manager));
    let installed = RUNNERS.iter().find(|(name, _)| package.dependencies.contains(*name)).map(|(_, command)| *command);
    let built_in = takes_built_in.then_some(if manager == Manager::Bun { "bun test" } else { "node --test" });
    let spare = || tests(installed.or(built_in)?, environment(&package.dir, files));
    script.and_then(|command| tests(&command, Environment::default())).or_else(spare).unwrap_or_default()
}

/// The installed programs that the validator may need.
fn programs(package: &Package) -> impl Iterator<Item = &'static str> {
    let runners = RUNNERS.into_iter().map(|(name, _)| (name, name));
    let known = runners.chain([("tsx", "tsx --test"), ("typescript", "tsc"), ("eslint", "eslint")]);
    known.filter(|(name, _)| package.dependencies.contains(*name)).map(|(_, program)| program)
}
