//! The Responses API, as the gateway needs to know it.

use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{Prices, Usage};
use caf_ports::Result;
use http::header::AUTHORIZATION;
use http::response::Parts;
use http::{HeaderMap, StatusCode};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use super::fault::Fault;
use super::{KEY_VARIABLE, request};
use crate::gateway::{Progress, Provider};
use crate::web::{authorization, checked_token};

/// Other headers could bill another project, or tell a gateway on the way to send the key elsewhere.
const HEADERS: [&str; 8] = [
    "accept",
    "content-type",
    "originator",
    "session-id",
    "thread-id",
    "user-agent",
    "x-client-request-id",
    "x-openai-internal-codex-responses-lite",
];
const HEADER_PREFIX: &str = "x-codex-";

pub(super) struct ResponsesApi {
    base_url: Url,
    key: SecretString,
    prices: Arc<Prices>,
    replies: watch::Sender<Replies>,
}

/// What the provider has answered in one attempt.
#[derive(Debug, Clone, Default)]
pub(super) struct Replies {
    /// What was wrong with the latest reply.
    pub fault: Option<Fault>,
    /// How many were completed.
    pub count: u64,
    /// The model has called a tool.
    pub has_tool_call: bool,
}

impl ResponsesApi {
    pub fn new(base_url: Url, key: &SecretString, prices: Arc<Prices>) -> Result<(Self, watch::Receiver<Replies>)> {
        let (replies, watched) = watch::channel(Replies::default());
        Ok((Self { base_url, key: checked_token(key, KEY_VARIABLE)?, prices, replies }, watched))
    }

    fn note(&self, fault: Option<Fault>) {
        self.replies.send_modify(|replies| {
            // The CLI is being ended for a lasting fault, so that one stands.
            if !replies.fault.as_ref().is_some_and(|fault| fault.lasts) {
                replies.fault = fault;
            }
        });
    }

    /// Reads the figures and the error of a reply that has ended.
    fn finish(&self, response: Response, progress: &mut Progress) {
        let fault = (!response.error.is_null()).then(|| Fault::in_stream(&response.error));
        // A failure is free if the model had not begun.
        let free = (fault.is_some() && progress.written == 0).then(Usage::default);
        progress.usage = response.usage.map(Usage::from).or(free);
        progress.is_final = progress.usage.is_some();
        self.replies.send_modify(|replies| replies.count += u64::from(fault.is_none()));
        self.note(fault);
    }
}

#[async_trait]
impl Provider for ResponsesApi {
    fn base_url(&self) -> &Url {
        &self.base_url
    }

    fn serves(&self, path: &str) -> bool {
        path == "/responses"
    }

    fn charges_for(&self, _: &str) -> bool {
        true
    }

    fn passes_header(&self, name: &str) -> bool {
        HEADERS.contains(&name) || name.starts_with(HEADER_PREFIX)
    }

    fn model_of(&self, body: &[u8]) -> Result<String, String> {
        let model = request::model_of(body)?;
        match self.prices.given(&model) {
            Some(_) => Ok(model),
            None => Err("CAF passes on requests only for the models in budget.prices.".into()),
        }
    }

    async fn authorize(&self, headers: &mut HeaderMap) -> Result<SecretString, String> {
        headers.insert(AUTHORIZATION, authorization("Bearer ", &self.key).map_err(|error| error.to_string())?);
        Ok(self.key.clone())
    }

    fn read(&self, json: &[u8], progress: &mut Progress) {
        let Ok(event) = serde_json::from_slice::<Event>(json) else { return };
        progress.written += event.delta.as_str().map_or(0, str::len) as u64;
        if event.item.is_some_and(|item| item.kind.ends_with("_call")) {
            self.replies.send_modify(|replies| replies.has_tool_call = true);
        }
        match event.kind.as_deref() {
            Some("response.completed" | "response.incomplete" | "response.failed") => {
                self.finish(event.response.unwrap_or_default(), progress);
            }
            Some("error") => {
                let error = event.error.unwrap_or_else(|| json!({"code": event.code, "message": event.message}));
                self.finish(Response { usage: None, error }, progress);
            }
            Some(_) => {}
            // A reply that is no stream.
            None => self.finish(Response { usage: event.usage, error: event.error.unwrap_or_default() }, progress),
        }
    }

    fn error(&self, status: StatusCode, message: &str) -> String {
        let kind = if status.is_server_error() { "server_error" } else { "invalid_request_error" };
        json!({"error": {"type": kind, "message": message}}).to_string()
    }

    /// A reply counts as broken off until its last event has come.
    fn sending(&self) {
        self.unanswered("The model's reply broke off.");
    }

    fn unanswered(&self, why: &str) {
        self.note(Some(Fault::outage(why)));
    }

    fn rejected(&self, head: &Parts, body: &str) {
        self.note(Some(Fault::of_reply(head, body)));
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    kind: Option<String>,
    response: Option<Response>,
    item: Option<Item>,
    delta: Value,
    usage: Option<Figures>,
    error: Option<Value>,
    code: Value,
    message: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    usage: Option<Figures>,
    error: Value,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Figures {
    /// It includes what was read from the cache, or written to it.
    input_tokens: u64,
    input_tokens_details: Option<Cache>,
    /// It includes the reasoning.
    output_tokens: u64,
}

#[derive(Default, Deserialize)]
struct Cache {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl From<Figures> for Usage {
    fn from(Figures { input_tokens, input_tokens_details, output_tokens }: Figures) -> Self {
        let cache = input_tokens_details.unwrap_or_default();
        let cached_input = cache.cached_tokens.unwrap_or_default().min(input_tokens);
        let short_cache_write = cache.cache_write_tokens.unwrap_or_default().min(input_tokens - cached_input);
        let input = input_tokens - cached_input - short_cache_write;
        Self { input, cached_input, short_cache_write, output: output_tokens, ..Self::default() }
    }
}
