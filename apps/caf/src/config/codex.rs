use std::path::PathBuf;

use secrecy::SecretString;
use url::Url;

use super::known_url;

/// OpenAI's `codex` CLI.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CodexConfig {
    /// `codex.command`: a path, or a name on `PATH`.
    pub command: PathBuf,
    /// `codex.baseUrl`: the address that `/responses` follows.
    pub base_url: Url,
    /// `CODEX_API_KEY`. CAF adds it to agents' requests, and they never hold it.
    pub api_key: SecretString,
    /// `codex.model`, for each agent that has no model of its own. It needs a price.
    pub model: String,
}

impl CodexConfig {
    /// The defaults, for OpenAI's own API.
    pub fn new(api_key: SecretString) -> Self {
        let base_url = known_url("https://api.openai.com/v1");
        Self { command: "codex".into(), base_url, api_key, model: "gpt-6.3-astra".into() }
    }
}
