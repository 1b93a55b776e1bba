//! The commands that make a project's `.venv`.

use super::PYTHON;
use super::metadata::{Groups, Metadata};
use super::needs::Needs;
use super::tox::Tox;
use super::version;
use crate::shell::quote;
use crate::toolchain::{paths, unique};
use crate::{Python, Tools};

/// What the set-up prints when it has no interpreter to use.
pub const NO_PYTHON: &str = "No installed Python fits";

/// Among the interpreters that satisfy `requires-python`, the one that `.python-version` names, or else the first.
pub fn interpreter<'a>(metadata: &Metadata, tools: &'a Tools) -> Option<&'a Python> {
    let required = metadata.requires_python().unwrap_or_default();
    let mut pinned =
        version::numbers(metadata.folder.text(".python-version").split_whitespace().next().unwrap_or_default());
    // Another patch release will do.
    pinned.truncate(2);
    let fitting =
        tools.pythons.iter().filter(|python| python.version[0] > 2 && version::fits(python.version, required));
    fitting.min_by_key(|python| !python.version.starts_with(&pinned))
}

/// The set-up commands. `runner` is a package to install even if the project does not list it.
pub fn commands(metadata: &Metadata, tox: &Tox, tools: &Tools, runner: Option<&str>) -> Vec<String> {
    let python = match (interpreter(metadata, tools), metadata.requires_python()) {
        (Some(python), _) => quote(&python.program),
        (None, Some(required)) if !tools.pythons.is_empty() => {
            return vec![format!("echo {} >&2", quote(&format!("{NO_PYTHON} {required}"))), "false".into()];
        }
        (None, _) => "python3".into(),
    };
    let has = |tool: &str| tools.programs.contains(tool);
    let (venv, pip) = if has("uv") {
        (
            format!("uv venv --quiet --allow-existing --python {python} .venv"),
            "uv pip install --quiet --python .venv".into(),
        )
    } else {
        (format!("{python} -m venv .venv"), format!("{PYTHON} -m pip install --quiet --disable-pip-version-check"))
    };
    let add_runner = runner.map(|runner| format!("{pip} {runner}"));
    if has("uv") && metadata.folder.has("uv.lock") {
        [uv_sync(metadata, tox, &python)].into_iter().chain(add_runner).collect()
    } else if has("poetry") && metadata.folder.has("poetry.lock") {
        [venv, poetry_install(metadata, tox)].into_iter().chain(add_runner).collect()
    } else {
        [venv].into_iter().chain(pip_installs(metadata, tox, &pip, runner)).collect()
    }
}

fn uv_sync(metadata: &Metadata, tox: &Tox, python: &str) -> String {
    let needs = Needs::locked(metadata, tox, &metadata.standard_groups());
    let members = if metadata.tool("uv")["workspace"].is_object() { " --all-packages" } else { "" };
    let only = if needs.groups.is_empty() && needs.extras.is_empty() { "" } else { " --no-default-groups" };
    let (groups, extras) = (options("--group", &needs.groups), options("--extra", &needs.extras));
    format!("uv sync --quiet --frozen --python {python}{members}{only}{groups}{extras}")
}

/// Poetry installs into the environment that is active.
fn poetry_install(metadata: &Metadata, tox: &Tox) -> String {
    let needs = Needs::locked(metadata, tox, &metadata.poetry_groups());
    let root = if metadata.is_package() { "" } else { " --no-root" };
    let (groups, extras) = (options("--only", &needs.groups), options("--extras", &needs.extras));
    // Without dependencies there is no `main` group, and asking Poetry for it is an error.
    let main = if metadata.dependencies().is_empty() && extras.is_empty() { "" } else { " --only=main" };
    format!(r#"VIRTUAL_ENV="$PWD/.venv" poetry install --no-interaction{root}{main}{groups}{extras}"#)
}

/// Installs each requirements file separately: one may require hashes, which the project itself lacks, or pin versions
/// that conflict with another's.
fn pip_installs(metadata: &Metadata, tox: &Tox, pip: &str, runner: Option<&str>) -> Vec<String> {
    let Needs { groups, extras, lists, constraints, mut requirements } = Needs::unlocked(metadata, tox);
    requirements.extend(groups.into_values().flatten().chain(runner.map(String::from)));
    let mut arguments = Vec::new();
    if metadata.is_package() {
        let names = extras.into_keys().collect::<Vec<_>>().join(",");
        arguments.extend(["-e".into(), quote(&if names.is_empty() { ".".into() } else { format!(".[{names}]") })]);
        // Don't install the project twice: a regular copy would shadow the editable one.
        requirements.retain(|requirement| !["./.", "."].contains(&requirement.as_str()));
    } else {
        requirements.extend(metadata.dependencies().into_iter().chain(extras.into_values().flatten()));
    }
    arguments
        .extend(unique(requirements).iter().filter(|it| !it.starts_with('-') && !it.is_empty()).map(|it| quote(it)));

    let constraints: String = constraints.iter().map(|list| format!(" -c {}", paths::argument(list))).collect();
    let lists = lists.iter().map(|list| format!("-r {}", paths::argument(list)));
    let installs = lists.chain((!arguments.is_empty()).then(|| arguments.join(" ")));
    installs.map(|arguments| format!("{pip}{constraints} {arguments}")).collect()
}

fn options(option: &str, groups: &Groups) -> String {
    groups.keys().map(|name| format!(" {option}={}", quote(name))).collect()
}
