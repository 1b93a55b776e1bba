//! The CLIs that run agents.

use std::collections::BTreeMap;
use std::path::PathBuf;

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings, Credential, Login};
use caf_adapters::codex::{self, CodexRunner, CodexSettings};
use caf_adapters::sandbox::Sandbox;
use caf_domain::{Agent, AgentCall, AgentExit, Failure, Runner};
use caf_ports::{AgentRunner, AgentStart, Result, Site, async_trait};
use secrecy::ExposeSecret;

use crate::config::{Config, ModelCredential};

/// Hands each call to its runner.
pub struct Runners(BTreeMap<Runner, Box<dyn AgentRunner>>);

impl Runners {
    /// Fails unless each runner that a project uses can run its agents.
    pub async fn check(config: &Config, sandbox: &Sandbox) -> Result<Self> {
        let mut runners = BTreeMap::<_, Box<dyn AgentRunner>>::new();
        if config.uses(Runner::Claude) {
            runners.insert(Runner::Claude, Box::new(claude_runner(config, sandbox)?));
        }
        if config.uses(Runner::Codex) {
            runners.insert(Runner::Codex, Box::new(codex_runner(config, sandbox).await?));
        }
        Ok(Self(runners))
    }
}

#[async_trait]
impl AgentRunner for Runners {
    async fn can_continue(&self, site: &Site, call: &AgentCall) -> bool {
        let Some(runner) = self.0.get(&call.runner) else { return false };
        runner.can_continue(site, call).await
    }

    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit> {
        let unknown = || Failure::refused(format!("The runner {} is not configured.", start.call.runner));
        self.0.get(&start.call.runner).ok_or_else(unknown)?.run(start).await
    }
}

/// The paths from which the runners in use load a repository's settings.
pub fn agent_settings(config: &Config) -> Vec<&'static str> {
    let all = [(Runner::Claude, caf_adapters::claude::SETTINGS), (Runner::Codex, codex::SETTINGS)];
    all.into_iter().filter(|(runner, _)| config.uses(*runner)).flat_map(|(_, paths)| paths).copied().collect()
}

pub fn claude_runner(config: &Config, sandbox: &Sandbox) -> Result<ClaudeRunner> {
    ClaudeRunner::new(claude_settings(config), sandbox).map_err(Failure::refused)
}

pub async fn codex_runner(config: &Config, sandbox: &Sandbox) -> Result<CodexRunner> {
    for project in config.projects.iter().map(|entry| &entry.project) {
        if project.policy.restrict_validator && project.runner_of(Agent::Validator) == Runner::Codex {
            codex::check_commands(&project.policy.allowed_commands)?;
        }
    }
    let runner = CodexRunner::new(codex_settings(config)?, sandbox)?;
    runner.check().await.map(|()| runner)
}

pub fn codex_settings(config: &Config) -> Result<CodexSettings> {
    let no_key = || Failure::refused("An agent's runner is codex, which needs an OpenAI API key. Set CODEX_API_KEY.");
    let codex = config.codex.clone().filter(|codex| !codex.api_key.expose_secret().is_empty()).ok_or_else(no_key)?;
    Ok(CodexSettings {
        command: codex.command,
        base_url: codex.base_url,
        api_key: codex.api_key,
        model: codex.model,
        prices: config.prices.clone(),
    })
}

pub fn claude_settings(config: &Config) -> ClaudeSettings {
    ClaudeSettings {
        command: config.claude.command.clone(),
        credential: credential(config),
        prices: config.prices.clone(),
    }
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
