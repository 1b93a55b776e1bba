//! Tells a test that only moved or was renamed from one that was weakened or deleted, by comparing bodies.

use std::collections::{HashMap, HashSet};

use super::blocks::{self, Block};
use super::names;
use super::paths::{self, is_among};
use super::renames::Renames;
use super::source::Source;
use super::tokens::{self, Language, text_at, text_before};
use crate::runners::TestId;
use crate::{Files, Sources};

/// Calls whose string arguments name a module or a member, so renames apply to those strings too.
const NAMING_CALLS: &str =
    "require import mock doMock requireActual importActual spyOn method stub patch object setattr getattr";

pub struct Bodies<'a> {
    base: &'a Files,
    /// The blocks in the base's versions of the changed files, by the [`key`] of their title.
    by_title: HashMap<String, Vec<BaseBlock<'a>>>,
}

struct BaseBlock<'a> {
    path: &'a str,
    suites: Vec<String>,
    is_kept: bool,
}

impl<'a> Bodies<'a> {
    pub fn of(sources: &'a Sources, base: &[Source<'a>], change: &[Source<'a>]) -> Self {
        let [base, change] = [base, change]
            .map(|files| files.iter().filter(|file| file.is_changed && paths::is_code(file.path)).collect::<Vec<_>>());
        let renames = Renames::of(sources, &base, &change);
        let [old, new] = [base, change].map(|files| {
            let blocks =
                files.into_iter().flat_map(|file| blocks::all(file).into_iter().map(move |block| (file, block)));
            blocks.map(|(file, block)| (body(file, &block, &renames), file.path, block)).collect::<Vec<_>>()
        });

        // Count each body: tests in different suites may share one, and a remaining copy must not hide a deletion.
        let mut surplus: HashMap<&str, isize> = HashMap::new();
        for (blocks, step) in [(&old, -1), (&new, 1)] {
            blocks.iter().for_each(|(body, ..)| *surplus.entry(body).or_default() += step);
        }
        let in_place: HashSet<_> =
            new.iter().map(|(body, path, block)| (body, path, &block.suites, &block.title)).collect();

        let mut by_title: HashMap<_, Vec<_>> = HashMap::new();
        for (body, path, block) in &old {
            let is_kept = surplus[body.as_str()] >= 0 || in_place.contains(&(body, path, &block.suites, &block.title));
            let suites = block.suites.iter().map(|suite| key(suite)).collect();
            by_title.entry(key(&block.title)).or_default().push(BaseBlock { path, suites, is_kept });
        }
        Self { base: &sources.base, by_title }
    }

    pub fn keeps(&self, test: &TestId) -> Option<bool> {
        let title = test.title();
        let go_function = test.path.first().and_then(|first| first.split('/').next());
        let titles = [(Some(title), false), (names::table_of(test), false), (go_function, true)];
        titles.into_iter().find_map(|(title, is_go_only)| {
            let blocks = self.by_title.get(&key(title?))?.iter();
            let blocks = blocks.filter(|block| !is_go_only || Language::of(block.path) == Language::Go);
            let ranked: Vec<_> = blocks.filter_map(|block| Some((self.rank(block, test)?, block.is_kept))).collect();
            let best = ranked.iter().map(|(rank, _)| *rank).max()?;
            // If several blocks match the test equally well, all of them must be kept.
            Some(ranked.iter().all(|(rank, is_kept)| *rank < best || *is_kept))
        })
    }

    /// How well a block with the right title fits `test`, by its file and suites. `None` if it is another test.
    fn rank(&self, block: &BaseBlock, test: &TestId) -> Option<usize> {
        let (unit, folder) = (test.unit.as_str(), paths::folder(block.path));
        let module = paths::file_name(paths::module(block.path));
        let suites = test.path.split_last().map_or(&[][..], |(_, suites)| suites);
        let is_in_unit = match Language::of(block.path) {
            Language::Rust => {
                let is_around = |suite: &String| {
                    block.suites.contains(suite) || tokens::words(block.path).any(|part| part == suite)
                };
                let is_in_module =
                    block.path.starts_with(paths::folder(unit)) && suites.iter().any(|suite| suite == module);
                let is_in_target = !paths::is_rust(unit) || block.path == unit || is_in_module;
                is_in_target && suites.iter().all(is_around)
            }
            _ if self.base.has(unit) => block.path == unit,
            Language::Go => {
                let is_in_function = block.suites.first().is_none_or(|function| test.path.first() == Some(function));
                is_in_function
                    && (folder.is_empty()
                        || paths::ends_with(unit, paths::file_name(folder))
                        || self.base.has(&format!("{folder}/go.mod")))
            }
            // A dotted module, or a class such as `PriceTest` in `price_test.rb`.
            _ => unit.is_empty() || letters(unit).contains(&letters(module)),
        };
        let place = key(&format!("{unit} {}", suites.join(" ")));
        let is_named = |name: &&str| {
            place.match_indices(*name).any(|(at, _)| {
                !place[..at].ends_with(char::is_alphanumeric)
                    && !place[at + name.len()..].starts_with(char::is_alphanumeric)
            })
        };
        let (named, strange): (Vec<_>, Vec<_>) = block.suites.iter().map(String::as_str).partition(is_named);
        let shared = named.len() + block.path.split('/').filter(is_named).count();
        // A suite whose title does not match may have a generated title, so it only lowers the rank.
        is_in_unit.then_some(2 * shared + usize::from(strange.is_empty()))
    }
}

/// Go reports a title's spaces as underscores.
fn key(title: &str) -> String {
    title.replace(' ', "_")
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The block's normalized text: without its title or formatting, and with the change's renames applied.
fn body(file: &Source, block: &Block, renames: &Renames) -> String {
    // A body that is skipped, or moved to where no runner looks, must not equal one that ran.
    let can_run = !block.is_skipped && (file.is_test || file.language == Language::Rust);
    let mut body = can_run.to_string();
    let mut naming_until = 0;
    for index in block.range.clone().filter(|index| *index != block.title_at) {
        let token = &file.tokens[index];
        let is_trailing_comma = token.text == "," && matches!(text_at(&file.tokens, index + 1), ")" | "]" | "}");
        if token.text == ";" || is_trailing_comma {
            continue;
        }
        if token.text == "(" && is_among(text_before(&file.tokens, index), NAMING_CALLS) {
            naming_until = token.partner;
        }
        // Only the first two arguments name something. Later ones are values.
        let is_naming = index < naming_until
            && (1..=3).any(|back| index >= back && file.tokens[index - back].partner == naming_until);
        body.push('\0');
        body += &match token.string() {
            Some(path) if is_naming && path.starts_with('.') => quoted(&renames.import(file.path, path)),
            Some(name) if is_naming => {
                quoted(&Vec::from_iter(name.split('.').map(|part| renames.name(part))).join("."))
            }
            Some(string) => quoted(string),
            None if index == block.range.start && token.text == "it" => "test".to_owned(),
            None => renames.name(token.text).to_owned(),
        };
    }
    body
}

/// Normalizes a string's quotes, and strips the indent of its later lines, which follows the code around it.
fn quoted(string: &str) -> String {
    let lines = string.split('\n').enumerate().map(|(at, line)| if at > 0 { line.trim_start() } else { line });
    let lines: Vec<_> = lines.map(|line| line.trim_end_matches('\r')).collect();
    format!("\"{}\"", blocks::unescaped(&lines.join("\n")))
}
