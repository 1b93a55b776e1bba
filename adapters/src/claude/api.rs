//! The Messages API, as the gateway needs to know it.

use async_trait::async_trait;
use caf_domain::Usage;
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::Url;

use super::credential::{Keyring, Kind};
use crate::gateway::{self, FETCHES, Progress, Provider};
use crate::web::authorization;

const MESSAGES: &str = "/v1/messages";
const COUNT_TOKENS: &str = "/v1/messages/count_tokens";

/// Other headers could tell a gateway on the way to send the credential elsewhere.
const HEADERS: [&str; 5] = ["accept", "content-type", "user-agent", "x-app", "x-client-request-id"];
const HEADER_PREFIXES: [&str; 3] = ["anthropic-", "x-claude-", "x-stainless-"];

pub(super) struct MessagesApi {
    pub base_url: Url,
    pub keyring: Keyring,
    /// The user's own `ANTHROPIC_CUSTOM_HEADERS`.
    pub own_headers: HeaderMap,
}

#[async_trait]
impl Provider for MessagesApi {
    fn base_url(&self) -> &Url {
        &self.base_url
    }

    fn serves(&self, path: &str) -> bool {
        [MESSAGES, COUNT_TOKENS].contains(&path)
    }

    fn charges_for(&self, path: &str) -> bool {
        path == MESSAGES
    }

    fn passes_header(&self, name: &str) -> bool {
        HEADERS.contains(&name) || HEADER_PREFIXES.iter().any(|start| name.starts_with(start))
    }

    fn model_of(&self, body: &[u8]) -> Result<String, String> {
        let request: Request =
            serde_json::from_slice(body).map_err(|error| format!("The request is malformed: {error}"))?;
        let has_servers = request.mcp_servers.is_some_and(|servers| !servers.is_empty());
        if has_servers || request.messages.0 || request.system.0 || request.tools.0 {
            return Err(FETCHES.into());
        }
        Ok(request.model)
    }

    async fn authorize(&self, headers: &mut HeaderMap) -> Result<SecretString, String> {
        let (kind, secret) = self.keyring.current().await.ok_or("The claude login is gone. Run `claude` to log in.")?;
        let (name, scheme) = if kind == Kind::Token { (AUTHORIZATION.as_str(), "Bearer ") } else { ("x-api-key", "") };
        headers.extend(self.own_headers.clone());
        headers.insert(
            name,
            authorization(scheme, &secret).map_err(|_| "The model's credential is not one line of text.")?,
        );
        Ok(secret)
    }

    fn read(&self, json: &[u8], progress: &mut Progress) {
        let Ok(event) = serde_json::from_slice::<Event>(json) else { return };
        if let Some(Delta { text, thinking, partial_json }) = event.delta {
            progress.written += [text, thinking, partial_json].iter().flatten().map(|it| it.len() as u64).sum::<u64>();
        }
        // The API can fail after it has answered 200. If the model has not begun by then, nothing is billed.
        if event.error.is_some() && progress.usage.is_none() {
            (progress.usage, progress.is_final) = (Some(Usage::default()), true);
        }
        // The event that starts a stream has its figures inside. The last event, and a whole reply, have their own.
        progress.is_final |= event.usage.is_some();
        if let Some(figures) = event.usage.or(event.message.and_then(|message| message.usage)) {
            figures.update(progress.usage.get_or_insert_default());
        }
    }

    fn error(&self, status: StatusCode, message: &str) -> String {
        let kind = match status.as_u16() {
            400 => "invalid_request_error",
            401 => "authentication_error",
            402 => "billing_error",
            404 => "not_found_error",
            413 => "request_too_large",
            _ => "api_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}}).to_string()
    }
}

#[derive(Deserialize)]
struct Request {
    model: String,
    mcp_servers: Option<Vec<IgnoredAny>>,
    #[serde(default)]
    messages: Fetches,
    #[serde(default)]
    system: Fetches,
    #[serde(default)]
    tools: Fetches,
}

/// A message, a block of its content, a block's source, or a tool.
#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    content: Fetches,
    #[serde(default)]
    source: Fetches,
}

impl gateway::Part for Part {
    fn fetches(self) -> bool {
        self.content.0 || self.source.0 || self.kind.is_some_and(|kind| kind == "url" || kind.starts_with("web_fetch"))
    }
}

type Fetches = gateway::Fetches<Part>;

#[derive(Deserialize)]
struct Event {
    message: Option<Message>,
    usage: Option<Figures>,
    delta: Option<Delta>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Message {
    usage: Option<Figures>,
}

#[derive(Deserialize)]
struct Delta {
    text: Option<String>,
    thinking: Option<String>,
    partial_json: Option<String>,
}

/// Each is a total so far. A later event may leave one out, or give zero for it.
#[derive(Deserialize)]
struct Figures {
    input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<CacheWrites>,
    output_tokens: Option<u64>,
    server_tool_use: Option<ServerTools>,
}

#[derive(Deserialize)]
struct CacheWrites {
    ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct ServerTools {
    web_search_requests: Option<u64>,
}

impl Figures {
    fn update(self, usage: &mut Usage) {
        let raise = |total: &mut u64, figure: Option<u64>| *total = figure.unwrap_or_default().max(*total);
        raise(&mut usage.input, self.input_tokens);
        raise(&mut usage.cached_input, self.cache_read_input_tokens);
        raise(&mut usage.long_cache_write, self.cache_creation.and_then(|it| it.ephemeral_1h_input_tokens));
        let short = self.cache_creation_input_tokens.map(|all| all.saturating_sub(usage.long_cache_write));
        raise(&mut usage.short_cache_write, short);
        raise(&mut usage.output, self.output_tokens);
        raise(&mut usage.web_searches, self.server_tool_use.and_then(|it| it.web_search_requests));
    }
}
