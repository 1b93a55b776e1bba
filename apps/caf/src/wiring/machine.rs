//! What runs on this machine: git, the sandbox and the runners.

use std::sync::Arc;

use caf_adapters::claude::Credential;
use caf_adapters::git::{Committer, Git, GitSettings, GitToken};
use caf_adapters::sandbox::Sandbox;
use caf_adapters::token::{Tokens, site_of};
use caf_domain::Redactor;
use caf_ports::{AgentRunner, Result};
use secrecy::ExposeSecret;

use super::runners::{Runners, agent_settings, claude_settings};
use crate::config::{Config, GitHubAuth, GitHubConfig};
use crate::site::sandbox_settings;

pub struct Machine {
    pub git: Git,
    pub sandbox: Sandbox,
    pub agents: Arc<dyn AgentRunner>,
    /// Also hides the user's `claude` login, if agents use that.
    pub redactor: Redactor,
}

impl Machine {
    /// Fails unless each part works. `agents` takes the place of every runner.
    pub async fn check(config: &Config, agents: Option<Arc<dyn AgentRunner>>) -> Result<Self> {
        let claude = claude_settings(config);
        let login = match (&claude.credential, &agents) {
            (Credential::Login(login), None) => login.secret(),
            _ => None,
        };
        let redactor = config.redactor();
        redactor.learn(login.map(|secret| secret.expose_secret().to_owned()));

        let sandbox = Sandbox::new(sandbox_settings(config, redactor.clone())).await?;
        let git = git(config, redactor.clone(), Some(&sandbox))?;
        git.check().await?;
        let agents = match agents {
            Some(own) => own,
            None => Arc::new(Runners::check(config, &sandbox).await?),
        };
        Ok(Self { git, sandbox, agents, redactor })
    }
}

/// `sandbox` is where checks run. Give `None` if this `Git` will lay no check tree.
pub fn git(config: &Config, redactor: Redactor, sandbox: Option<&Sandbox>) -> Result<Git> {
    let gitlab = config.gitlab.as_ref().map(|it| GitToken { site: it.site(), source: Arc::new(it.token.clone()) });
    let github = config.github.as_ref().map(|github| github_token(github, &redactor)).transpose()?;
    Ok(Git::new(GitSettings {
        dirs: config.projects.iter().map(|entry| (entry.project.name.clone(), entry.workspace.clone())).collect(),
        persistent: config.workspace.persistent,
        spare: config.workspace.spare_checkouts,
        sandbox_mounts_trees: sandbox.is_some_and(Sandbox::mounts_trees),
        agent_settings: agent_settings(config),
        committer: Committer {
            name: config.workspace.author_name.clone(),
            email: config.workspace.author_email.clone(),
            signs_off: config.workspace.sign_off,
            signing_key: config.workspace.signing_key_file.clone(),
        },
        tokens: gitlab.into_iter().chain(github).collect(),
        redactor,
    }))
}

#[cfg_attr(not(feature = "github"), allow(unused_variables))]
fn github_token(github: &GitHubConfig, redactor: &Redactor) -> Result<GitToken> {
    let source: Arc<dyn Tokens> = match &github.auth {
        GitHubAuth::Token(token) => Arc::new(token.clone()),
        #[cfg(feature = "github")]
        GitHubAuth::App(_) => super::services::github(&Default::default(), github, redactor)?.tokens(),
        #[cfg(not(feature = "github"))]
        GitHubAuth::App(_) => return Err(super::missing_feature("github")),
    };
    let mut site = site_of(&github.api_url);
    site.set_path("/");
    Ok(GitToken { site, source })
}
