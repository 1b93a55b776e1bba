//! How CAF knows its own comments and reviews: an HTML comment that is the whole last line.
//!
//! A quote of such a comment starts that line with `>`, so it is not marked.

use caf_domain::UniqueId;

const OPEN: &str = "<!-- caf:";
const CLOSE: &str = " -->";

pub(super) fn add(body: &str, id: UniqueId) -> String {
    format!("{body}\n\n{OPEN}{id}{CLOSE}")
}

/// The text before the mark, and the id in it.
pub(super) fn split(body: &str) -> Option<(&str, &str)> {
    let (text, last_line) = body.trim_end().rsplit_once('\n')?;
    let id = last_line.strip_prefix(OPEN)?.strip_suffix(CLOSE)?;
    Some((text.strip_suffix("\r\n\r").or(text.strip_suffix('\n')).unwrap_or(text), id))
}
