//! Sanitizes untrusted text for use in Markdown or on a terminal.

mod code;
mod defuse;
mod triggers;

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use self::defuse::{BREAK, defused, edited, escape_pipes};
use self::triggers::{raw_closings, triggers};

/// Sanitizes Markdown. The result still renders, but mentions nobody, closes no issue, loads no image, and has no HTML
/// or unclosed fence that could affect later text. Code shows unchanged. Follow it with a blank line.
pub fn quote(text: &str) -> String {
    defused(&plain(text))
}

/// Wraps `markdown` in a block quote, so that someone else's headings and claims are not mistaken for CAF's.
pub fn block_quote(markdown: &str) -> String {
    // Tab stops are four columns apart, so a narrower margin would turn tab-indented code into prose.
    let margin = if markdown.contains('\t') { "  > " } else { "> " };
    let quoted = |line: &str| if line.is_empty() { margin.trim_end().into() } else { format!("{margin}{line}") };
    markdown.lines().map(quoted).collect::<Vec<_>>().join("\n")
}

/// One line of at most `max_chars` for a table cell, a list item or a `<summary>`, sanitized as by [`quote`].
pub fn inline(text: &str, max_chars: usize) -> String {
    let mut line = single_line(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if cut(&line, max_chars).len() < line.len() {
        line = cut(&line, max_chars.saturating_sub(1)).trim_end().to_owned() + cut("…", max_chars);
    }
    // A `<summary>` is HTML, where backticks and backslashes protect nothing, so the source itself must be inert.
    let mut breaks = triggers(&line, false);
    breaks.extend(line.match_indices(['<', '&', '!']).map(|(at, _)| at + 1).filter(|&at| opens_markup(&line, at)));
    breaks.extend(line.ends_with('\\').then_some(line.len()));
    let is_block = !line.is_empty() && !matches!(Parser::new(&line).next(), Some(Event::Start(Tag::Paragraph)));
    breaks.extend(is_block.then_some(0));
    defused(&escape_pipes(&edited(&line, breaks.into_iter().map(|at| (at..at, BREAK)).collect())))
}

/// Like [`inline`], for outside a table, where the backslash of an escaped bar would show in code.
pub fn prose(text: &str, max_chars: usize) -> String {
    inline(text, max_chars).replace("\\|", "|")
}

/// `text` on one line, for a commit message or a title: it mentions nobody, closes no issue and skips no build.
pub fn inert(text: &str) -> String {
    static SKIPS_BUILD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)\[ *(?:skip|no|ci|actions)\b|skip-checks|no_ci";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let line = single_line(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let skips = SKIPS_BUILD.find_iter(&line).map(|found| found.end() - 1);
    let breaks = triggers(&line, false).into_iter().chain(raw_closings(&line)).chain(skips);
    edited(&line, breaks.map(|at| (at..at, BREAK)).collect())
}

/// For a host that looks for closing words in the source, so that code is no protection.
pub fn closing_nothing(markdown: &str) -> String {
    edited(markdown, raw_closings(markdown).map(|at| (at..at, BREAK)).collect())
}

/// `text` on one line, as code.
pub fn code_span(text: &str) -> String {
    // Break up long runs: GitHub's parser treats a fence of more than 80 backticks as text.
    let run = "`".repeat(40);
    let text = single_line(text).replace(&run, &format!("{run}{BREAK}"));
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `text` as a fenced block, with no line end after the fence.
pub fn code_block(text: &str) -> String {
    let text = plain(text);
    let fence = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// `markdown` as one line of plain text, for places that don't render Markdown. Code keeps its backticks.
pub(crate) fn unstyled(markdown: &str) -> String {
    let words = Parser::new(markdown).into_offset_iter().map(|(event, place)| match event {
        Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => text.replace('\n', " "),
        // As in `__init__.py`.
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if markdown[place.start..].starts_with('_') => {
            "__".into()
        }
        Event::Code(code) => code_span(&code),
        Event::Start(Tag::Paragraph | Tag::Item) | Event::SoftBreak | Event::HardBreak => " ".into(),
        _ => String::new(),
    });
    words.collect::<String>().trim().into()
}

/// The first `max_chars` characters of `text`.
pub fn cut(text: &str, max_chars: usize) -> &str {
    text.char_indices().nth(max_chars).map_or(text, |(end, _)| &text[..end])
}

/// Like [`cut`], followed by an ellipsis if anything was left out.
pub(crate) fn cut_visibly(text: &str, max_chars: usize) -> String {
    let start = cut(text, max_chars);
    if start.len() < text.len() { format!("{start}…") } else { start.into() }
}

/// `text` without escape sequences, control characters and bidirectional overrides. Tabs stay; line ends become `\n`.
pub fn plain(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\n' | '\t' => result.push(c),
            '\r' if chars.peek() != Some(&'\n') => result.push('\n'),
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            // A terminal title or link. Stop at the end of the line, so that an unclosed one cannot swallow the rest.
            '\x1b' if chars.next_if(|c| "]PX^_".contains(*c)).is_some() => {
                while chars.next_if(|c| !c.is_control()).is_some() {}
            }
            '\x1b' => {
                while chars.next_if(|c| ('!'..='/').contains(c)).is_some() {}
                chars.next_if(|c| ('0'..='~').contains(c));
            }
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => {}
            _ if c.is_control() => {}
            _ => result.push(c),
        }
    }
    result
}

fn single_line(text: &str) -> String {
    plain(text).trim_matches('\n').replace(['\n', '\t'], " ")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Whether the `<`, `&` or `!` before `at` starts a tag, an entity or an image.
fn opens_markup(text: &str, at: usize) -> bool {
    let rest = &text[at..];
    match text.as_bytes()[at - 1] {
        b'<' => rest.starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)),
        b'&' => ["#", "commat;", "num;"].iter().any(|entity| rest.starts_with(entity)),
        _ => rest.starts_with('['),
    }
}
