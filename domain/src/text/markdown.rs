//! Puts other people's text into Markdown, or onto a terminal, without letting it act there.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

/// A zero-width space: unseen, but the end of any mention, reference or tag.
const BREAK: &str = "\u{200b}";

/// Escaping one construct can uncover another, so a text is read again until it is clean, this many times at most.
const ROUNDS: usize = 6;

/// What closes an issue on GitHub or Linear when a reference follows.
const CLOSING_WORDS: &str = "close closes closed closing fix fixes fixed fixing resolve resolves resolved resolving \
    complete completes completed completing implement implements implemented implementing";

/// A replacement for a range of the source.
type Edit = (Range<usize>, String);

/// Markdown that still renders, but mentions nobody, closes no issue, loads no image, and holds no HTML or open fence
/// that could reach past its end. Code stays as it is. Set it off from what follows with a blank line.
pub fn quote(text: &str) -> String {
    let text = plain(text);
    settled(text.clone()).unwrap_or_else(|| code_block(&text))
}

/// One line for a table cell, a list item or a `<summary>`, defused as by [`quote`], that shows `max_chars` at most.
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
    let mut edits: Vec<Edit> = breaks.into_iter().map(|at| (at..at, BREAK.into())).collect();
    let pipes = line.match_indices('|').filter(|(at, _)| !line[..*at].ends_with('\\'));
    edits.extend(pipes.map(|(at, _)| (at..at + 1, "\\|".into())));
    // A backtick without a partner would find one in the text around it.
    for (event, range) in Parser::new(&format!("x {line}")).into_offset_iter() {
        if let Event::Text(_) = event {
            let start = range.start.saturating_sub(2);
            let ticks = line[start..range.end.saturating_sub(2)].match_indices('`').map(|(at, _)| start + at);
            edits.extend(ticks.filter(|at| !line[..*at].ends_with('\\')).map(|at| (at..at + 1, "\\`".into())));
        }
    }
    let line = edited(&line, edits);
    settled(line.clone()).unwrap_or_else(|| code_span(&line))
}

/// `text` on one line, as code.
pub fn code_span(text: &str) -> String {
    let text = single_line(text);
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

/// The first `max_chars` characters of `text`.
pub fn cut(text: &str, max_chars: usize) -> &str {
    text.char_indices().nth(max_chars).map_or(text, |(end, _)| &text[..end])
}

/// `text` without escape sequences, control characters and marks that reorder it. Tabs stay; line ends become `\n`.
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
            // A title or link. It ends with the line at the latest, so that it cannot swallow the rest.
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

fn settled(mut text: String) -> Option<String> {
    for _ in 0..ROUNDS {
        let edits =
            Some(structure_edits(&text)).filter(|edits| !edits.is_empty()).unwrap_or_else(|| prose_edits(&text));
        if edits.is_empty() {
            return Some(text);
        }
        text = edited(&text, edits);
    }
    None
}

fn edited(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.dedup();
    let (mut result, mut from) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= from {
            result.extend([&text[from..range.start], &replacement]);
            from = range.end;
        }
    }
    result + &text[from..]
}

fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// Turns HTML and link definitions into text, and closes an open fence.
fn structure_edits(text: &str) -> Vec<Edit> {
    // A fence is open if it takes in a paragraph put after the text.
    let probe = format!("{text}\n\nx");
    let parser = parser(&probe);
    let definitions = parser.reference_definitions().iter().map(|(_, definition)| definition.span.start);
    let mut edits: Vec<Edit> = definitions.map(|at| (at..at, "\\".into())).collect();
    for (event, range) in parser.into_offset_iter() {
        let source = probe[range.clone()].trim_start();
        let start = range.end - source.len();
        match event {
            Event::Html(_) | Event::InlineHtml(_) if source.starts_with('<') => {
                edits.push((start..start + 1, "&lt;".into()))
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if range.end == probe.len() => {
                let fence: String = source.chars().take_while(|c| source.starts_with(*c)).collect();
                let end = if text.ends_with('\n') { "" } else { "\n" };
                edits.push((text.len()..text.len(), format!("{end}{fence}")));
            }
            _ => {}
        }
    }
    edits
}

/// Breaks images, mentions and references. They are looked for in what is shown, where entities and escapes are gone.
fn prose_edits(text: &str) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let mut shown = String::new();
    // For each piece of text: where it ends in `shown`, its length there, and its source.
    let mut pieces: Vec<(usize, usize, Range<usize>)> = Vec::new();
    let mut is_literal = false;
    for (event, range) in parser(text).into_offset_iter() {
        match event {
            Event::Text(piece) if !is_literal => {
                shown.push_str(&piece);
                pieces.push((shown.len(), piece.len(), range));
            }
            Event::Start(Tag::Image { .. }) => edits.push((range.start + 1..range.start + 1, BREAK.into())),
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                is_literal = matches!(link_type, LinkType::Autolink | LinkType::Email);
                shown.push_str(if is_reference(&dest_url) { " /issues/ " } else { " " });
            }
            Event::Start(Tag::CodeBlock(_)) => is_literal = true,
            Event::End(TagEnd::CodeBlock | TagEnd::Link) => {
                is_literal = false;
                shown.push(' ');
            }
            Event::Code(_) => {
                // GitHub would take the backtick into a bare address, and the code would be prose.
                let word = shown.rsplit(char::is_whitespace).next().unwrap_or_default();
                if word.contains("://") || word.contains("www.") {
                    edits.push((range.start..range.start, " ".into()));
                }
                shown.push_str(" ` ");
            }
            _ => shown.push(' '),
        }
    }
    for at in triggers(&shown, true) {
        let Some((end, length, source)) = pieces.get(pieces.partition_point(|(end, ..)| *end < at)) else { continue };
        let at = if *length == source.len() { source.end - (end - at).min(*length) } else { source.end };
        let at = text.ceil_char_boundary(at);
        edits.push((at..at, BREAK.into()));
    }
    edits
}

/// The places in `text` where a break stops a mention or the closing of an issue.
fn triggers(text: &str, addresses_are_links: bool) -> Vec<usize> {
    let mut breaks = Vec::new();
    let mut closing_word = None;
    let mut next = 0;
    for piece in text.split_inclusive(char::is_whitespace) {
        let (start, word) = (next, piece.trim_end());
        next += piece.len();
        if !word.contains(char::is_alphanumeric) && word != "`" {
            continue;
        }
        breaks.extend(closing_word.take().filter(|_| is_reference(word)));
        let (head, tail) = word.split_once(':').unwrap_or((word, ""));
        let head = head.trim_end_matches(['*', '_']);
        let verb = head.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        if CLOSING_WORDS.split(' ').any(|closing| closing.eq_ignore_ascii_case(verb)) {
            closing_word = Some(start + head.len() - 1);
            breaks.extend(closing_word.filter(|_| is_reference(tail)));
        }
        // Linear turns the address of a profile into a mention.
        breaks.extend(word.find("/profiles/").filter(|_| word.contains("linear.app/")).map(|at| start + at + 2));

        let host = word.strip_prefix("https://").or(word.strip_prefix("http://")).and_then(|rest| rest.split_once('/'));
        let is_host = |host: &str| {
            host.contains('.')
                && host.split('.').all(|part| part.starts_with(char::is_alphanumeric) && !part.contains(['_', '@']))
        };
        let is_link = host.is_some_and(|(host, _)| is_host(host)) && !word.contains(['<', '[', ']']);
        for (at, mark) in word.match_indices(['@', '#']) {
            let (before, after) = (&word[..at], &word[at + 1..]);
            let acts = match mark {
                "@" => {
                    after.starts_with(char::is_alphanumeric) && !before.ends_with(|c: char| c.is_ascii_alphanumeric())
                }
                _ => after.starts_with(|c: char| c.is_ascii_digit()),
            };
            breaks.extend((acts && !(is_link && addresses_are_links)).then_some(start + at + 1));
        }
    }
    breaks
}

/// Whether `word` is an issue's address or key. `#1` is broken wherever it stands.
fn is_reference(word: &str) -> bool {
    let key = word.trim_start_matches(|c: char| !c.is_alphanumeric()).split_once('-');
    let is_key = key.is_some_and(|(team, number)| {
        team.chars().all(char::is_alphanumeric)
            && !["AC", "Q"].contains(&team)
            && number.starts_with(|c: char| c.is_ascii_digit())
    });
    is_key || ["/issues/", "/issue/", "/pull/"].iter().any(|part| word.to_ascii_lowercase().contains(part))
}
