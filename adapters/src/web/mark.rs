//! How CAF knows its own comments and reviews: an HTML comment that is the whole last line.
//!
//! A quote of such a comment starts that line with `>`, so it is not marked.

use caf_domain::{UniqueId, Voice};

const OPEN: &str = "<!-- caf:";
const CLOSE: &str = " -->";

pub(crate) fn add(body: &str, id: UniqueId) -> String {
    format!("{body}\n\n{OPEN}{id}{CLOSE}")
}

/// Whether `body` bears the mark of this `id`. Anybody can copy a mark, so check the author too.
pub(crate) fn names(body: &str, id: UniqueId) -> bool {
    split(body).is_some_and(|(_, marked)| marked == id.to_string())
}

/// Who speaks in a comment, and its text without the mark.
pub(crate) fn read(body: &str, by_bot: bool) -> (Voice, &str) {
    match split(body) {
        Some((text, _)) => (Voice::Caf, text),
        None if by_bot => (Voice::Bot, body),
        None => (Voice::Person, body),
    }
}

/// The text before the mark, and the id in it.
fn split(body: &str) -> Option<(&str, &str)> {
    let (text, last_line) = body.trim_end().rsplit_once('\n')?;
    let id = last_line.strip_prefix(OPEN)?.strip_suffix(CLOSE)?;
    Some((text.strip_suffix("\r\n\r").or(text.strip_suffix('\n')).unwrap_or(text), id))
}
