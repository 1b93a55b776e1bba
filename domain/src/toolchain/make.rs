//! Reads the plain part of Makefiles: rules with fixed names, and variables that are set once.

use super::is_listed;
use std::collections::BTreeMap;

use super::paths::{self, Folder};
use super::syntax;
use crate::Files;
use crate::shell::Word;

pub const FILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// These change how every recipe runs, or bring in rules that are not seen here.
const DIRECTIVES: &str = "export unexport override include -include sinclude define ifeq ifneq ifdef ifndef .ONESHELL \
                          .EXPORT_ALL_VARIABLES .IGNORE .RECIPEPREFIX .SHELLFLAGS SHELL PATH PYTHONPATH";
/// How deep prerequisites, or variables, may refer to each other.
const MAX_DEPTH: usize = 8;
const MAX_LINE_BYTES: usize = 10_000;

/// What make would run, each line in a shell of its own.
pub struct Recipe {
    pub dir: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub target: String,
    pub text: String,
}

/// The target that runs the tests.
pub fn test_target(folder: Folder) -> Option<&'static str> {
    let makefile = Makefile::of(folder);
    ["test", "check"].into_iter().find(|target| makefile.rules.contains_key(*target))
}

/// The Makefile that `make` reads with these arguments.
pub fn file(arguments: &[Word], dir: &str) -> Option<String> {
    let value = |option: &str| arguments.windows(2).find(|pair| pair[0].text == option).map(|pair| &pair[1].text[..]);
    paths::resolve(&paths::resolve(dir, value("-C").unwrap_or_default())?, value("-f").unwrap_or("Makefile"))
}

/// What `make` would run with these arguments. `None` if that involves anything but simple rules and variables.
pub fn recipe(arguments: &[Word], dir: &str, files: &Files) -> Option<Recipe> {
    let (mut recipe, mut targets) = (Recipe { dir: dir.to_owned(), lines: Vec::new() }, Vec::new());
    let mut arguments = arguments.iter().map(|word| word.text.as_str());
    while let Some(argument) = arguments.next() {
        match argument {
            "-C" => recipe.dir = paths::resolve(&recipe.dir, arguments.next()?)?,
            "-s" | "--silent" | "-k" | "--no-print-directory" => {}
            target => targets.push(target),
        }
    }
    let makefile = Some(Makefile::of(Folder { dir: &recipe.dir, files })).filter(|it| !it.has_directives)?;
    let mut done = Vec::new();
    for target in targets {
        makefile.add(target, 0, &mut done, &mut recipe.lines)?;
    }
    Some(recipe)
}

#[derive(Default)]
struct Makefile {
    rules: BTreeMap<String, Rule>,
    /// The value is `None` for a variable that is set twice, appended to, or set by a command.
    variables: BTreeMap<String, Option<String>>,
    has_directives: bool,
}

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    lines: Vec<String>,
}

impl Makefile {
    fn of(folder: Folder) -> Self {
        let text = FILES.iter().find(|name| folder.has(name)).map_or("", |name| folder.text(name));
        let (mut makefile, mut targets) = (Self::default(), Vec::new());
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").lines() {
            if let Some(command) = line.strip_prefix('\t') {
                for target in &targets {
                    makefile.rules.entry(String::clone(target)).or_default().lines.push(command.to_owned());
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let first = line.split([' ', ':', '=', '?', '+', '(']).next().unwrap_or_default();
            makefile.has_directives |= is_listed(DIRECTIVES, first);
            let assignment = line.split_once('=').filter(|(name, _)| !name.trim_end_matches(':').contains(':'));
            if let Some((name, value)) = assignment {
                let value = (!name.ends_with(['+', '!'])).then(|| value.trim().to_owned());
                makefile.variables.entry(first.to_owned()).and_modify(|old| *old = None).or_insert(value);
            } else if let Some((names, prerequisites)) = line.split_once(':') {
                targets = names.split_whitespace().take(MAX_DEPTH).map(String::from).collect();
                for target in &targets {
                    let rule = makefile.rules.entry(target.clone()).or_default();
                    rule.prerequisites.extend(prerequisites.split_whitespace().map(String::from));
                }
            }
        }
        makefile
    }

    /// Adds the lines of `target` and its prerequisites. `None` for a prerequisite without a rule: that is a file, and
    /// only make knows whether it is up to date.
    fn add<'a>(&'a self, target: &'a str, depth: usize, done: &mut Vec<&'a str>, lines: &mut Vec<Line>) -> Option<()> {
        if done.contains(&target) {
            return Some(());
        }
        done.push(target);
        let rule = self.rules.get(target).filter(|_| depth < MAX_DEPTH && !target.contains(['/', '.', '$', '%']))?;
        for prerequisite in &rule.prerequisites {
            self.add(prerequisite, depth + 1, done, lines)?;
        }
        for line in &rule.lines {
            let text = self.expand(line, 0, &mut 0)?.trim_start_matches(['@', ' ', '\t']).to_owned();
            // A `-` says that the line may fail.
            if text.starts_with(['-', '+']) || syntax::split(&text).is_none() {
                return None;
            }
            lines.push(Line { target: target.to_owned(), text });
        }
        Some(())
    }

    /// Expands variables. `work` counts the bytes read, to stop the exponential growth of variables that each use the
    /// next twice.
    fn expand(&self, mut text: &str, depth: usize, work: &mut usize) -> Option<String> {
        *work += text.len();
        if depth > MAX_DEPTH || *work > MAX_LINE_BYTES {
            return None;
        }
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            expanded += before;
            if let Some(rest) = after.strip_prefix('$') {
                expanded.push('$');
                text = rest;
                continue;
            }
            let (name, rest) = after.strip_prefix(['(', '{'])?.split_once([')', '}'])?;
            let value = if name == "MAKE" { "make" } else { self.variables.get(name)?.as_deref()? };
            expanded += &self.expand(value, depth + 1, work)?;
            text = rest;
        }
        Some(expanded + text)
    }
}
