//! Finds the words that mention somebody or close an issue.

use std::sync::LazyLock;

use regex::Regex;

use super::code::CODE;

/// What closes an issue on a git host or Linear when a reference follows.
const CLOSING_WORDS: &str = "close closes closed closing fix fixes fixed fixing resolve resolves resolved resolving \
    complete completes completed completing implement implements implemented implementing";

/// The offsets in `text` where a zero-width space must go to prevent a mention or the closing of an issue.
pub fn triggers(text: &str, addresses_are_links: bool) -> Vec<usize> {
    let mut breaks = Vec::new();
    let mut closing_word = None;
    let mut next = 0;
    // After an unclosed bracket, GitHub does not link bare URLs until the end of the paragraph.
    let mut open_brackets = 0_usize;
    for piece in text.split_inclusive(char::is_whitespace) {
        let (start, word) = (next, piece.trim_end());
        next += piece.len();
        let may_link = addresses_are_links && open_brackets == 0;
        // An escaped bracket closes nothing, nor does one in an address.
        let closed_by_one = usize::from(!word.contains(['\\', '<']));
        for bracket in word.matches(['[', ']']) {
            open_brackets = match bracket {
                "[" => open_brackets + 1,
                _ => open_brackets.saturating_sub(closed_by_one),
            };
        }
        if text[..next].ends_with("\n\n") {
            open_brackets = 0;
        }
        if !word.contains(|c: char| c.is_alphanumeric() || ['[', '`', CODE].contains(&c)) {
            continue;
        }
        breaks.extend(closing_word.take().filter(|_| is_reference(word)));
        let (head, tail) = word.split_once(':').unwrap_or((word, ""));
        let head = head.trim_end_matches(['*', '_', '~']);
        let verb = head.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        if CLOSING_WORDS.split(' ').any(|closing| closing.eq_ignore_ascii_case(verb)) {
            closing_word = Some(start + head.len() - 1);
            breaks.extend(closing_word.filter(|_| is_reference(tail)));
        }
        // Linear turns a profile's URL into a mention.
        breaks.extend(word.find("/profiles/").filter(|_| word.contains("linear.app/")).map(|at| start + at + 2));

        let is_link = may_link && is_plain_address(word);
        let first_at = word.find('@');
        for (at, mark) in word.match_indices(['@', '#']) {
            let (before, after) = (&word[..at], &word[at + 1..]);
            let is_mail = first_at == Some(at) && before.ends_with(|c: char| c.is_ascii_alphanumeric());
            let acts = match mark {
                "@" => after.trim_start_matches(['_', '.']).starts_with(char::is_alphanumeric) && !is_mail,
                _ => after.starts_with(|c: char| c.is_ascii_digit()),
            };
            breaks.extend((acts && !is_link).then_some(start + at + 1));
        }
    }
    breaks
}

/// The offsets at which to break each closing word that stands before a reference, wherever in the source that is.
pub fn raw_closings(text: &str) -> impl Iterator<Item = usize> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let words = CLOSING_WORDS.replace(' ', "|");
        Regex::new(&format!(r"(?i-u)({words}):? +(?:issues? +)?")).expect("the pattern is valid")
    });
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)^[!-~]*(?:#\d|/issues/|/work_items/)|^https?://|^\w+-\d|^\[(?:issue|work_item):";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let closings = WORD.captures_iter(text).filter(|found| REFERENCE.is_match(&text[found.get_match().end()..]));
    closings.filter_map(|found| Some(found.get(1)?.end() - 1))
}

/// Whether all of `word` is a URL that is certain to become a link.
fn is_plain_address(word: &str) -> bool {
    let word = word.strip_prefix('<').and_then(|word| word.strip_suffix('>')).unwrap_or(word);
    let place = word.strip_prefix("https://").or(word.strip_prefix("http://")).and_then(|rest| rest.split_once('/'));
    let is_made_of = |text: &str, marks: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    let is_label = |label: &str| label.starts_with(char::is_alphanumeric) && is_made_of(label, "-:");
    place.is_some_and(|(host, path)| {
        host.contains('.') && host.split('.').all(is_label) && is_made_of(path, "/@#?&=%+-_.,:;~!()")
    })
}

/// Whether `word` is an issue's URL or key, or starts a link that could be. The caller always breaks up `#1`.
fn is_reference(word: &str) -> bool {
    let word = word.replace('\\', "");
    let key = word.trim_start_matches(|c: char| !c.is_alphanumeric()).split_once('-');
    let is_key = key.is_some_and(|(team, number)| {
        team.chars().all(char::is_alphanumeric)
            && !["AC", "Q"].contains(&team)
            && number.starts_with(|c: char| c.is_ascii_digit())
    });
    is_key || ["[", "/issues/", "/issue/", "/pull/"].iter().any(|part| word.to_ascii_lowercase().contains(part))
}
