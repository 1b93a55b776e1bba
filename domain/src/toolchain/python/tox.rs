//! What tox would install and run in its test environment. tox itself is not used, since it hides the runner.

use serde_json::Value;

use super::metadata::Metadata;
use crate::toolchain::ini::Ini;
use crate::toolchain::paths::{entries, strings};

/// How deep one setting may refer to another.
const MAX_DEPTH: usize = 3;
/// The most names that a brace pattern, or lines that a setting, may expand to.
const MAX_ITEMS: usize = 500;

#[derive(Debug, Default)]
pub struct Tox {
    /// Requirements, and options such as `-r list.txt`.
    pub deps: Vec<String>,
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    pub commands: Vec<String>,
    /// As `NAME=value`.
    pub variables: Vec<String>,
}

impl Tox {
    /// Reads the settings of the first tox environment that is for `python`.
    pub fn read(metadata: &Metadata, python: Option<[u64; 3]>) -> Self {
        let folder = metadata.folder;
        let embedded = metadata.tool("tox")["legacy_tox_ini"].as_str().unwrap_or_default();
        let texts = [folder.text("tox.ini"), embedded, folder.text("setup.cfg")];
        match texts.into_iter().find(|text| text.contains("[testenv]")) {
            Some(text) => Self::from_ini(&Ini::read(text), python),
            None if folder.has("tox.toml") => Self::from_toml(&folder.toml("tox.toml")["env_run_base"]),
            None => Self::from_toml(&metadata.tool("tox")["env_run_base"]),
        }
    }

    fn from_ini(ini: &Ini, python: Option<[u64; 3]>) -> Self {
        let environment = environment(ini, python);
        let factors: Vec<_> = environment.split('-').collect();
        let lines = |key| lines(ini, "testenv", key, &factors, 0);
        let names = |key| lines(key).iter().flat_map(|line| line.split(',')).map(|it| it.trim().to_owned()).collect();
        Self {
            deps: lines("deps"),
            extras: names("extras"),
            groups: names("dependency_groups"),
            commands: lines("commands"),
            variables: [lines("setenv"), lines("set_env")].concat().iter().map(|it| it.replace(' ', "")).collect(),
        }
    }

    fn from_toml(settings: &Value) -> Self {
        let list = |key: &str| strings(&settings[key]).map(from_root).collect();
        let commands = settings["commands"].as_array().into_iter().flatten();
        let variable = |(name, value): (&str, &Value)| Some(format!("{name}={}", value.as_str()?));
        Self {
            deps: list("deps"),
            extras: list("extras"),
            groups: list("dependency_groups"),
            commands: commands.map(|words| strings(words).collect::<Vec<_>>().join(" ")).collect(),
            variables: entries(&settings["set_env"]).filter_map(variable).collect(),
        }
    }
}

/// A name such as `py312-django52`. Its parts, the factors, decide which lines of a setting apply.
fn environment(ini: &Ini, python: Option<[u64; 3]>) -> String {
    let listed = ini.all("envlist").chain(ini.all("env_list")).collect::<Vec<_>>().join(",");
    let names = expand(&listed);
    let own = python.map(|[major, minor, _]| format!("py{major}{minor}")).unwrap_or_default();
    let is_python =
        |factor: &str| factor.strip_prefix("py").is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || c == '.'));
    let exact = names.iter().find(|name| name.split('-').any(|factor| factor.replace('.', "") == own));
    exact.cloned().unwrap_or_else(|| {
        let latest = names.iter().rev().find_map(|name| name.split('-').find(|factor| is_python(factor)));
        let name = latest.and_then(|latest| names.iter().find(|name| name.split('-').any(|factor| factor == latest)));
        let others = name.into_iter().flat_map(|name| name.split('-')).filter(|factor| !is_python(factor));
        [own.as_str(), "py"].into_iter().chain(others).collect::<Vec<_>>().join("-")
    })
}

/// The lines of a setting that apply, with `{[section]key}` filled in.
fn lines(ini: &Ini, section: &str, key: &str, factors: &[&str], depth: usize) -> Vec<String> {
    let mut found = Vec::new();
    for line in ini.lines(section, key).iter().filter_map(|line| applying(line, factors)) {
        match line.strip_prefix("{[").and_then(|rest| rest.strip_suffix('}')?.split_once(']')) {
            _ if found.len() > MAX_ITEMS => break,
            Some((other, key)) if depth < MAX_DEPTH && other != section => {
                found.extend(lines(ini, other, key, factors, depth + 1));
            }
            Some(_) => {}
            None => found.push(from_root(line)),
        }
    }
    found
}

/// `line` without its condition, such as `py311-!latest,lint:`, if that holds.
fn applying<'a>(line: &'a str, factors: &[&str]) -> Option<&'a str> {
    let is_condition = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "{},!-_. ".contains(c));
    let conditional = line.split_once(':').filter(|(condition, rest)| {
        is_condition(condition)
            && !rest.starts_with("//")
            && condition.matches('{').count() == condition.matches('}').count()
    });
    let Some((condition, rest)) = conditional else { return Some(line) };
    let holds = |factor: &str| factor.strip_prefix('!').map_or(factors.contains(&factor), |it| !factors.contains(&it));
    expand(condition).iter().any(|choice| choice.split('-').all(holds)).then(|| rest.trim())
}

/// Expands braces: `py{311,312}-x, docs` gives three names.
fn expand(list: &str) -> Vec<String> {
    let (mut done, mut current, mut rest) = (Vec::new(), vec![String::new()], list);
    while let Some(index) = rest.find(['{', ',']).filter(|_| done.len() < MAX_ITEMS) {
        current.iter_mut().for_each(|name| name.push_str(rest[..index].trim()));
        let after = &rest[index + 1..];
        if rest[index..].starts_with(',') {
            done.append(&mut current);
            (current, rest) = (vec![String::new()], after);
        } else {
            let (choices, after) = after.split_once('}').unwrap_or((after, ""));
            let names =
                current.iter().flat_map(|name| choices.split(',').map(move |it| format!("{name}{}", it.trim())));
            (current, rest) = (names.take(MAX_ITEMS).collect(), after);
        }
    }
    done.extend(current.into_iter().map(|name| name + rest.trim()));
    done.retain(|name| !name.is_empty());
    done
}

fn from_root(text: &str) -> String {
    ["{toxinidir}", "{tox_root}"].iter().fold(text.replace("{/}", "/"), |text, root| text.replace(root, "."))
}
