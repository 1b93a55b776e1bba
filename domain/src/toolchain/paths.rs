//! Paths from the repository's root, and the files at them. The root itself is the empty path.

use super::is_listed;
use serde_json::Value;

use crate::Files;
use crate::shell::quote;

/// Folders of other people's code.
const VENDORED: [&str; 6] = ["node_modules", "vendor", "vendored", "third_party", "third-party", "site-packages"];
/// Folders of files that tests only read.
const FIXTURES: [&str; 4] = ["fixtures", "fixture", "__fixtures__", "testdata"];
/// Folders whose projects are not the repository's main product.
const SIDELINES: &str = "example examples sample samples demo demos playground template templates doc docs website \
                         fuzz bench benches benchmark benchmarks test tests __tests__ e2e";

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// `dir` itself first, and the root last.
pub fn ancestors(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// Joins `path` to `dir`, and normalizes the result. `None` if that is outside the repository.
pub fn resolve(dir: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The relative path from the folder `from` to `to`.
pub fn relative(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|path| path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    [&vec![".."; from.len() - shared], &to[shared..]].concat().join("/")
}

/// `path` as a shell word that no program takes for an option.
pub fn argument(path: &str) -> String {
    if path.starts_with('-') { quote(&format!("./{path}")) } else { quote(path) }
}

/// `command` as it is typed at the root, to run in `dir`.
pub fn in_dir(dir: &str, command: &str) -> String {
    if dir.is_empty() { command.to_owned() } else { format!("cd {} && {command}", argument(dir)) }
}

pub fn is_vendored(dir: &str) -> bool {
    dir.split('/').any(|part| VENDORED.contains(&part))
}

pub fn is_fixture(dir: &str) -> bool {
    dir.split('/').any(|part| FIXTURES.contains(&part))
}

/// Whether a project in `dir` is left out of the checks, as examples and vendored code are.
pub fn is_auxiliary(dir: &str) -> bool {
    is_vendored(dir)
        || is_fixture(dir)
        || dir.split('/').any(|part| part.starts_with('.') || is_listed(SIDELINES, part))
}

/// Matches a glob, where `*` does not cross a `/`.
pub fn matches(glob: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    glob::Pattern::new(glob).is_ok_and(|pattern| pattern.matches_with(path, options))
}

/// The files under one folder, by their paths from it.
#[derive(Debug, Clone, Copy)]
pub struct Folder<'a> {
    pub dir: &'a str,
    pub files: &'a Files,
}

impl<'a> Folder<'a> {
    pub fn has(&self, path: &str) -> bool {
        self.files.has(&join(self.dir, path))
    }

    /// Empty for a file that is absent or was not read.
    pub fn text(&self, path: &str) -> &'a str {
        self.files.text(&join(self.dir, path)).unwrap_or_default()
    }

    /// Null for a file that is absent or broken.
    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(self.text(path)).unwrap_or_default()
    }

    /// Parses TOML into a JSON value, because indexing that with a missing key gives null instead of a panic.
    pub fn toml(&self, path: &str) -> Value {
        toml::from_str(self.text(path)).unwrap_or_default()
    }

    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = join(self.dir, "");
        self.files.paths.range(prefix.clone()..).map_while(move |path| path.strip_prefix(&prefix))
    }
}

/// The strings of an array.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The entries of a table.
pub fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
