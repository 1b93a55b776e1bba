//! The form of a transcript, which is the same for every CLI.

use caf_domain::Redactor;
use caf_domain::text::markdown::plain;

/// Limits, in bytes, on an agent's message and on a tool's input or output.
pub const MESSAGE_TEXT: usize = 16_000;
pub const TOOL_TEXT: usize = 2000;

/// The margins of a tool's call, and of what it gave.
pub const CALL: &str = "> ";
pub const OUTPUT: &str = "  | ";
pub const FAILED_OUTPUT: &str = "  ! ";

/// What one event adds to the transcript: whole lines, or nothing.
pub struct Transcript<'a> {
    pub text: String,
    redactor: &'a Redactor,
}

impl<'a> Transcript<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        Self { text: String::new(), redactor }
    }

    pub fn add(&mut self, margin: &str, text: &str, limit: usize) {
        for line in excerpt(text, limit, self.redactor).lines() {
            self.text.extend([margin, line, "\n"]);
        }
    }

    /// Adds a remark that is not the agent's.
    pub fn note(&mut self, text: &str) {
        self.add("", &format!("[{text}]"), TOOL_TEXT);
    }
}

/// `text` without credentials or terminal codes, and then cut to `limit` bytes.
pub fn excerpt(text: &str, limit: usize, redactor: &Redactor) -> String {
    let text = plain(text);
    let text = redactor.text(text.trim_end());
    match text.split_at(text.floor_char_boundary(limit)) {
        (all, "") => all.to_owned(),
        (start, rest) => format!("{start} [{} more bytes]", rest.len()),
    }
}
