//! Tries the CLI and its key, without starting an agent.

use std::time::Duration;

use caf_domain::Failure;
use caf_ports::{Result, Site};
use secrecy::ExposeSecret;

use super::install::CURE;
use super::{CodexRunner, CodexSettings, KEY_VARIABLE};
use crate::cli;
use crate::launcher::Launch;
use crate::sandbox::SandboxError;
use crate::web::{Http, Reply, checked_token, checked_url, extended};

/// The version that CAF is tested with. Older ones lack settings on which it relies.
const OLDEST: &str = "0.177.4";

impl CodexRunner {
    /// What the CLI says of its version when it is started as an agent is.
    pub async fn version(&self, site: &Site) -> Result<String> {
        cli::version(&self.sandbox, &self.install.program, &self.install.opened_at(site)).await
    }

    /// Refuses a CLI that is too old, or whose tools could not work.
    pub async fn check(&self) -> Result<()> {
        let refuse = |why: &str| Failure::refused(format!("{} {why}. {CURE}", self.install.program.display()));
        // The CLI writes to its home even for this.
        let home = tempfile::tempdir().map_err(SandboxError::Io)?;
        let launch = Launch::new(&self.install.program, Duration::from_mins(1))
            .arg("--version")
            .env("PATH", self.sandbox.settings().host.search_path())
            .env("HOME", home.path())
            .dir(home.path());
        let output = launch.output(1 << 16).await.map_err(|error| refuse(&format!("cannot be run: {error}")))?;
        let said = String::from_utf8_lossy(&output.stdout);
        let Some(version) = said.split_whitespace().find(|word| numbers(word).is_some()) else {
            return Err(refuse(
                format!("does not tell its version. {}", output.stderr).trim_end_matches(['.', ' ', '\n']),
            ));
        };
        if numbers(version) < numbers(OLDEST) {
            return Err(refuse(&format!("is version {version}, and CAF needs codex {OLDEST} or later")));
        }
        if !self.install.tool_host().is_file() {
            return Err(refuse("has no `codex-code-mode-host` beside it, without which none of its tools work"));
        }
        Ok(())
    }
}

/// Reads `1.2.3`, or `1.2.3-alpha.4`.
fn numbers(version: &str) -> Option<[u64; 3]> {
    let mut parts = version.split(['.', '-', '+']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next()??])
}

impl CodexSettings {
    /// Sends the Responses API an empty request, which costs nothing: it is refused as invalid once the key has been
    /// accepted. `Ok(false)` if the answer tells neither way.
    pub async fn is_accepted(&self, http: &Http) -> Result<bool> {
        let base = self.base_url.as_str();
        let Ok(url) = checked_url(base, "codex.baseUrl") else { return Ok(false) };
        let key = checked_token(&self.api_key, KEY_VARIABLE)?;
        let request = http.client(&url)?.post(extended(url, &["responses"])).bearer_auth(key.expose_secret());
        match Reply::fetch(base, request.json(&serde_json::json!({}))).await?.head.status.as_u16() {
            400 | 422 => Ok(true),
            401 => Err(Failure::refused(format!("{base} rejected {KEY_VARIABLE}. Put a new one in .env."))),
            _ => Ok(false),
        }
    }
}
