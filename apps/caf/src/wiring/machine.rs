//! What runs on this machine: git, the sandbox and `claude`.

use std::path::PathBuf;
use std::sync::Arc;

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings, Credential, Login};
use caf_adapters::git::{Git, GitSettings, GitToken};
use caf_adapters::sandbox::Sandbox;
use caf_domain::{Failure, Redactor};
use caf_ports::{AgentRunner, Result};
use secrecy::ExposeSecret;

use crate::config::{Config, GitHubConfig, ModelCredential};
use crate::site::sandbox_settings;

pub struct Machine {
    pub git: Git,
    pub sandbox: Sandbox,
    pub agents: Arc<dyn AgentRunner>,
    /// Knows the person's `claude` login too, if that is used.
    pub redactor: Redactor,
}

impl Machine {
    /// Fails unless each part works. `agents` takes the place of `claude`.
    pub async fn check(config: &Config, agents: Option<Arc<dyn AgentRunner>>) -> Result<Self> {
        let claude = claude_settings(config);
        let login = match (&claude.credential, &agents) {
            (Credential::Login(login), None) => login.secret(),
            _ => None,
        };
        let redactor = config.redactor().with(login.map(|secret| secret.expose_secret().to_owned()));

        let git = git(config, redactor.clone());
        git.check().await?;
        let sandbox = Sandbox::new(sandbox_settings(config, redactor.clone())).await?;
        let agents = match agents {
            Some(own) => own,
            None => Arc::new(ClaudeRunner::new(claude, &sandbox).map_err(Failure::refused)?),
        };
        Ok(Self { git, sandbox, agents, redactor })
    }
}

pub fn git(config: &Config, redactor: Redactor) -> Git {
    Git::new(GitSettings {
        dirs: config.projects.iter().map(|entry| (entry.project.name.clone(), entry.workspace.clone())).collect(),
        persistent: config.workspace.persistent,
        spare: config.workspace.spare_checkouts,
        author_name: config.workspace.author_name.clone(),
        author_email: config.workspace.author_email.clone(),
        token: config.github.as_ref().map(git_token),
        redactor,
    })
}

/// GitHub's own services have their API on `api.` before git's host. Enterprise Server has both on one.
fn git_token(github: &GitHubConfig) -> GitToken {
    let is_hosted = |host: &&str| *host == "github.com" || host.ends_with(".ghe.com");
    let hosted = github.api_url.host_str().and_then(|host| host.strip_prefix("api.")).filter(is_hosted);
    let host = hosted.and_then(|host| format!("https://{host}").parse().ok());
    GitToken { host: host.unwrap_or_else(|| github.api_url.clone()), value: github.token.clone() }
}

pub fn claude_settings(config: &Config) -> ClaudeSettings {
    ClaudeSettings { command: config.claude.command.clone(), credential: credential(config) }
}

fn credential(config: &Config) -> Credential {
    match config.claude.credential.clone() {
        Some(ModelCredential::OauthToken(token)) => Credential::OauthToken(token),
        Some(ModelCredential::ApiKey(key)) => Credential::ApiKey(key),
        Some(ModelCredential::Gateway { base_url, key }) => {
            Credential::Gateway { base_url: base_url.as_str().trim_end_matches('/').to_owned(), key }
        }
        None => {
            let config_dir = std::env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
            Credential::Login(Login::new(std::env::home_dir().unwrap_or_else(|| "/".into()), config_dir))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::known_url;

    #[test]
    fn the_token_goes_to_the_host_that_belongs_to_the_api() {
        for (api, git) in [
            ("https://api.github.com", "github.com"),
            ("https://api.acme.ghe.com", "acme.ghe.com"),
            ("https://api.acme.example/api/v3", "api.acme.example"),
        ] {
            let github = GitHubConfig { api_url: known_url(api), ..GitHubConfig::new("token".into()) };
            assert_eq!(git_token(&github).host.host_str(), Some(git));
        }
    }
}
