//! Renders the CLI's events as a readable transcript.

use serde_json::Value;

use super::events::{Block, Content, Event, System};
use crate::cli::transcript::{CALL, FAILED_OUTPUT, MESSAGE_TEXT, OUTPUT, TOOL_TEXT, Transcript};

/// The input fields that best describe a tool call, in order of preference.
const DESCRIPTIVE_INPUTS: [&str; 6] = ["command", "file_path", "pattern", "url", "query", "description"];

pub(super) fn render(event: &Event, transcript: &mut Transcript) {
    match event {
        Event::System(System::Init { model }) => {
            transcript.note(&format!("started with {}", model.as_deref().unwrap_or("the default model")));
        }
        Event::System(System::ApiRetry { attempt, error }) => {
            let error = error.as_deref().unwrap_or("unknown");
            transcript.note(&format!("the model's API failed ({error}); retry {attempt}"));
        }
        Event::Assistant { message, .. } | Event::User { message } => {
            transcript.add_content("", &message.content, MESSAGE_TEXT)
        }
        Event::Result(result) if result.is_success() => transcript.note("finished"),
        Event::Result(result) => {
            // The CLI says `completed` for a failure that it has no other word for.
            let reason = result.terminal_reason.as_deref().filter(|reason| *reason != "completed").unwrap_or("error");
            transcript.note(&format!("stopped: {reason}"));
        }
        Event::RateLimit { .. } => {}
    }
}

impl Transcript<'_> {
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
                    CALL,
                    &format!("{name}: {}", telling.map_or_else(|| input.to_string(), Into::into)),
                    TOOL_TEXT,
                );
            }
            Block::ToolResult { content: Some(content), is_error } => {
                self.add_content(if *is_error == Some(true) { FAILED_OUTPUT } else { OUTPUT }, content, TOOL_TEXT);
            }
            Block::ToolResult { content: None, .. } | Block::Other => {}
        }
    }
}
