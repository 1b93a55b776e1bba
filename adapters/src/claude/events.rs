//! The lines of the CLI's `stream-json` output, as far as CAF reads them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Event {
    System(System),
    Assistant {
        message: Message,
        /// The error code, such as `billing_error`, if the CLI generated this message for a failed request.
        error: Option<String>,
    },
    User {
        message: Message,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    Result(ResultEvent),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub(super) enum System {
    Init { model: Option<String> },
    ApiRetry { attempt: u32, error: Option<String> },
}

#[derive(Debug, Deserialize)]
pub(super) struct Message {
    pub content: Content,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    ToolUse {
        name: String,
        input: Value,
    },
    ToolResult {
        content: Option<Content>,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RateLimit {
    pub status: String,
    /// Seconds since the epoch.
    pub resets_at: Option<f64>,
}

/// The `result` event.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ResultEvent {
    pub is_error: Option<bool>,
    pub subtype: Option<String>,
    pub terminal_reason: Option<String>,
    pub api_error_status: Option<u16>,
    pub result: Value,
    pub errors: Value,
    pub total_cost_usd: Option<f64>,
    #[serde(rename = "modelUsage")]
    pub model_usage: Option<BTreeMap<String, ModelUsage>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ModelUsage {
    pub cost_basis: Option<String>,
}

impl ResultEvent {
    pub fn is_success(&self) -> bool {
        self.is_error == Some(false)
    }

    /// The CLI's human-readable message.
    pub fn prose(&self) -> String {
        let errors = self.errors.as_array().into_iter().flatten();
        [&self.result].into_iter().chain(errors).filter_map(Value::as_str).collect::<Vec<_>>().join("; ")
    }
}
