//! Python projects. Each gets a `.venv` in its folder, whichever tool it is managed with.

mod install;
mod metadata;
mod needs;
mod runner;
mod tox;
mod version;

pub use install::NO_PYTHON;
pub use metadata::{Metadata, package_name};
pub use needs::list_purpose;
use runner::Runner;
use tox::Tox;

use super::flatten;
use super::paths::{self, Folder};
use super::stack::{Language, Stack};
use super::step::Environment;
use crate::{Files, Tools};

pub const PROGRAM_DIR: &str = ".venv/bin";
const PYTHON: &str = ".venv/bin/python";
/// For a set-up that CAF did not write, and that may have made no `.venv`.
const ANY_PYTHON: &str = r#"PATH="$PWD/.venv/bin:$PATH" python3"#;

pub fn detect(folder: Folder, tools: &Tools, has_own_setup: bool) -> Option<Stack> {
    let metadata = Metadata::read(folder);
    (metadata.is_project() || needs::has_lists(folder)).then(|| stack(&metadata, tools, has_own_setup))
}

/// A stack for a folder that has test files but no manifest.
pub fn without_manifest(root: Folder, tools: &Tools, has_own_setup: bool) -> Option<Stack> {
    let is_test =
        |path: &str| ["test_*.py", "test/test_*.py", "tests/test_*.py"].iter().any(|it| paths::matches(it, path));
    root.paths().any(is_test).then(|| stack(&Metadata::read(root), tools, has_own_setup))
}

/// An environment with the `.venv` of `dir` first on `PATH`, since tests often start the project's programs by name.
pub fn activated(dir: &str) -> Environment {
    Environment::default().with_path(&[paths::join(dir, PROGRAM_DIR)])
}

/// The command for `pytest`, `unittest` or `django` in `verify.testRunners`.
pub fn named_runner(name: &str, dir: &str, files: &Files) -> String {
    let metadata = Metadata::read(Folder { dir, files });
    let tox = Tox::read(&metadata, None);
    let runner = match name {
        "pytest" => Runner::Pytest,
        "unittest" => runner::unittest(metadata.folder, &tox).unwrap_or(Runner::Unittest(String::new())),
        _ => runner::django(metadata.folder, &tox).unwrap_or(Runner::Django("-m django test".into())),
    };
    runner.command(ANY_PYTHON, &tox)
}

fn stack(metadata: &Metadata, tools: &Tools, has_own_setup: bool) -> Stack {
    let folder = metadata.folder;
    let tox = Tox::read(metadata, install::interpreter(metadata, tools).map(|python| python.version));
    let runner = Runner::of(folder, &tox);
    let command = paths::in_dir(folder.dir, &runner.command(if has_own_setup { ANY_PYTHON } else { PYTHON }, &tox));
    // With no tests, add no check, since the runner would fail. Keep the runner for tests that a change adds.
    let has_tests = runner::test_files(folder).next().is_some();

    let pythons = if has_own_setup { &[PYTHON, "python3"][..] } else { &[PYTHON] };
    let calls = pythons.iter().map(|python| runner.command(python, &tox));
    let is_pytest = runner == Runner::Pytest;
    Stack {
        installs: install::commands(metadata, &tox, tools, is_pytest.then_some("pytest")),
        runners: flatten::steps(&command, &activated(folder.dir), folder.files),
        checks: has_tests.then_some(command).into_iter().collect(),
        tools: calls.chain(is_pytest.then(|| format!("{PROGRAM_DIR}/pytest"))).collect(),
        has_tests,
        ..Stack::new(Language::Python, folder.dir)
    }
}
