//! Which of a project's groups, extras and requirements lists its tests need.

use super::metadata::{Groups, Metadata};
use super::tox::Tox;
use crate::toolchain::paths::{self, Folder};
use crate::toolchain::unique;

const TEST_NAMES: &[&str] = &["test", "tests", "testing"];
/// A fallback for when there is no test group, since these also bring linters and documentation builders.
const DEV_NAMES: &[&str] = &["dev", "develop", "development", "local"];
const BASE_NAMES: &[&str] = &["", "base", "common", "main"];

#[derive(Debug, Default)]
pub struct Needs {
    pub groups: Groups,
    pub extras: Groups,
    /// Requirements lists, from the project's folder.
    pub lists: Vec<String>,
    pub constraints: Vec<String>,
    pub requirements: Vec<String>,
}

impl Needs {
    /// For a tool with a lock file, which only knows its own `groups`.
    pub fn locked(metadata: &Metadata, tox: &Tox, groups: &Groups) -> Self {
        let tests = Self::named(metadata, tox, groups, TEST_NAMES);
        if tests.is_empty() { Self::named(metadata, tox, groups, DEV_NAMES) } else { tests }
    }

    pub fn unlocked(metadata: &Metadata, tox: &Tox) -> Self {
        let (folder, groups) = (metadata.folder, metadata.groups());
        let mut needs = Self::named(metadata, tox, &groups, TEST_NAMES);
        for line in &tox.deps {
            needs.add_line(line, folder);
        }
        // Prefer the files that tox names, since others may pin conflicting versions.
        if needs.lists.is_empty() {
            needs.lists = lists(folder, TEST_NAMES);
        }
        if needs.is_empty() {
            needs = Self { lists: lists(folder, DEV_NAMES), ..Self::named(metadata, tox, &groups, DEV_NAMES) };
        }
        needs.lists = unique(lists(folder, BASE_NAMES).into_iter().chain(needs.lists));
        needs.requirements.extend(metadata.pipfile_packages());
        needs
    }

    /// The groups and extras that are in `names`, plus those that tox asks for.
    fn named(metadata: &Metadata, tox: &Tox, groups: &Groups, names: &[&str]) -> Self {
        let [group_names, extra_names] = [&tox.groups, &tox.extras]
            .map(|it| it.iter().map(String::as_str).chain(names.iter().copied()).collect::<Vec<_>>());
        let (mut groups, mut extras) = (groups.clone(), metadata.extras(&extra_names));
        groups.retain(|name, _| group_names.contains(&name.as_str()));
        extras.retain(|name, _| extra_names.contains(&name.as_str()));
        Self { groups, extras, ..Self::default() }
    }

    /// Whether no test dependencies were found. Other extras that tox asks for don't count: they may be features.
    fn is_empty(&self) -> bool {
        let has_extra = self.extras.keys().any(|name| TEST_NAMES.contains(&name.as_str()));
        self.groups.is_empty() && !has_extra && self.lists.is_empty() && self.requirements.is_empty()
    }

    fn add_line(&mut self, line: &str, folder: Folder) {
        let value = |options: [&str; 2]| {
            Some(options.iter().find_map(|it| line.strip_prefix(it))?.trim_start_matches([' ', '=']))
        };
        let file = |options| paths::resolve("", value(options)?).filter(|file| folder.has(file));
        if let Some(list) = file(["--requirement", "-r"]) {
            self.lists.push(list);
        } else if let Some(list) = file(["--constraint", "-c"]) {
            self.constraints.push(list);
        } else if !line.contains('{') {
            self.requirements.push(value(["--editable", "-e"]).unwrap_or(line).to_owned());
        }
    }
}

/// What a requirements file is for: `dev` for `requirements-dev.txt` or `requirements/dev.txt`, and an empty string for
/// `requirements.txt`. `None` for other files.
pub fn list_purpose(path: &str) -> Option<&str> {
    let name = paths::name(path);
    let stem = name.strip_suffix(".txt").or(name.strip_suffix(".in"))?;
    let purpose = stem.strip_prefix("requirements").or(stem.strip_suffix("requirements"));
    let in_folder = (paths::name(paths::parent(path)) == "requirements").then_some(stem);
    Some(purpose.or(in_folder)?.trim_matches(['-', '_', '.']))
}

pub fn lists(folder: Folder, purposes: &[&str]) -> Vec<String> {
    let purpose = |path| match (paths::parent(path), list_purpose(path)?) {
        ("" | "requirements", purpose) => Some(purpose),
        ("test" | "tests", "") => Some("test"),
        _ => None,
    };
    let is_wanted = |path: &&str| path.ends_with(".txt");
    let lists = folder.paths().filter(is_wanted).filter(|path| purpose(path).is_some_and(|it| purposes.contains(&it)));
    lists.map(String::from).collect()
}

pub fn has_lists(folder: Folder) -> bool {
    !lists(folder, &[BASE_NAMES, TEST_NAMES, DEV_NAMES].concat()).is_empty()
}
