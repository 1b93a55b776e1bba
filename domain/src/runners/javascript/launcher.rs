//! What starts a runner: variables, package managers, coverage tools and Node itself.

use std::ops::Range;

use super::node;
use crate::runners::arguments::{join, parse, program};
use crate::shell::Word;

#[rustfmt::skip]
const COVERAGE_VALUED: &[&str] = &[
    "-r", "--reporter", "-x", "--exclude", "-n", "--include", "-e", "--extension", "-i", "--require", "-c", "--config",
    "-o", "--reports-dir", "--report-dir", "-t", "--temp-dir", "--temp-directory", "--nycrc-path", "--src", "--lines",
    "--branches", "--functions", "--statements", "--report", "--dir", "--root", "--print",
];

/// A program that starts another.
struct Wrapper<'a> {
    name: &'a str,
    /// Its name and its options, among the command's words.
    words: Range<usize>,
}

/// The number of words that launch the runner, if the command runs one of `programs`.
pub(super) fn length(words: &[Word], programs: &[&str]) -> Option<usize> {
    let (wrappers, at) = wrappers(words, programs)?;
    if !has_istanbul(&wrappers) || words[..at].iter().any(is_separator) {
        return Some(at + 1);
    }
    // istanbul reads options up to `--` itself, even those after the runner's name.
    Some(words.iter().position(is_separator).map_or(words.len(), |separator| separator + 1))
}

/// The launcher as shell text, ready for the runner's options to follow.
pub(super) fn whole(launcher: &[Word], programs: &[&str]) -> String {
    let lacks_separator = wrappers(launcher, programs).is_some_and(|(wrappers, _)| has_istanbul(&wrappers))
        && !launcher.iter().any(is_separator);
    join(launcher) + if lacks_separator { " --" } else { "" }
}

/// Like [`whole`], but without coverage checks, since a run of one file cannot meet a threshold.
pub(super) fn without_coverage(launcher: &[Word], programs: &[&str]) -> String {
    let Some((wrappers, at)) = wrappers(launcher, programs) else { return join(launcher) };
    // In `node .bin/c8 mocha`, it is c8 that finds mocha.
    if wrappers.windows(2).any(|pair| is_node(pair[0].name) && matches!(pair[1].name, "c8" | "istanbul")) {
        return whole(launcher, programs);
    }
    let mut words = launcher[..=at].to_vec();
    for wrapper in wrappers.into_iter().rev() {
        match wrapper.name {
            "c8" | "istanbul" => drop(words.drain(wrapper.words)),
            // nyc stays, because its settings often load the compiler.
            "nyc" => words.insert(wrapper.words.end, Word::new("--check-coverage=false")),
            _ => {}
        }
    }
    join(&words)
}

/// The wrappers before one of `programs`, and the index of the word that names the program.
fn wrappers<'a>(words: &'a [Word], programs: &[&str]) -> Option<(Vec<Wrapper<'a>>, usize)> {
    let (mut wrappers, mut at) = (Vec::<Wrapper>::new(), 0);
    loop {
        at += words.get(at..)?.iter().take_while(|word| is_assignment(word)).count();
        let word = words.get(at)?;
        // `node jest` runs a script of the project's own.
        if wrappers.last().is_some_and(|wrapper| is_node(wrapper.name)) && !word.text.contains('/') {
            return None;
        }
        let name = name_of(word);
        if programs.contains(&name) {
            return Some((wrappers, at));
        }
        let end = at + 1 + own_words(name, &words[at + 1..])?;
        wrappers.push(Wrapper { name, words: at..end });
        at = end;
    }
}

/// If `name` is a wrapper, the number of words in `rest` that are its own arguments.
fn own_words(name: &str, rest: &[Word]) -> Option<usize> {
    let first = rest.first()?.text.as_str();
    match name {
        "env" | "cross-env" => Some(0),
        "npx" => Some(leading_options(rest, &["-p", "--package"])),
        // Accept no other options: some, such as `--filter`, change the folder or run the runner several times.
        "pnpm" | "yarn" => {
            let is_own = |text| matches!((name, text), (_, "exec" | "-s" | "--silent") | ("yarn", "run"));
            Some(rest.iter().take_while(|word| is_own(word.text.as_str())).count())
        }
        "npm" => (first == "exec" && rest.get(1).is_some_and(is_separator)).then_some(2),
        "nyc" | "c8" => Some(leading_options(rest, COVERAGE_VALUED)),
        "istanbul" => matches!(first, "cover" | "test").then(|| 1 + leading_options(&rest[1..], COVERAGE_VALUED)),
        _ => is_node(name).then(|| leading_options(rest, node::VALUED)),
    }
}

/// How many words the options at the start take up.
pub(super) fn leading_options(words: &[Word], valued: &[&str]) -> usize {
    let options = parse(words, valued).into_iter().take_while(|argument| argument.option.is_some());
    options.map(|argument| argument.words.len()).sum()
}

/// `jest` for `jest@29`, `.bin/jest` and `node_modules/jest/bin/jest.js`, but not for `scripts/jest.js`.
fn name_of(word: &Word) -> &str {
    let end = if word.text.contains("node_modules/") { '.' } else { '@' };
    let name = program(word);
    name.split_once(end).map_or(name, |(name, _)| name)
}

fn is_assignment(word: &Word) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.text.split_once('=').is_some_and(|(name, _)| is_name(name))
}

fn is_node(name: &str) -> bool {
    matches!(name, "node" | "tsx" | "ts-node" | "babel-node")
}

fn is_separator(word: &Word) -> bool {
    word.text == "--"
}

fn has_istanbul(wrappers: &[Wrapper]) -> bool {
    wrappers.iter().any(|wrapper| wrapper.name == "istanbul")
}
