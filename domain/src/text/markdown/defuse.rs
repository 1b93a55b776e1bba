//! Neutralizes everything in a piece of Markdown that could have a side effect, whichever parser reads it.
//!
//! Code is set aside. The rest is escaped character by character, without parsing, so that it has no tag, image, fence,
//! backtick, link definition or ambiguous link. It can then neither have an effect itself nor turn the code into prose.

use std::ops::Range;

use super::code::{CODE, lift, restore};
use super::triggers::triggers;

/// A zero-width space. It is invisible, but ends any mention, reference or tag.
pub const BREAK: &str = "\u{200b}";

/// Entities that cannot form part of a mention or a reference.
const HARMLESS: [&str; 10] = ["amp", "lt", "gt", "quot", "apos", "copy", "hellip", "mdash", "ndash", "rarr"];

/// A replacement for a range of the source.
pub type Edit = (Range<usize>, &'static str);

/// Sanitizes `text`, which must already have been through `plain`.
pub fn defused(text: &str) -> String {
    let (prose, code) = lift(text);
    let prose = prose.replace("&nbsp;", "\u{a0}");
    let (mut edits, mut targets) = (Vec::new(), Vec::new());
    for (at, mark) in prose.match_indices(['`', '<', '&', '!', '~', '[', ']', '>']) {
        let rest = &prose[at + 1..];
        let with_escape = || at - usize::from(is_escaped(&prose, at))..at + 1;
        let acts = match mark {
            "`" => {
                edits.push((with_escape(), "&grave;"));
                false
            }
            "<" => {
                let is_inert = [" ", BREAK, "https://", "http://"].iter().any(|start| rest.starts_with(start));
                edits.extend((!is_inert).then(|| (with_escape(), "&lt;")));
                false
            }
            "&" => starts_entity(rest),
            "!" => rest.starts_with('['),
            "~" => rest.starts_with("~~"),
            // On GitLab it would start a quote, whose end could cut a block of code short.
            ">" => prose[..at].ends_with(">>") && !prose[..at].ends_with(">>>"),
            "[" => rest.starts_with('^'),
            _ if rest.starts_with('(') => {
                let length = plain_target(&rest[1..]);
                targets.extend(length.filter(|_| ends_in_label(&prose[..at])).map(|length| at..at + 2 + length));
                length.is_none()
            }
            _ => rest.starts_with(':'),
        };
        edits.extend(acts.then_some((at + 1..at + 1, BREAK)));
    }
    let is_shown = |at: &usize| {
        !targets.get(targets.partition_point(|target| target.end <= *at)).is_some_and(|target| target.contains(at))
    };
    edits.extend(triggers(&prose, true).into_iter().filter(is_shown).map(|at| (at..at, BREAK)));
    restore(&edited(&prose, edits), code)
}

pub fn edited(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup();
    let (mut result, mut from) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= from {
            result.extend([&text[from..range.start], replacement]);
            from = range.end;
        }
    }
    result + &text[from..]
}

pub fn escape_pipes(text: &str) -> String {
    let pipes = text.match_indices('|').filter(|(at, _)| !is_escaped(text, *at));
    edited(text, pipes.map(|(at, _)| (at..at, "\\")).collect())
}

/// Whether the character at `at` is escaped by a backslash.
pub fn is_escaped(text: &str, at: usize) -> bool {
    (at - text[..at].trim_end_matches('\\').len()) % 2 == 1
}

/// Whether the last word may be a bare URL, which would absorb everything up to the next space.
pub fn ends_in_address(text: &str) -> bool {
    /// A longer word is assumed to be a URL, without being scanned.
    const LONGEST: usize = 500;
    let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST + 4))..];
    let word = tail.rsplit([' ', '\t', '\n', CODE]).next().unwrap_or_default();
    word.len() > LONGEST || word.contains("://") || word.to_ascii_lowercase().contains("www.")
}

/// Whether `rest`, after an `&`, could be an entity for a special character.
fn starts_entity(rest: &str) -> bool {
    let (name, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
    rest.starts_with('#') || after.starts_with(';') && !HARMLESS.contains(&name)
}

/// The length of the link target (`url` or `url "title"`) before a `)` in `rest`, if it is unambiguous.
fn plain_target(rest: &str) -> Option<usize> {
    let length =
        rest.find(['(', ')', '[', ']', '<', '\\', '|', '\n', CODE]).filter(|&end| rest[end..].starts_with(')'))?;
    let (address, title) = rest[..length].split_once(" \"").unwrap_or((&rest[..length], "\""));
    let is_word = !address.is_empty() && !address.contains(|c: char| c.is_whitespace() || c == '"');
    // GitLab takes a target such as `@name` for a mention, also when it is percent-encoded.
    (is_word && !address.starts_with(['@', '%']) && !title.strip_suffix('"')?.contains('"')).then_some(length)
}

/// Whether a `]` after `text` is certain to close a link's text.
fn ends_in_label(text: &str) -> bool {
    let start = text.rfind(['[', ']', '<', '\\', '|', '\n']).filter(|&at| text[at..].starts_with('['));
    start.is_some_and(|at| !is_escaped(text, at) && !ends_in_address(&text[..at]))
}
