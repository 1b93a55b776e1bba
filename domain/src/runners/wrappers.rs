//! Finds the program that a command really runs, after variable assignments and wrappers.

use super::arguments::{has_option, parse, program};
use crate::shell::Word;

/// A wrapper's name, how many positional arguments are its own, and its options that take a value.
type Wrapper = (&'static str, usize, &'static [&'static str]);

/// Wrappers that are followed by `run`.
const WITH_RUN: &[Wrapper] = &[
    ("coverage", 1, &["--source", "--rcfile", "--include", "--omit", "--data-file", "--concurrency", "--context"]),
    ("hatch", 1, &[]),
    ("pdm", 1, &[]),
    ("pipenv", 1, &[]),
    ("pixi", 1, &["-e", "--environment"]),
    ("poetry", 1, &[]),
    ("rustup", 2, &[]),
    ("rye", 1, &[]),
    ("uv", 1, UV_OPTIONS),
];
const OTHERS: &[Wrapper] = &[
    ("env", 0, &["-u", "--unset"]),
    ("pypy", 0, &["-W", "-X", "-c"]),
    ("python", 0, &["-W", "-X", "-c"]),
    ("time", 0, &[]),
    ("timeout", 1, &["-k", "--kill-after", "-s", "--signal"]),
    ("uvx", 0, UV_OPTIONS),
    ("xvfb-run", 0, &["-s", "--server-args", "-n", "--server-num"]),
];
#[rustfmt::skip]
const UV_OPTIONS: &[&str] = &[
    "-p", "--python", "-w", "--with", "--with-editable", "--with-requirements", "--extra", "--no-extra", "--group",
    "--no-group", "--only-group", "--package", "--project", "--env-file", "--resolution", "--from",
];
/// Options that move the runner to a folder that its report does not name.
const CHANGES_FOLDER: &[&str] = &["-C", "--chdir", "--directory"];

/// If `words` run a program, script or Python module with one of these `names`, the number of words that launch it.
pub(super) fn launcher_length(words: &[Word], names: &[&str]) -> Option<usize> {
    let mut start = 0;
    loop {
        start += words[start..].iter().take_while(|word| sets_variable(word)).count();
        let name = program(words.get(start)?);
        start += 1;
        if names.contains(&name) {
            return (!has_option(&words[..start], CHANGES_FOLDER)).then_some(start);
        }
        start += own_words(name, &words[start..])?;
    }
}

fn sets_variable(word: &Word) -> bool {
    word.raw.split_once('=').is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

/// How many of a wrapper's `words` come before the command that it starts.
fn own_words(name: &str, words: &[Word]) -> Option<usize> {
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let find = |wrappers: &'static [Wrapper]| wrappers.iter().find(|(name, ..)| *name == without_version);
    let (_, own, valued) = find(WITH_RUN).or(find(OTHERS))?;
    let arguments = parse(words, valued);
    let positionals: Vec<_> = (0..arguments.len()).filter(|&index| arguments[index].option.is_none()).collect();
    let command = *positionals.get(*own)?;
    let runs = find(WITH_RUN).is_none() || arguments[positionals[0]].value == Some("run");
    runs.then(|| arguments[..command].iter().map(|argument| argument.words.len()).sum())
}
