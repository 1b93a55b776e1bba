//! What one tree's set-up and build can hand to later trees, so that they do not start from nothing.

use std::collections::BTreeSet;

use glob::{MatchOptions, Pattern};

use super::paths::{self, Folder};
use super::stack::{self, Language, Stack};
use super::{is_listed, is_manifest, node};
use crate::{Files, Project, Tools, UniqueId};

const PACKAGE_FOLDERS: &str = "node_modules .venv venv";
/// Besides manifests, these change what an install gives.
const VERSION_FILES: &str = ".nvmrc .node-version .python-version .tool-versions rust-toolchain rust-toolchain.toml";
const INPUT_ENDINGS: [&str; 5] = [".patch", ".diff", ".prisma", ".tgz", ".whl"];
/// The parts of cargo's `target` that cargo checks before it uses them. The programs beside them are left out, since a
/// command could start one without building it.
const CARGO_PARTS: [&str; 3] = ["CACHEDIR.TAG", "debug/.fingerprint", "debug/deps"];

/// Untracked files that the base's tree has made, and what they depend on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reusable {
    kind: Kind,
    /// Stands for the commands, the machine's tools and the project's settings.
    pub settings: UniqueId,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Kind {
    /// All that the set-up made, which depends on these globs.
    SetUp(Vec<String>),
    /// They also depend on these files, which the set-up runs.
    Packages(BTreeSet<String>),
    /// Without what the build scripts of these crates made, which cargo would never clear away.
    Build(BTreeSet<String>),
}

/// How a tree is set up when there is an earlier set-up to start from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reuse {
    /// `None` if every tree needs the whole set-up.
    pub installed: Option<Reusable>,
    /// The script that must still run once `installed` is in place.
    pub afterwards: Option<String>,
    pub build: Option<Reusable>,
}

impl Reuse {
    /// `setup` is the script that runs otherwise.
    pub fn of(project: &Project, files: &Files, tools: &Tools, setup: &str) -> Self {
        let stacks = stack::find(files, tools, project.setup.is_some());
        let settings = (env!("CARGO_PKG_VERSION"), setup, tools, &project.variables);
        let reusable = |kind| Reusable { settings: UniqueId::derive(&format!("{kind:?} {settings:?}")), kind };
        let has = |language| stacks.iter().any(|stack| stack.language == language);
        let build = has(Language::Rust).then(|| reusable(Kind::Build(own_crates(files))));
        // What a set-up leaves inside a submodule cannot be kept.
        if !project.setup_inputs.is_empty() && !files.has(".gitmodules") {
            return Self {
                installed: Some(reusable(Kind::SetUp(project.setup_inputs.clone()))),
                afterwards: None,
                build,
            };
        }
        match afterwards(project, files, &stacks).filter(|_| has(Language::Node) || has(Language::Python)) {
            Some(script) => Self {
                installed: Some(reusable(Kind::Packages(named_files(setup, files, &stacks)))),
                afterwards: Some(script).filter(|script| !script.is_empty()),
                build,
            },
            None => Self { installed: None, afterwards: None, build },
        }
    }
}

impl Reusable {
    /// Whether a change to this tracked file makes it out of date.
    pub fn depends_on(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let covers = |glob: &String| {
            let glob = Pattern::new(glob.trim_start_matches("./").trim_end_matches('/'));
            // A glob that cannot be read must not let a stale result through.
            glob.map_or(true, |glob| paths::ancestors(path).any(|it| glob.matches_with(it, options)))
        };
        is_manifest(path)
            || is_listed(VERSION_FILES, paths::name(path))
            || INPUT_ENDINGS.iter().any(|ending| path.ends_with(ending))
            || matches!(&self.kind, Kind::SetUp(globs) if globs.iter().any(covers))
            || matches!(&self.kind, Kind::Packages(scripts) if scripts.contains(path))
    }

    /// The paths to keep of an untracked file or folder. `names_in` lists a folder.
    pub fn parts_of(&self, untracked: &str, names_in: impl Fn(&str) -> Vec<String>) -> Vec<String> {
        match (&self.kind, paths::name(untracked)) {
            (Kind::SetUp(_), _) => vec![untracked.into()],
            (Kind::Packages(_), name) if is_listed(PACKAGE_FOLDERS, name) => vec![untracked.into()],
            (Kind::Build(own), "target") => {
                let outputs = paths::join(untracked, "debug/build");
                let mut names = names_in(&outputs);
                names.retain(|name| !own.contains(name.rsplit_once('-').map_or(&**name, |(name, _hash)| name)));
                let outputs = names.iter().map(|name| paths::join(&outputs, name));
                CARGO_PARTS.iter().map(|part| paths::join(untracked, part)).chain(outputs).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_whole_setup(&self) -> bool {
        matches!(self.kind, Kind::SetUp(_))
    }

    /// A build tool checks such a cache itself, by the files' times. So it must look older than every source file, and
    /// the base's serves any change.
    pub fn is_build_cache(&self) -> bool {
        matches!(self.kind, Kind::Build(_))
    }
}

/// What must run for each tree though its packages are in place. `None` if they cannot be reused.
fn afterwards(project: &Project, files: &Files, stacks: &[Stack]) -> Option<String> {
    let mut scripts = Vec::new();
    for stack in stacks {
        let installs = match stack.language {
            Language::Node if stack.installs.is_empty() => continue,
            Language::Node => node::after_reuse(Folder { dir: &stack.dir, files }, &stack.installs)?,
            Language::Python if has_local_packages(Folder { dir: &stack.dir, files }) => return None,
            // The project itself is installed again, since that may compile or generate a part of it.
            _ => stack.installs.iter().filter(|install| !install.ends_with("-m venv .venv")).cloned().collect(),
        };
        // With its packages in place, a hook's install may skip the project's own scripts.
        if project.setup.is_some() && stack.language == Language::Node && !installs.is_empty() {
            return None;
        }
        scripts.extend(Stack { installs, ..stack.clone() }.setup());
    }
    match &project.setup {
        // It would delete them first.
        Some(hook) if hook.split(['&', ';', '\n', '(']).any(|it| it.trim().starts_with("npm ci")) => None,
        Some(hook) => Some(hook.clone()),
        None => Some(scripts.join(" && ")),
    }
}

/// An installer may keep its copy of a folder of the repository though the folder has changed.
fn has_local_packages(folder: Folder) -> bool {
    let texts = ["pyproject.toml", "Pipfile"].map(|name| folder.text(name).replace(' ', ""));
    texts.iter().any(|text| ["{path=", ",path=", "file:"].iter().any(|sign| text.contains(sign)))
}

/// The tracked files that the set-up or a package's install scripts name.
fn named_files(setup: &str, files: &Files, stacks: &[Stack]) -> BTreeSet<String> {
    let of_packages = stacks.iter().flat_map(|stack| {
        let scripts = node::install_scripts(Folder { dir: &stack.dir, files });
        scripts.into_iter().map(|script| (stack.dir.as_str(), script))
    });
    let named = |(dir, script): (&str, String)| {
        let words = script.split(|c: char| c.is_whitespace() || "\"';&|()<>=".contains(c));
        words.filter_map(|word| paths::resolve(dir, word)).filter(|path| files.has(path)).collect::<Vec<_>>()
    };
    of_packages.chain([("", setup.into())]).flat_map(named).collect()
}

fn own_crates(files: &Files) -> BTreeSet<String> {
    let manifests = files.texts.keys().filter(|path| paths::name(path) == "Cargo.toml");
    let name = |path: &String| Some(Folder { dir: "", files }.toml(path)["package"]["name"].as_str()?.to_owned());
    manifests.filter_map(name).collect()
}
