//! Gathering what a runner printed into messages.

use super::NoResult;
use crate::text::markdown::{cut, plain};

/// Far larger than a final message, since a traceback has its cause at the end.
const MAX_KEPT_BYTES: usize = 256 << 10;

/// Appends `text`, unless `kept` has reached [`MAX_KEPT_BYTES`].
pub(super) fn append(kept: &mut String, text: &str) {
    if kept.len() < MAX_KEPT_BYTES {
        kept.push_str(text);
    }
}

pub(super) fn append_line(kept: &mut String, line: &str) {
    append(kept, line);
    append(kept, "\n");
}

/// Moves the lines from `cause` on to the top, since only the start of a message is kept.
pub(super) fn cause_first(lines: &[&str], cause: Option<usize>) -> String {
    let (before, cause) = lines.split_at(cause.unwrap_or(0));
    format!("{}\n\n{}", cause.join("\n").trim_end(), before.join("\n").trim_matches('\n'))
}

pub(super) fn cut_off() -> NoResult {
    NoResult("the report is cut off".into())
}

/// `clause`, with the first line of `printed` in brackets.
pub(super) fn no_result(clause: &str, printed: &str) -> NoResult {
    match plain(printed).trim().lines().next() {
        Some(line) => NoResult(format!("{clause} ({})", cut(line, 200))),
        None => NoResult(clause.into()),
    }
}
