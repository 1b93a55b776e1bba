//! Which runner a Python project's tests are written for.

use std::sync::LazyLock;

use regex::Regex;

use super::needs;
use super::tox::Tox;
use crate::shell::quote;
use crate::toolchain::paths::{self, Folder};
use crate::toolchain::syntax;

const DJANGO_SETTINGS: &str = "DJANGO_SETTINGS_MODULE";

#[derive(Debug, PartialEq, Eq)]
pub enum Runner {
    Pytest,
    /// With the arguments that follow `-m unittest`.
    Unittest(String),
    /// With the arguments that follow `python`.
    Django(String),
}

impl Runner {
    /// pytest also runs the tests of unittest, so it is the default.
    pub fn of(folder: Folder, tox: &Tox) -> Self {
        let is_for_pytest = |path| paths::name(path).starts_with("test_") || path.ends_with("_test.py");
        let is_for_unittest = |path| paths::name(path).starts_with("test");
        // pytest does not look into `tests.py`.
        let by_names = !test_files(folder).any(is_for_pytest) && test_files(folder).any(is_for_unittest);
        let other = || {
            django(folder, tox).or_else(|| unittest(folder, tox)).or(by_names.then(|| Self::Unittest(String::new())))
        };
        // Without its plugin, pytest cannot run Django's tests, even where it is installed.
        let sign = if folder.has("manage.py") { "pytest-django" } else { "pytest" };
        if shows_pytest(folder, tox, sign) { Self::Pytest } else { other().unwrap_or(Self::Pytest) }
    }

    pub fn command(&self, python: &str, tox: &Tox) -> String {
        match (self, tox_settings(tox)) {
            (Self::Pytest, Some(module)) => format!("{DJANGO_SETTINGS}={} {python} -m pytest", quote(module)),
            (Self::Pytest, None) => format!("{python} -m pytest"),
            (Self::Unittest(arguments), _) => format!("{python} -m unittest {arguments}").trim_end().to_owned(),
            (Self::Django(arguments), _) => format!("{python} {arguments}"),
        }
    }
}

pub fn test_files(folder: Folder<'_>) -> impl Iterator<Item = &str> {
    let is_test = |path: &&str| path.split(['/', '_']).any(|part| part.starts_with("test"));
    folder.paths().filter(|path| path.ends_with(".py") && !paths::is_vendored(path)).filter(is_test)
}

/// Whether the project uses pytest, going by its settings or by `package` being among its dependencies.
fn shows_pytest(folder: Folder, tox: &Tox, package: &str) -> bool {
    let manifests = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile"];
    let lists = folder.paths().filter(|path| needs::list_purpose(path).is_some());
    let texts: Vec<_> = manifests.into_iter().chain(lists).map(|path| folder.text(path)).collect();
    let signs = ["[tool.pytest", "[tool:pytest]", "[pytest]", package];
    folder.paths().any(|path| path == "pytest.ini" || (paths::name(path) == "conftest.py" && !paths::is_vendored(path)))
        || tox.commands.iter().any(|command| command.contains("pytest"))
        || (tox.commands.is_empty() && texts.iter().any(|text| signs.iter().any(|sign| text.contains(sign))))
}

pub fn django(folder: Folder, tox: &Tox) -> Option<Runner> {
    static IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"DJANGO_SETTINGS_MODULE["']\]?\s*[,=]\s*["']([\w.]+)["']"#).expect("the pattern is valid")
    });
    let script = folder.text("runtests.py");
    let in_script = || Some(IN_SCRIPT.captures(script)?.get(1)?.as_str());
    let option = |module| format!(" --settings={}", quote(module));
    let arguments = if folder.has("manage.py") {
        format!("manage.py test{}", tox_settings(tox).map(option).unwrap_or_default())
    } else if let Some(module) = tox_settings(tox).or_else(in_script) {
        // Bypass the project's own script, which may not pass on the options that CAF needs for a report.
        format!("-m django test{}", option(module))
    } else {
        script.contains("django").then(|| "runtests.py".into())?
    };
    Some(Runner::Django(arguments))
}

/// The unittest call in tox's commands or the Makefile.
pub fn unittest(folder: Folder, tox: &Tox) -> Option<Runner> {
    let mut commands = tox.commands.iter().map(String::as_str).chain(folder.text("Makefile").lines());
    let arguments = commands.find_map(|command| Some(command.split_once("-m unittest")?.1))?;
    // Replace `{posargs:discover}` with its default.
    let arguments = match arguments.split_once("{posargs:") {
        Some((before, after)) => before.to_owned() + &after.replacen('}', "", 1),
        None => arguments.to_owned(),
    };
    let words = syntax::simple_commands(&arguments).into_iter().next().unwrap_or_default();
    let words = words.iter().filter(|word| !word.raw.contains(['{', '$', '['])).map(|word| quote(&word.text));
    Some(Runner::Unittest(words.collect::<Vec<_>>().join(" ")))
}

/// Django's settings module, as a variable or as an option of the command.
fn tox_settings(tox: &Tox) -> Option<&str> {
    let variable = tox.variables.iter().find_map(|variable| variable.strip_prefix(DJANGO_SETTINGS));
    let option = || tox.commands.iter().find_map(|command| Some(command.split_once("--settings")?.1));
    variable.or_else(option)?.split([' ', '=']).find(|word| !word.is_empty()).filter(|module| !module.contains('{'))
}
