//! Renders the CLI's events as a readable transcript.

use caf_domain::Redactor;
use caf_domain::text::markdown::plain;
use serde_json::Value;

use super::events::{Block, Content, Event, System};

/// Limits, in bytes, on an agent's message and on a tool's input or output.
const MESSAGE_TEXT: usize = 16_000;
const TOOL_TEXT: usize = 2000;

/// The input fields that best describe a tool call, in order of preference.
const DESCRIPTIVE_INPUTS: [&str; 6] = ["command", "file_path", "pattern", "url", "query", "description"];

/// Returns complete lines, or an empty string.
pub(super) fn render(event: &Event, redactor: &Redactor) -> String {
    let mut transcript = Transcript { text: String::new(), redactor };
    match event {
        Event::System(System::Init { model }) => {
            transcript.add(
                "",
                &format!("[started with {}]", model.as_deref().unwrap_or("the default model")),
                TOOL_TEXT,
            );
        }
        Event::System(System::ApiRetry { attempt, error }) => {
            let error = error.as_deref().unwrap_or("unknown");
            transcript.add("", &format!("[the model's API failed ({error}); retry {attempt}]"), TOOL_TEXT);
        }
        Event::Assistant { message, .. } | Event::User { message } => {
            transcript.add_content("", &message.content, MESSAGE_TEXT)
        }
        Event::Result(result) if result.is_success() => transcript.add("", "[finished]", TOOL_TEXT),
        Event::Result(result) => {
            let reason = result.terminal_reason.as_deref().unwrap_or("error");
            transcript.add("", &format!("[stopped: {reason}]"), TOOL_TEXT);
        }
        Event::RateLimit { .. } => {}
    }
    transcript.text
}

/// `text` without credentials or terminal codes, and then cut to `limit` bytes.
pub(super) fn excerpt(text: &str, limit: usize, redactor: &Redactor) -> String {
    let text = plain(text);
    let text = redactor.text(text.trim_end());
    match text.split_at(text.floor_char_boundary(limit)) {
        (all, "") => all.to_owned(),
        (start, rest) => format!("{start} [{} more bytes]", rest.len()),
    }
}

struct Transcript<'a> {
    text: String,
    redactor: &'a Redactor,
}

impl Transcript<'_> {
    fn add(&mut self, margin: &str, text: &str, limit: usize) {
        for line in excerpt(text, limit, self.redactor).lines() {
            self.text.extend([margin, line, "\n"]);
        }
    }

    fn add_content(&mut self, margin: &str, content: &Content, limit: usize) {
        match content {
            Content::Text(text) => self.add(margin, text, limit),
            Content::Blocks(blocks) => blocks.iter().for_each(|block| self.add_block(margin, block, limit)),
        }
    }

    fn add_block(&mut self, margin: &str, block: &Block, limit: usize) {
        match block {
            Block::Text { text } => self.add(margin, text, limit),
            Block::ToolUse { name, input } => {
                let telling = DESCRIPTIVE_INPUTS.iter().find_map(|key| input.get(key).and_then(Value::as_str));
                self.add(
                    "> ",
                    &format!("{name}: {}", telling.map_or_else(|| input.to_string(), Into::into)),
                    TOOL_TEXT,
                );
            }
            Block::ToolResult { content: Some(content), is_error } => {
                self.add_content(if *is_error == Some(true) { "  ! " } else { "  | " }, content, TOOL_TEXT);
            }
            Block::ToolResult { content: None, .. } | Block::Other => {}
        }
    }
}
