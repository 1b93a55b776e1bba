//! Helpers that runners share: rewriting a command's arguments, and normalizing the paths and text of a report.

use std::io::{BufRead, Read};

use super::{NoResult, Place};
use crate::Files;
use crate::shell::{Word, quote};
use crate::text::markdown::plain;

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// An option together with its value, or a positional argument.
#[derive(Debug, Clone, Copy)]
pub(super) struct Argument<'a> {
    /// The option's name: `--x` for `--x`, `--x v` and `--x=v`, and `-x` for `-xv` if it takes a value. `None` for a
    /// positional argument.
    pub option: Option<&'a str>,
    /// The option's value, or the positional argument itself.
    pub value: Option<&'a str>,
    pub words: &'a [Word],
}

/// `valued` lists the options that take a value. `--` counts as an option, and all that follows it as positional.
pub(super) fn parse<'a>(words: &'a [Word], valued: &[&str]) -> Vec<Argument<'a>> {
    let (mut arguments, mut rest, mut options_ended) = (Vec::new(), words, false);
    while let Some(word) = rest.first() {
        let text = word.text.as_str();
        let (option, value, length) = if options_ended || !text.starts_with('-') || text == "-" {
            (None, Some(text), 1)
        } else if valued.contains(&text) {
            // Some long options, such as `--cov`, may go without their value.
            let is_option = |next: &&str| text.starts_with("--") && next.starts_with('-') && *next != "-";
            let value = rest.get(1).map(|next| next.text.as_str()).filter(|next| !is_option(next));
            (Some(text), value, 1 + usize::from(value.is_some()))
        } else if let Some((name, value)) = text.split_at_checked(2).filter(|(name, _)| valued.contains(name)) {
            (Some(name), Some(value.strip_prefix('=').unwrap_or(value)), 1)
        } else if let Some((name, value)) = text.split_once('=') {
            (Some(name), Some(value), 1)
        } else {
            (Some(text), None, 1)
        };
        options_ended |= option == Some("--");
        arguments.push(Argument { option, value, words: &rest[..length] });
        rest = &rest[length..];
    }
    arguments
}

/// Keeps only the options and their values. `--` is dropped too, so that more options can follow.
pub(super) fn without_positionals(words: &[Word], valued: &[&str]) -> Vec<Word> {
    keep(words, valued, |argument| argument.option.is_some_and(|option| option != "--"))
}

/// Drops the options in `names`, along with the values of those that are also in `valued`.
pub(super) fn without_options(words: &[Word], names: &[&str], valued: &[&str]) -> Vec<Word> {
    keep(words, valued, |argument| !argument.option.is_some_and(|option| names.contains(&option)))
}

fn keep(words: &[Word], valued: &[&str], is_kept: impl Fn(&Argument) -> bool) -> Vec<Word> {
    parse(words, valued).into_iter().filter(is_kept).flat_map(|argument| argument.words).cloned().collect()
}

pub(super) fn has_option(words: &[Word], names: &[&str]) -> bool {
    words.iter().any(|word| word.text.split('=').next().is_some_and(|option| names.contains(&option)))
}

/// The words before `separator`, and those from it on.
pub(super) fn split_before<'a>(words: &'a [Word], separator: &str) -> (&'a [Word], &'a [Word]) {
    words.split_at(words.iter().position(|word| word.text == separator).unwrap_or(words.len()))
}

/// Splits a fixed, space-separated string of CAF's own into words.
pub(super) fn fixed(words: &str) -> Vec<Word> {
    words.split_whitespace().map(Word::new).collect()
}

/// `name=value` as one word, so that the value is never read as an option.
pub(super) fn option(name: &str, value: &str) -> Word {
    Word::new(&format!("{name}={}", quote(value)))
}

/// The words as they were written, as shell text.
pub(super) fn join<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    words.into_iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
}

/// `mocha` for `./node_modules/.bin/mocha`.
pub(super) fn program(word: &Word) -> &str {
    word.text.rsplit_once('/').map_or(&word.text, |(_, name)| name)
}

/// Empty for a file at the root.
pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The rest of `path`, if it is inside `folder`.
pub(super) fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// The nearest folder at or above `folder` that holds `manifest`, and the manifest's text.
pub(super) fn nearest<'a>(manifest: &str, folder: &'a str, files: &'a Files) -> Option<(&'a str, &'a str)> {
    let mut folders = std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| folder_of(folder)));
    folders.find_map(|folder| Some((folder, files.text(&resolve(folder, manifest))?)))
}

/// The relative path from `dir` to `file`. Both arguments are relative to the root.
pub(super) fn relative_to(file: &str, dir: &str) -> String {
    let (file, dir) = (segments(file), segments(dir));
    let shared = file.iter().zip(&dir).take_while(|(left, right)| left == right).count();
    [&vec![".."; dir.len() - shared], &file[shared..]].concat().join("/")
}

/// `file` as a word of a command that runs in `dir`. It starts with `./` or `../`, so it is never read as an option.
pub(super) fn file_word(file: &str, dir: &str) -> Word {
    let path = relative_to(file, dir);
    Word::new(&quote(&if path.starts_with("../") { path } else { format!("./{path}") }))
}

/// Makes a path that a runner printed relative to the root. A path outside the repository stays absolute.
pub(super) fn from_root(printed: &str, place: &Place) -> String {
    if !printed.starts_with('/') {
        return resolve(place.dir, printed);
    }
    match printed.strip_prefix(place.root) {
        Some(inside) if inside.is_empty() || inside.starts_with('/') => resolve("", inside),
        _ => printed.to_owned(),
    }
}

/// Joins `path` to `dir`, and normalizes the result.
pub(super) fn resolve(dir: &str, path: &str) -> String {
    segments(&format!("{dir}/{path}")).join("/")
}

/// The path's components, without `.`, and with `..` only at the start.
fn segments(path: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments
}

/// A runner's message without colours, and with paths from the root, so that it reads the same in any checkout.
pub(super) fn clean(message: &str, place: &Place) -> String {
    let folder = format!("{}/", place.root);
    let message = plain(message);
    if place.root.is_empty() { message } else { message.replace(&format!("file://{folder}"), "").replace(&folder, "") }
}

/// Calls `visit` with each line, without its line end. An unterminated last line is included.
pub(super) fn each_line(
    report: &mut dyn BufRead,
    mut visit: impl FnMut(&str) -> Result<(), NoResult>,
) -> Result<(), NoResult> {
    let unreadable = |error| NoResult(format!("the report cannot be read ({error})"));
    let mut bytes = Vec::new();
    while report.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).map_err(unreadable)? > 0 {
        if !bytes.ends_with(b"\n") {
            report.skip_until(b'\n').map_err(unreadable)?;
        }
        let line = String::from_utf8_lossy(&bytes);
        visit(line.trim_end_matches(['\n', '\r']))?;
        bytes.clear();
    }
    Ok(())
}
