//! Detects the names and files that a change renames. A test that is only updated for those keeps its meaning.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::paths::{self, is_among};
use super::source::Source;
use super::tokens::{Kind, Language, after, text_at, text_before};
use crate::Sources;

const DEFINING_WORDS: &str =
    "function def fn func class struct enum union trait interface type const let var static mod module package";
/// Keywords and literals, which are never renames: swapping one for another changes the meaning.
const VALUES: &str =
    "true false True False null nil None undefined NaN Some Ok Err if for go defer return break continue";
/// How many tokens after a name must match for two definitions to count as the same.
const CONTEXT: usize = 3;

#[derive(Default)]
pub struct Renames<'a> {
    names: HashMap<&'a str, &'a str>,
    /// Old path to new path, each as a [`paths::module`].
    modules: HashMap<&'a str, &'a str>,
}

impl<'a> Renames<'a> {
    /// `base` and `change` are the changed files that hold code.
    pub fn of(sources: &Sources, base: &[&Source<'a>], change: &[&Source<'a>]) -> Self {
        let (old_words, new_words) = (words(base), words(change));
        let names = pairs(lone_definitions(base, &new_words), lone_definitions(change, &old_words));
        let mut renames = Self { names, modules: HashMap::new() };

        let deleted: Vec<_> = base.iter().copied().filter(|file| !sources.change.has(file.path)).collect();
        let added: Vec<_> = change.iter().copied().filter(|file| !sources.base.has(file.path)).collect();
        // A deleted and an added file are a move if they have the same file name, or define the same names.
        let by_name =
            |files: &[&Source<'a>]| files.iter().map(|file| (paths::file_name(file.path), file.path)).collect();
        let mut moves = pairs(by_name(&deleted), by_name(&added));
        moves.extend(pairs(renames.by_definitions(&deleted), renames.by_definitions(&added)));
        for (old, new) in BTreeMap::from_iter(moves) {
            let (old, new) = (paths::module(old), paths::module(new));
            renames.modules.insert(old, new);
            if paths::file_name(old) != paths::file_name(new) {
                renames.names.entry(paths::file_name(old)).or_insert(paths::file_name(new));
            }
        }
        renames
    }

    /// What `name` is called after the change.
    pub fn name<'n>(&'n self, name: &'n str) -> &'n str {
        self.names.get(name).copied().unwrap_or(name)
    }

    /// The path, after the change, of the module that the file `importer` imports as `relative`.
    pub fn import(&self, importer: &str, relative: &str) -> String {
        let path = paths::joined(paths::folder(importer), relative);
        let module = paths::module(&path);
        self.modules.get(module).copied().unwrap_or(module).to_owned()
    }

    fn by_definitions(&self, files: &[&Source<'a>]) -> Vec<(BTreeSet<String>, &'a str)> {
        let defined = |file: &Source| definitions(file).map(|at| self.name(file.tokens[at].text).to_owned()).collect();
        let keyed = files.iter().map(|file| (defined(file), file.path));
        keyed.filter(|(names, _): &(BTreeSet<_>, _)| !names.is_empty()).collect()
    }
}

fn words<'a>(files: &[&Source<'a>]) -> HashSet<&'a str> {
    files.iter().flat_map(|file| file.code_tokens()).map(|(_, token)| token.text).collect()
}

/// The names that `files` define and that never occur on the `other` side, each with the tokens around it.
fn lone_definitions<'a>(files: &[&Source<'a>], other: &HashSet<&str>) -> Vec<(Vec<&'a str>, &'a str)> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for file in files {
        for index in definitions(file) {
            let name = file.tokens[index].text;
            if !other.contains(name) && seen.insert(name) {
                let following = (1..=CONTEXT).map(|step| text_at(&file.tokens, index + step));
                let context = following.chain([text_before(&file.tokens, index)]);
                // Blank out neighbours that the other side lacks, since they may be renamed too.
                found.push((context.map(|text| if other.contains(text) { text } else { "" }).collect(), name));
            }
        }
    }
    found
}

/// The indices of the tokens that look like the name in a definition of a function, type, constant, field or variant.
fn definitions(file: &Source) -> impl Iterator<Item = usize> {
    let is_go = file.language == Language::Go;
    let text = |index: usize| text_at(&file.tokens, index);
    let mut enum_end = 0;
    let mut defines = move |index: usize| {
        let (before, starts_line) = (text_before(&file.tokens, index), file.tokens[index].indent.is_some());
        if before == "enum" && text(index + 1) == "{" {
            enum_end = after(&file.tokens, index + 1);
        }
        match text(index + 1) {
            _ if is_among(before, DEFINING_WORDS) || (index < enum_end && is_among(before, "{ , ]")) => true,
            "=" => !is_among(text(index + 2), "= >"),
            ":" => text(index + 2) != ":" && (starts_line || is_among(before, "{ , ( pub")),
            // A method. Go's comes after its receiver, and Rust's after `fn`.
            "(" if is_go => before == ")" && !starts_line,
            "(" => file.language != Language::Rust && is_among(text(after(&file.tokens, index + 1)), "{ throws"),
            // A Go struct field, followed by its type.
            next => is_go && starts_line && next.starts_with(char::is_alphabetic),
        }
    };
    let is_name = |text: &str| !text.starts_with(char::is_numeric) && !is_among(text, VALUES);
    let names = file.code_tokens().filter(move |(_, token)| token.kind == Kind::Word && is_name(token.text));
    names.map(|(index, _)| index).filter(move |index| defines(*index))
}

/// Pairs old and new values that have the same key, in order, where there are as many of each.
fn pairs<'a, K: Ord>(old: Vec<(K, &'a str)>, new: Vec<(K, &'a str)>) -> HashMap<&'a str, &'a str> {
    let mut groups: BTreeMap<K, [Vec<&str>; 2]> = BTreeMap::new();
    for (side, values) in [old, new].into_iter().enumerate() {
        for (key, value) in values {
            groups.entry(key).or_default()[side].push(value);
        }
    }
    let even = groups.into_values().filter(|[old, new]| old.len() == new.len());
    even.flat_map(|[old, new]| old.into_iter().zip(new)).collect()
}
