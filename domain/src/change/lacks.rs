//! Tells a test that fails because its subject does not exist yet from one that fails because of a bug.
//!
//! The first kind proves nothing: any test of a new function fails on the base, even one that asserts nothing.

use std::collections::{HashMap, HashSet};

use super::layouts::has_folder;
use super::paths::{self, is_among};
use super::source::Source;
use super::tokens::{self, Kind, Token, text_at, text_before};
use super::wordings::{self, Lack};
use crate::Files;

/// Methods of strings and collections. A new call to one does not add a name, and an error that one is missing means
/// that a value has the wrong type.
const BUILT_IN_METHODS: &str = "trim split join map filter forEach reduce slice push includes replace toString \
    toLowerCase toUpperCase toFixed startsWith endsWith then get strip lower upper items keys values append";

/// The names and files that one side has and the other lacks.
#[derive(Default)]
pub struct Additions<'a> {
    /// Names that occur more often than before in some file's code. Counting per file also finds a name that moved.
    names: HashSet<&'a str>,
    /// All the names in the tests.
    used: HashSet<&'a str>,
    /// Maps each alias that tests import a new name under to that name.
    aliases: HashMap<&'a str, &'a str>,
    /// Maps a member that tests read to the new name that owns it: `home` to `RATES` for `price.RATES.home`.
    owners: HashMap<&'a str, &'a str>,
    /// New files and folders.
    paths: Vec<&'a str>,
    /// The names in each new file whose path is not a test's. A command may still run such a file as a test.
    scripts: Vec<(&'a str, HashSet<&'a str>)>,
}

impl<'a> Additions<'a> {
    pub fn between((old_files, old): (&Files, &[Source<'a>]), (new_files, new): (&'a Files, &[Source<'a>])) -> Self {
        let mut additions = Self::default();
        let old: HashMap<_, _> = old.iter().map(|file| (file.path, file)).collect();
        for file in new.iter().filter(|file| file.is_changed && !file.is_test) {
            let before = old.get(file.path).map(|file| counts(file)).unwrap_or_default();
            let now = counts(file);
            additions
                .names
                .extend(now.iter().filter(|(name, count)| before.get(*name) < Some(*count)).map(|(name, _)| *name));
            if !old_files.has(file.path) {
                additions.scripts.push((paths::file_name(file.path), now.into_keys().collect()));
            }
        }
        new.iter().for_each(|file| additions.read_tests(file));

        let mut folders = HashSet::new();
        for path in new_files.paths.difference(&old_files.paths).filter_map(|path| new_files.paths.get(path)) {
            let new_folders = paths::folders(path).take_while(|folder| !has_folder(old_files, folder));
            additions.paths.push(path);
            additions.paths.extend(new_folders.filter(|folder| folders.insert(*folder)));
        }
        additions
    }

    fn read_tests(&mut self, file: &Source<'a>) {
        for (index, token) in file.test_tokens() {
            self.used.extend(names_in(token));
            if !self.names.contains(token.text) {
                continue;
            }
            // Skip a test's local variables, which are neither members nor capitalized.
            let is_imported = text_before(&file.tokens, index) == "." || token.text.starts_with(char::is_uppercase);
            let following = text_at(&file.tokens, index + 2);
            match text_at(&file.tokens, index + 1) {
                "as" | ":" => self.aliases.insert(following, token.text),
                "." if is_imported => self.owners.insert(following, token.text),
                _ => None,
            };
        }
    }

    /// The first of these additions that `failure` says is missing.
    pub fn lacked(&self, failure: &str, command: &str) -> Option<String> {
        let failure = wordings::without_colours(failure);
        let is_run = |script: &str| command.contains(script) || failure.contains(script);
        let scripts: Vec<_> = self.scripts.iter().filter(|(script, _)| is_run(script)).collect();
        let is_used = |name: &str| {
            // A default export is imported without its name.
            name == "default"
                || self.used.contains(name)
                || tokens::words(command).any(|word| word == name)
                || scripts.iter().any(|(_, names)| names.contains(name))
        };
        let added_name =
            |name: &str| self.names.get(name).filter(|name| is_used(name)).or_else(|| self.aliases.get(name)).copied();
        let found = wordings::lacks(&failure).find_map(|(lack, what)| match lack {
            Lack::Name => what.split(", ").find_map(|path| {
                let name = tokens::words(path).last()?;
                // The name may be a module: `from shop import free` and `use shop::free` give the same error for both.
                added_name(name).or_else(|| self.path(name, paths::module).filter(|_| is_used(name)))
            }),
            Lack::OwnerOf => self.owners.get(what).copied(),
            Lack::Module => self.path(what, paths::module),
            Lack::DottedModule => self.path(&what.replace('.', "/"), paths::module),
            Lack::File => self.path(what, |path| path),
        });
        found.or_else(|| self.unnamed_file(&failure)).map(str::to_owned)
    }

    /// Rust's error for a missing file does not name it, so this looks for a new data file that the tests mention.
    fn unnamed_file(&self, failure: &str) -> Option<&'a str> {
        if !failure.contains("kind: NotFound") && !failure.contains("(os error 2)") {
            return None;
        }
        let is_mentioned = |path: &str| tokens::words(paths::file_name(path)).all(|word| self.used.contains(word));
        let is_data = |path: &str| !paths::is_code(path) && !paths::is_test_path(path);
        self.paths.iter().copied().find(|path| is_data(path) && is_mentioned(path))
    }

    /// The new path that matches `wanted`, after `form` has normalized both.
    fn path(&self, wanted: &str, form: fn(&str) -> &str) -> Option<&'a str> {
        let wanted = form(wanted.rsplit("./").next()?.trim_end_matches('/'));
        let fits = |path: &&str| paths::ends_with(form(path), wanted) || paths::ends_with(wanted, form(path));
        // Fall back to the file name, which is all that matches through an import alias or a build's output folder.
        // Test files use neither, so they are excluded.
        let is_namesake =
            |path: &&str| paths::file_name(form(path)) == paths::file_name(wanted) && !paths::is_test_path(path);
        self.paths.iter().copied().find(fits).or_else(|| self.paths.iter().copied().find(is_namesake))
    }
}

/// The names in a token. A string counts only if it has no spaces, as in `patch("shop.price.free")`, which rules out
/// titles and messages.
fn names_in<'a>(token: &Token<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_prose = token.kind == Kind::Literal && token.text.contains(char::is_whitespace);
    tokens::words(if is_prose { "" } else { token.text })
}

/// How often each name occurs in the file's code. An export counts twice, so that a newly exported name counts as
/// added.
fn counts<'a>(file: &Source<'a>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for (index, token) in file.code_tokens() {
        let is_method_call = text_before(&file.tokens, index) == "." && text_at(&file.tokens, index + 1) == "(";
        if is_method_call && is_among(token.text, BUILT_IN_METHODS) {
            continue;
        }
        let exported = matches!(token.text, "export" | "pub").then(|| {
            let following = file.tokens[index + 1..].iter().take(8).filter(|token| token.kind == Kind::Word);
            let keywords = "crate super async function class const let var fn struct enum mod trait type static";
            following.map(|token| token.text).find(|word| !is_among(word, keywords))
        });
        for name in names_in(token).chain(exported.flatten()) {
            *counts.entry(name).or_default() += 1;
        }
    }
    counts
}
