//! Puts the tests of one side with the code of the other.

use super::manifests::{self, Scope, Settings};
use super::{Change, inline_tests, paths};
use crate::{FileEdit, Files, Layout, Side};

const PACKAGE_MANIFESTS: [&str; 4] = ["package.json", "pyproject.toml", "Cargo.toml", "go.mod"];

impl Change<'_> {
    /// The base's code with the change's tests and test runner settings, but never the fix. Proofs run on this layout.
    ///
    /// `named` are the files that criteria name. One whose path is not a test's is included only if it is new.
    pub fn tests_on_base(&self, named: &[String]) -> Layout {
        let sides = self.sides(Side::Base);
        self.layout(Side::Base, |path| {
            let is_new_test = !sides.own.has(path) && !paths::is_rust(path) && named.iter().any(|name| name == path);
            if is_new_test {
                return Some(FileEdit::FromOtherSide);
            }
            self.tests_edit(path, sides).or_else(|| sides.settings_edit(path, Scope::Runners))
        })
    }

    /// The change with the base's tests, test and lint settings, and check `scripts`. This shows what it breaks.
    ///
    /// There are no edits if the change touches none of those.
    pub fn base_tests_on_change(&self, scripts: &[String]) -> Layout {
        let sides = self.sides(Side::Change);
        self.layout(Side::Change, |path| {
            if scripts.iter().any(|script| script == path) {
                return Some(FileEdit::FromOtherSide);
            }
            // Keep a new package's settings: it cannot build without them, and they don't affect the base's code.
            let settings =
                || sides.settings_edit(path, Scope::RunnersAndLinters).filter(|_| !self.is_in_new_package(path));
            self.tests_edit(path, sides).or_else(settings)
        })
    }

    /// The changed paths that are among `scripts`, or whose test or lint settings differ.
    pub fn changed_settings(&self, scripts: &[String]) -> Vec<String> {
        let sides = self.sides(Side::Change);
        let is_changed =
            |path: &&String| scripts.contains(path) || sides.settings_differ(path, Scope::RunnersAndLinters);
        self.sources.changed.iter().filter(is_changed).cloned().collect()
    }

    fn sides(&self, side: Side) -> Sides<'_> {
        let (base, change) = (&self.sources.base, &self.sources.change);
        match side {
            Side::Base => Sides { own: base, other: change },
            Side::Change => Sides { own: change, other: base },
        }
    }

    fn layout(&self, side: Side, edit: impl Fn(&str) -> Option<FileEdit>) -> Layout {
        Layout {
            side,
            edits: self.sources.changed.iter().filter_map(|path| Some((path.clone(), edit(path)?))).collect(),
        }
    }

    fn tests_edit(&self, path: &str, sides: Sides) -> Option<FileEdit> {
        if self.test_files.contains(path) {
            return Some(FileEdit::FromOtherSide);
        }
        let (own, other) = sides.texts(path).filter(|_| paths::is_rust(path) && sides.own.has(path))?;
        inline_tests::splice(own, other).map(FileEdit::Write)
    }

    fn is_in_new_package(&self, path: &str) -> bool {
        paths::folders(path).take_while(|folder| !has_folder(&self.sources.base, folder)).any(|folder| {
            PACKAGE_MANIFESTS.iter().any(|manifest| self.sources.change.has(&format!("{folder}/{manifest}")))
        })
    }
}

pub fn has_folder(files: &Files, folder: &str) -> bool {
    let start = format!("{folder}/");
    files.paths.range(start.clone()..).next().is_some_and(|path| path.starts_with(&start))
}

/// `own` supplies the code, and `other` the tests.
#[derive(Clone, Copy)]
struct Sides<'a> {
    own: &'a Files,
    other: &'a Files,
}

impl<'a> Sides<'a> {
    /// Both versions of a file, a missing one as empty. `None` if one exists but its text is not known.
    fn texts(self, path: &str) -> Option<(&'a str, &'a str)> {
        let text = |files: &'a Files| if files.has(path) { files.text(path) } else { Some("") };
        text(self.own).zip(text(self.other))
    }

    fn settings_differ(self, path: &str, scope: Scope) -> bool {
        let is_all_settings = match scope {
            Scope::Runners => paths::is_runner_settings(path),
            Scope::RunnersAndLinters => paths::is_test_settings(path),
        };
        is_all_settings
            || self.texts(path).is_some_and(|(own, other)| match Settings::in_file(path, scope) {
                Some(settings) => settings.differ(own, other),
                None => manifests::vitest_differs(path, own, other),
            })
    }

    /// Takes the other side's settings. If they cannot be spliced, the whole file is taken, which can lose a proof but
    /// never makes a false one.
    fn settings_edit(self, path: &str, scope: Scope) -> Option<FileEdit> {
        if !self.settings_differ(path, scope) {
            return None;
        }
        let Some(settings) = Settings::in_file(path, scope) else { return Some(FileEdit::FromOtherSide) };
        let (own, other) = self.texts(path)?;
        // Don't create a manifest for a package that this side lacks. Python's are exempt, since its tools read
        // settings from them even with no package.
        let is_wanted = self.own.has(path) || paths::is_among(paths::file_name(path), "pyproject.toml setup.cfg");
        is_wanted.then(|| settings.splice(own, other).map_or(FileEdit::FromOtherSide, FileEdit::Write))
    }
}
