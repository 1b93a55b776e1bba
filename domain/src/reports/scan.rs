//! Finds words in Markdown source, whatever their case and formatting. Each function returns the rest unmodified.

use std::ops::Range;

use pulldown_cmark::{Event, Parser};

pub const DASHES: [char; 4] = ['-', '‑', '–', '—'];
const STYLE_TAGS: [&str; 8] = ["<b>", "</b>", "<strong>", "</strong>", "<i>", "</i>", "<em>", "</em>"];

/// Skips spaces, emphasis and pictographs.
pub fn undecorated(mut text: &str) -> &str {
    let is_pictograph = |c: char| !c.is_ascii() && !c.is_alphanumeric() && !DASHES.contains(&c) && !"：“‘«".contains(c);
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '*' || c == '_' || is_pictograph(c));
        match STYLE_TAGS.iter().find_map(|tag| text.strip_prefix(tag)) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// What follows `words`, if `text` starts with them. Spaces, hyphens and underscores between words are all alike.
pub fn phrase<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    let mut rest = text;
    for (index, word) in words.split([' ', '_']).enumerate() {
        if index > 0 {
            rest = rest.trim_start_matches([' ', '\u{a0}', '_', '-', '‑', '\\', '*']);
        }
        rest = rest.split_at_checked(word.len()).filter(|(head, _)| head.eq_ignore_ascii_case(word))?.1;
    }
    (!rest.starts_with(char::is_alphanumeric)).then_some(rest)
}

/// What follows the first of `phrases` that `text` starts with.
pub fn any_phrase<'a>(text: &'a str, phrases: &[&str]) -> Option<&'a str> {
    phrases.iter().find_map(|words| phrase(text, words))
}

/// The text after a leading colon, skipping any emphasis that closes right after the colon.
pub fn after_colon(text: &str) -> Option<&str> {
    let rest = undecorated(text).strip_prefix([':', '：'])?;
    let closed = rest.trim_start_matches(['*', '_']);
    Some(if closed.is_empty() || closed.starts_with(char::is_whitespace) { closed } else { rest }.trim_start())
}

/// What follows `name:`, if `text` starts with it.
pub fn label<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    after_colon(phrase(undecorated(text), name)?)
}

/// Each `name:` outside code spans and comments: the text before it, and the text after.
pub fn labels<'a>(text: &'a str, names: &[&str]) -> Vec<(&'a str, &'a str)> {
    let starts_word = |at: usize| !text[..at].ends_with(char::is_alphanumeric);
    outside_literals(text)
        .filter(|&(at, c)| c.is_ascii_alphabetic() && starts_word(at))
        .filter_map(|(at, _)| Some((&text[..at], after_colon(any_phrase(&text[at..], names)?)?)))
        .collect()
}

/// The characters of `text` that are in no code span or comment.
pub fn outside_literals(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut literals: Vec<Range<usize>> = Vec::new();
    if text.contains(['`', '<']) {
        // Put it on one line after a letter, so that the parser cannot read it as the start of a block.
        let paragraph = format!("x {}", text.replace(['\n', '\r'], " "));
        literals.extend(Parser::new(&paragraph).into_offset_iter().filter_map(|(event, range)| match event {
            Event::InlineHtml(html) if !html.starts_with("<!--") => None,
            Event::Code(_) | Event::InlineHtml(_) => Some(range.start - 2..range.end - 2),
            _ => None,
        }));
    }
    let mut literals = literals.into_iter().peekable();
    text.char_indices().filter(move |(at, _)| {
        while literals.next_if(|literal| literal.end <= *at).is_some() {}
        !literals.peek().is_some_and(|literal| literal.contains(at))
    })
}

/// The inside of the code span or fence that `text` starts with, and what follows it.
pub fn code(text: &str) -> Option<(&str, &str)> {
    let ticks = |text: &str| text.len() - text.trim_start_matches('`').len();
    let fence = Some(ticks(text)).filter(|fence| *fence > 0)?;
    let mut at = fence;
    loop {
        at += text[at..].find('`')?;
        let run = ticks(&text[at..]);
        if run == fence {
            return Some((&text[fence..at], &text[at + run..]));
        }
        at += run;
    }
}

/// The cells of a table row. An escaped pipe, or one in a code span, does not end a cell.
pub fn cells(row: &str) -> Vec<String> {
    let row = row.strip_prefix('|').unwrap_or(row);
    let pipes = outside_literals(row).filter(|&(at, c)| c == '|' && !row[..at].ends_with('\\')).map(|(at, _)| at);
    let mut from = 0;
    let mut cells = Vec::new();
    for end in pipes.chain([row.len()]) {
        if from < row.len() {
            cells.push(row[from..end].trim().replace("\\|", "|"));
        }
        from = end + 1;
    }
    cells
}

/// The id that `text` starts with, such as `AC-2b` for the prefix `AC`, in its usual spelling, and what follows it.
pub fn id<'a>(text: &'a str, prefix: &str) -> Option<(String, &'a str)> {
    let text = undecorated(text).trim_start_matches(['`', '[', '*']);
    let (_, rest) = text.split_at_checked(prefix.len()).filter(|(head, _)| head.eq_ignore_ascii_case(prefix))?;
    let rest = rest.strip_prefix(DASHES).or(rest.strip_prefix([' ', '_'])).unwrap_or(rest);
    let is_digit = |c: char| c.is_ascii_digit();
    let mut tail = Some(rest).filter(|rest| rest.starts_with(is_digit))?.trim_start_matches(is_digit);
    while let Some(part) = tail.strip_prefix('.').filter(|part| part.starts_with(is_digit)) {
        tail = part.trim_start_matches(is_digit);
    }
    tail = tail.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(tail);
    if tail.starts_with(char::is_alphanumeric) {
        return None;
    }
    let number = rest[..rest.len() - tail.len()].trim_start_matches('0').to_ascii_lowercase();
    let zero = if number.starts_with(is_digit) { "" } else { "0" };
    Some((format!("{prefix}-{zero}{number}"), tail.trim_start_matches(['`', ']', '*', '_'])))
}

/// What follows the colon or dash that `text` starts with.
pub fn after_separator(text: &str) -> Option<&str> {
    after_colon(text).or_else(|| {
        let text = undecorated(text);
        let rest = text.trim_start_matches(DASHES);
        let dashed = rest.len() < text.len() && (rest.starts_with(char::is_whitespace) || !text.starts_with('-'));
        dashed.then(|| rest.trim_start())
    })
}

/// The text before a label, without the emphasis and separators that introduce the label.
pub fn before_label(text: &str) -> &str {
    let text = text.trim_end_matches(['*', '_']);
    text.trim_end_matches(|c: char| c.is_whitespace() || DASHES.contains(&c) || "|(".contains(c))
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `text` says that there is nothing, perhaps with a reason: `(none)`, `Tidak ada.`, `No UI changes — why`.
pub fn says_nothing(text: &str) -> bool {
    const DENIALS: [&str; 10] =
        ["none", "no", "not", "nothing", "nil", "n/a", "na", "tidak ada", "tidak perlu", "tidak diperlukan"];
    const SUBJECTS: &str = "a additional any api applicable are at back backend be change changes code do doc docs \
        document documentation end expected for front frontend further here in involved is necessary needed new on or \
        planned proposal proposals proposed required section server side spec task tasks the this ticket time to ui \
        update updates work di diperlukan dokumentasi ini pekerjaan perubahan tiket tugas untuk usulan yang";
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let text = any_phrase(text, &["there are", "there is"]).map_or(text, str::trim_start);
    if let Some(rest) = any_phrase(text, &["empty", "kosong"]) {
        return !rest.contains(char::is_alphanumeric);
    }
    let Some(rest) = any_phrase(text, &DENIALS) else { return text.is_empty() };
    let clause = rest.split(['.', ',', ';', ':', '(', ')', '–', '—', '\n']).next().unwrap_or(rest);
    let clause = clause.split(" -").next().unwrap_or(clause);
    clause
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take_while(|word| any_phrase(word, &["because", "since", "as", "karena"]).is_none())
        .all(|word| SUBJECTS.split(' ').any(|subject| subject.eq_ignore_ascii_case(word)))
}
