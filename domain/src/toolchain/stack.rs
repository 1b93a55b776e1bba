//! Finds the projects of a repository: for each language the one at the root, or else those in subfolders.

use std::collections::BTreeSet;

use super::paths::{self, Folder};
use super::step::{CheckStep, Environment};
use super::{Check, flatten, make, native, node, python};
use crate::{Files, Tools};

/// How many folders deep a project is looked for.
const MAX_DEPTH: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Node,
    Python,
    Rust,
    Go,
    Make,
}

/// One language's project in one folder.
#[derive(Debug, Clone)]
pub struct Stack {
    pub language: Language,
    pub dir: String,
    /// Commands that run in `dir`.
    pub installs: Vec<String>,
    /// Commands that run from the root.
    pub checks: Vec<String>,
    /// Runners for tests that none of `checks` runs.
    pub runners: Vec<CheckStep>,
    /// Commands that the validator may run with any arguments.
    pub tools: Vec<String>,
    pub has_tests: bool,
}

impl Stack {
    pub fn new(language: Language, dir: &str) -> Self {
        let (installs, checks, runners, tools) = Default::default();
        Self { language, dir: dir.to_owned(), installs, checks, runners, tools, has_tests: true }
    }

    pub fn setup(&self) -> Option<String> {
        let script = paths::in_dir(&self.dir, &self.installs.join(" && "));
        (!self.installs.is_empty()).then(|| if self.dir.is_empty() { script } else { format!("({script})") })
    }

    /// The checks, split into steps. A Makefile calls programs by bare name, so it gets the `configured` environment.
    pub fn checks(&self, files: &Files, configured: &Environment) -> Vec<Check> {
        let environment = match self.language {
            Language::Make => configured.clone(),
            Language::Python => python::activated(&self.dir),
            _ => Environment::default(),
        };
        let check = |command: &String| Check {
            command: command.clone(),
            is_configured: false,
            steps: flatten::steps(command, &environment, files),
        };
        self.checks.iter().map(check).collect()
    }

    /// Where the set-up puts programs.
    pub fn program_dir(&self) -> Option<String> {
        match self.language {
            Language::Node if !self.installs.is_empty() => Some(paths::join(&self.dir, node::PROGRAM_DIR)),
            Language::Python => Some(paths::join(&self.dir, python::PROGRAM_DIR)),
            _ => None,
        }
    }

    pub fn allowed_commands(&self) -> Vec<String> {
        let way_in = (!self.dir.is_empty()).then(|| format!("cd {}", paths::argument(&self.dir)));
        self.tools.iter().flat_map(|tool| [tool.clone(), format!("{tool} *")]).chain(way_in).collect()
    }
}

pub fn find(files: &Files, tools: &Tools, has_own_setup: bool) -> Vec<Stack> {
    let root = Folder { dir: "", files };
    let dirs = subfolders(files);
    let search = |detect: &dyn Fn(Folder) -> Vec<Stack>| search(root, &dirs, detect);

    let mut others = search(&|folder| python::detect(folder, tools, has_own_setup).into_iter().collect());
    others.extend(search(&|folder| native::cargo(folder).into_iter().collect()));
    others.extend(search(&native::go));
    let is_beside_others = others.iter().any(|stack| stack.has_tests);
    let mut stacks = search(&|folder| node::detect(folder, tools, is_beside_others).into_iter().collect());
    stacks.extend(others);

    // Drop a Python project without tests beside one in another language: it is usually for docs or scripts.
    let has_others = stacks.iter().any(|stack| stack.language != Language::Python && !stack.checks.is_empty());
    stacks.retain(|stack| stack.language != Language::Python || stack.has_tests || !has_others);
    if let Some(make) = make_test(root).filter(|_| !stacks.iter().any(|stack| stack.has_tests)) {
        stacks.retain(|stack| stack.dir.is_empty() || !stack.checks.is_empty());
        stacks.push(make);
    }
    if stacks.is_empty() {
        stacks.extend(python::without_manifest(root, tools, has_own_setup));
    }
    stacks.sort_by_key(|stack| !stack.dir.is_empty());
    stacks
}

fn search(root: Folder, dirs: &BTreeSet<&str>, detect: &dyn Fn(Folder) -> Vec<Stack>) -> Vec<Stack> {
    // A manifest with nothing to check, such as one for git hooks, does not hide the projects below it.
    let mut stacks = detect(root);
    for dir in dirs {
        let covers = |stack: &Stack| !stack.checks.is_empty() && paths::ancestors(dir).any(|it| it == stack.dir);
        if !stacks.iter().any(covers) {
            stacks.extend(detect(Folder { dir, ..root }));
        }
    }
    stacks
}

/// The subfolders that hold a manifest, parents before children.
fn subfolders(files: &Files) -> BTreeSet<&str> {
    let is_near = |dir: &str| !dir.is_empty() && dir.split('/').count() <= MAX_DEPTH;
    let manifests = files.paths.iter().filter(|path| is_near(paths::parent(path)) && super::is_input(path));
    manifests.map(|path| paths::parent(path)).filter(|dir| !paths::is_auxiliary(dir)).collect()
}

fn make_test(root: Folder) -> Option<Stack> {
    let command = format!("make {}", make::test_target(root)?);
    Some(Stack { checks: vec![command.clone()], tools: vec![command], ..Stack::new(Language::Make, "") })
}
