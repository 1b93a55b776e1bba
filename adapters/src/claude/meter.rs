//! Estimates what a running CLI has spent. The CLI reports its cost only at the end, and never if it is killed.

use std::collections::VecDeque;

use caf_domain::Usd;

use super::events::{Block, Content, Message};

/// A reply arrives as one event per block, interleaved with other subagents' replies. Recent ids are kept so that each
/// reply's input is counted once.
const REPLIES_REMEMBERED: usize = 64;
const BYTES_PER_TOKEN: u64 = 4;

#[derive(Debug, Default)]
pub(super) struct Meter {
    latest_replies: VecDeque<String>,
    dollars: f64,
}

impl Meter {
    /// Adds an `assistant` event. Its usage figures predate the reply, so output tokens are estimated from the length.
    pub fn add(&mut self, message: &Message) {
        let (Some(id), Some(usage)) = (&message.id, &message.usage) else { return };
        let tokens = |count: Option<u64>| count.unwrap_or_default() as f64;
        // Each kind of token is priced as a multiple of plain input.
        let mut as_input = 5.0 * (length(&message.content) / BYTES_PER_TOKEN) as f64;
        if !self.latest_replies.contains(id) {
            self.latest_replies.truncate(REPLIES_REMEMBERED);
            self.latest_replies.push_front(id.clone());
            as_input += tokens(usage.input_tokens)
                + 1.25 * tokens(usage.cache_creation_input_tokens)
                + 0.05 * tokens(usage.cache_read_input_tokens);
        }
        self.dollars += as_input * dollars_per_million(message.model.as_deref().unwrap_or_default()) / 1e6;
    }

    pub fn total(&self) -> Usd {
        Usd::from_dollars(self.dollars)
    }
}

/// The price of input tokens for each family's default model in the pinned CLI. Like the CLI, it prices an unknown
/// model as Opus.
fn dollars_per_million(model: &str) -> f64 {
    match model {
        _ if model.contains("haiku") => 0.1,
        _ if model.contains("sonnet") => 2.0,
        _ => 4.0,
    }
}

fn length(content: &Content) -> u64 {
    let of_block = |block: &Block| match block {
        Block::Text { text } | Block::Thinking { thinking: text } => text.len(),
        Block::ToolUse { input, .. } => input.to_string().len(),
        Block::ToolResult { .. } | Block::Other => 0,
    };
    match content {
        Content::Text(text) => text.len() as u64,
        Content::Blocks(blocks) => blocks.iter().map(of_block).sum::<usize>() as u64,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reply_of_several_blocks_pays_for_its_input_once() {
        let usage = json!({"input_tokens": 1000, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 300});
        let mut meter = Meter::default();
        for (id, kind) in [("one", "thinking"), ("other", "text"), ("one", "text")] {
            let content = json!([{"type": kind, kind: "word".repeat(100)}]);
            let message = json!({"id": id, "model": "claude-opus-5-6", "usage": usage, "content": content});
            meter.add(&serde_json::from_value(message).unwrap());
        }
        assert_eq!(meter.total(), Usd(2 * 5060 + 3 * 2000));
    }
}
