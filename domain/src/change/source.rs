//! One side's files as tokens, divided into tests and the code that they test.

use std::collections::BTreeSet;
use std::ops::Range;

use super::rust_items::Items;
use super::tokens::{self, Language, Token};
use super::{inline_tests, manifests, paths};
use crate::{Files, Sources};

pub struct Source<'a> {
    pub path: &'a str,
    pub language: Language,
    pub tokens: Vec<Token<'a>>,
    pub is_changed: bool,
    /// Whether the whole file is test code.
    pub is_test: bool,
    /// Where its tests are in the text, if it is Rust.
    inline_tests: Vec<Range<usize>>,
    /// The Rust modules that it declares only for tests.
    test_modules: BTreeSet<String>,
}

impl<'a> Source<'a> {
    /// Reads every file whose text is known, except prose and lock files, which define no names.
    pub fn all(files: &'a Files, changed: &BTreeSet<String>) -> Vec<Self> {
        let defines_names = |path: &&String| {
            !paths::is_among(paths::ending(path), "md rst txt lock sum") && !paths::file_name(path).contains("-lock.")
        };
        let read = |path: &'a String| Some(Self::read(path, files.text(path)?, changed.contains(path)));
        files.texts.keys().filter(defines_names).filter_map(read).collect()
    }

    fn read(path: &'a str, text: &'a str, is_changed: bool) -> Self {
        let language = Language::of(path);
        let tokens = tokens::read(text, language);
        let (mut inline_tests, mut test_modules) = (Vec::new(), BTreeSet::new());
        if language == Language::Rust {
            let items = Items::of(text, &tokens);
            inline_tests = items.test_spans();
            inline_tests::add_test_modules(path, &items, &mut test_modules);
        } else if paths::file_name(path) == "Cargo.toml" {
            let files =
                manifests::cargo_test_files(text).into_iter().map(|file| paths::joined(paths::folder(path), &file));
            test_modules.extend(files.map(|file| paths::module(&file).to_owned()));
        }
        Self { path, language, tokens, is_changed, is_test: paths::is_test_path(path), inline_tests, test_modules }
    }

    /// The tokens that belong to tests, with their indices.
    pub fn test_tokens(&self) -> impl Iterator<Item = (usize, &Token<'a>)> {
        self.tokens.iter().enumerate().filter(|(_, token)| self.is_in_test(token))
    }

    /// The tokens that do not belong to tests, with their indices.
    pub fn code_tokens(&self) -> impl Iterator<Item = (usize, &Token<'a>)> {
        self.tokens.iter().enumerate().filter(|(_, token)| !self.is_in_test(token))
    }

    fn is_in_test(&self, token: &Token) -> bool {
        let next = self.inline_tests.partition_point(|span| span.end <= token.at);
        self.is_test || self.inline_tests.get(next).is_some_and(|span| span.contains(&token.at))
    }
}

/// The changed files that are wholly tests: by their path, or as a Rust module that only tests use.
pub fn test_files<'a>(sources: &'a Sources, base: &[Source], change: &[Source]) -> BTreeSet<&'a str> {
    let modules = |side: &[Source]| side.iter().flat_map(|file| file.test_modules.clone()).collect::<BTreeSet<_>>();
    let sides = [(&sources.base, modules(base)), (&sources.change, modules(change))];
    // Both sides must agree, or a change could disguise production code by declaring it a test module.
    let is_test_module = |path: &str| {
        sides.iter().filter(|(files, _)| files.has(path)).all(|(_, modules)| {
            modules.contains(paths::module(path)) || paths::folders(path).any(|folder| modules.contains(folder))
        })
    };
    sources
        .changed
        .iter()
        .map(String::as_str)
        .filter(|path| paths::is_test_path(path) || is_test_module(path))
        .collect()
}
