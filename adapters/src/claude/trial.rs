//! Tries the CLI and its credential, without starting an agent.

use caf_domain::Failure;
use caf_ports::{Result, Site};

use super::ClaudeRunner;
use crate::cli;

impl ClaudeRunner {
    /// What the CLI says of its version when it is started as an agent is.
    pub async fn version(&self, site: &Site) -> Result<String> {
        cli::version(&self.sandbox, &self.program, site).await
    }
}

impl super::Credential {
    /// Sends the Messages API an empty request, which costs nothing: it is refused as invalid once the credential has
    /// been accepted. `Ok(false)` if the answer tells neither way. `anthropic` is the address of Anthropic's own API.
    pub async fn is_accepted(&self, http: &crate::web::Http, anthropic: &str) -> Result<bool> {
        use secrecy::ExposeSecret;

        use crate::web::{Reply, checked_token, checked_url};

        let (base, secret, variable) = match self {
            Self::OauthToken(token) => (anthropic, token, "CLAUDE_CODE_OAUTH_TOKEN"),
            Self::ApiKey(key) => (anthropic, key, "ANTHROPIC_API_KEY"),
            Self::Gateway { base_url, key } => (base_url.as_str(), key, "OPENAI_API_KEY"),
            Self::Login(_) => return Ok(false),
        };
        // The CLI also takes a gateway on plain HTTP, to which CAF itself sends no key.
        let Ok(url) = checked_url(&format!("{base}/v1/messages"), "openai.baseUrl") else { return Ok(false) };
        let secret = checked_token(secret, variable)?;
        let request = http.client(&url)?.post(url).header("anthropic-version", "2023-06-01");
        let request = match self {
            Self::OauthToken(_) => {
                request.bearer_auth(secret.expose_secret()).header("anthropic-beta", "oauth-2025-04-20")
            }
            _ => request.header("x-api-key", secret.expose_secret()),
        };
        match Reply::fetch(base, request.json(&serde_json::json!({}))).await?.head.status.as_u16() {
            400 | 422 => Ok(true),
            401 => Err(Failure::refused(format!("{base} rejected {variable}. Put a new one in .env."))),
            _ => Ok(false),
        }
    }
}
