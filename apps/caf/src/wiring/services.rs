//! GitHub, GitLab, Linear, Jira, Slack and Telegram, each behind its feature.
#![cfg_attr(
    not(all(
        feature = "server",
        feature = "github",
        feature = "gitlab",
        feature = "jira",
        feature = "linear",
        feature = "slack",
        feature = "telegram"
    )),
    allow(unused, reason = "each service uses a part of this")
)]

use std::sync::{Arc, OnceLock};
use std::time::Duration;

#[cfg(any(feature = "slack", feature = "telegram"))]
use caf_adapters::chat::Chat;
#[cfg(feature = "github")]
use caf_adapters::github::{GitHub, GitHubWebhook};
#[cfg(feature = "gitlab")]
use caf_adapters::gitlab::{GitLab, GitLabWebhook};
#[cfg(feature = "jira")]
use caf_adapters::jira::{Jira, JiraWebhook, Workflow};
#[cfg(feature = "linear")]
use caf_adapters::linear::{Linear, LinearWebhook, ReadyState};
use caf_domain::RepoName;
use caf_domain::triage::Projects;
use caf_ports::{GitHosts, Observer, Poller, Result, Tracker, Webhook};

use crate::Config;
use crate::config::GitHubAuth;

/// The clients that all workers of a `Caf` share, so that it can flush them at the end.
#[derive(Default)]
pub struct Services {
    #[cfg(feature = "telegram")]
    telegram: OnceLock<Arc<Chat>>,
    #[cfg(feature = "slack")]
    slack: OnceLock<Arc<Chat>>,
}

#[derive(Default)]
pub struct Connected {
    pub git_hosts: GitHosts,
    pub trackers: Vec<Arc<dyn Tracker>>,
    pub pollers: Vec<Arc<dyn Poller>>,
    pub observers: Vec<Arc<dyn Observer>>,
}

impl Services {
    pub fn connect(&self, config: &Config) -> Result<Connected> {
        let mut connected = Connected::default();
        #[cfg(any(
            feature = "github",
            feature = "gitlab",
            feature = "jira",
            feature = "linear",
            feature = "slack",
            feature = "telegram"
        ))]
        let http = caf_adapters::web::Http::default();
        let projects = config.rules();

        #[cfg(feature = "github")]
        if let Some(settings) = &config.github {
            let github = Arc::new(github(&http, settings, &config.redactor())?);
            for (repo, bases) in repositories(&projects, None) {
                connected.pollers.push(Arc::new(github.poller(repo, &settings.ready_label).following(bases)));
            }
            connected.trackers.push(github.clone());
            connected.git_hosts = connected.git_hosts.with(None, github);
        }
        #[cfg(feature = "gitlab")]
        if let Some(settings) = &config.gitlab {
            let gitlab = GitLab::new(&http, settings.api_url.as_str(), &settings.token, &settings.ready_label)?;
            let gitlab = Arc::new(gitlab.with_labels(settings.labels.clone()).with_redactor(config.redactor()));
            let name = gitlab.name();
            for (repo, bases) in repositories(&projects, Some(&name.0)) {
                connected.pollers.push(Arc::new(gitlab.poller(repo).following(bases)));
            }
            connected.trackers.push(gitlab.clone());
            connected.git_hosts = connected.git_hosts.with(Some(&name.0), gitlab);
        }
        #[cfg(feature = "linear")]
        if let Some(settings) = &config.linear {
            let linear = Linear::new(&http, settings.api_url.as_str(), &settings.api_key)?
                .with_states(settings.states.clone(), ready_state(settings));
            let prefixes = projects.0.iter().map(|project| project.prefix.clone());
            connected.pollers.push(Arc::new(linear.poller(ready_state(settings), prefixes)));
            connected.trackers.push(Arc::new(linear));
        }
        #[cfg(feature = "jira")]
        if let Some(settings) = &config.jira {
            let workflow = Workflow { ready: settings.ready_status.clone(), states: settings.states.clone() };
            let jira = Jira::new(
                &http,
                settings.site_url.as_str(),
                settings.api_url.as_ref().map(url::Url::as_str),
                &settings.email,
                &settings.api_token,
                workflow,
            )?;
            connected.pollers.push(Arc::new(jira.poller(projects.0.iter().map(|project| project.prefix.clone()))));
            connected.trackers.push(Arc::new(jira));
        }
        #[cfg(feature = "telegram")]
        if let Some(settings) = &config.telegram {
            let (url, wording) = (settings.api_url.as_str(), caf_domain::text::notice);
            let telegram = Chat::telegram(&http, url, &settings.token, &settings.chat_id, wording)?;
            connected.observers.push(self.telegram.get_or_init(|| telegram.into()).clone());
        }
        #[cfg(feature = "slack")]
        if let Some(webhook_url) = &config.slack {
            let slack = Chat::slack(&http, webhook_url, caf_domain::text::alert)?;
            connected.observers.push(self.slack.get_or_init(|| slack.into()).clone());
        }
        Ok(connected)
    }

    pub async fn flush(&self) {
        #[cfg(feature = "telegram")]
        if let Some(telegram) = self.telegram.get() {
            telegram.flush(Duration::from_secs(2)).await;
        }
        #[cfg(feature = "slack")]
        if let Some(slack) = self.slack.get() {
            slack.flush(Duration::from_secs(2)).await;
        }
    }
}

/// Each repository on this git host once, with the base branches whose moves its projects follow.
fn repositories(projects: &Projects, host: Option<&str>) -> Vec<(RepoName, Vec<String>)> {
    let firsts = projects.0.iter().filter(|project| projects.of_repo(&project.repo) == Some(project));
    let with_bases = |repo: &RepoName| {
        let following = projects.0.iter().filter(|it| it.repo.is(repo) && it.policy.resolve_conflicts);
        (repo.clone(), following.map(|it| it.base_branch.clone()).collect())
    };
    firsts.map(|project| &project.repo).filter(|repo| repo.host() == host).map(with_bases).collect()
}

#[cfg(feature = "github")]
pub fn github(
    http: &caf_adapters::web::Http,
    settings: &crate::config::GitHubConfig,
    redactor: &caf_domain::Redactor,
) -> Result<GitHub> {
    let github = match &settings.auth {
        GitHubAuth::App(app) => GitHub::as_app(http, settings.api_url.as_str(), &app.id, &app.private_key, redactor)?,
        GitHubAuth::Token(token) => GitHub::new(http, settings.api_url.as_str(), token)?,
    };
    Ok(github.with_labels(settings.labels.clone()).with_redactor(redactor.clone()))
}

#[cfg(feature = "linear")]
fn ready_state(settings: &crate::config::LinearConfig) -> ReadyState {
    ReadyState { id: settings.ready_state_id.clone(), name: settings.ready_state.clone() }
}

#[cfg(feature = "server")]
pub fn webhooks(config: &Config) -> Vec<Arc<dyn Webhook>> {
    let mut webhooks: Vec<Arc<dyn Webhook>> = Vec::new();
    #[cfg(feature = "github")]
    if let Some(github) = &config.github {
        webhooks.push(Arc::new(GitHubWebhook::new(
            github.webhook_secret.clone(),
            &github.ready_label,
            github.dedupe_for,
        )));
    }
    #[cfg(feature = "gitlab")]
    if let Some(gitlab) = &config.gitlab {
        let secret = gitlab.webhook_secret.clone();
        webhooks.push(Arc::new(GitLabWebhook::new(secret, &gitlab.ready_label, gitlab.dedupe_for)));
    }
    #[cfg(feature = "linear")]
    if let Some(linear) = &config.linear {
        let (secret, state) = (linear.webhook_secret.clone(), ready_state(linear));
        webhooks.push(Arc::new(LinearWebhook::new(secret, state, linear.tolerance, linear.dedupe_for)));
    }
    #[cfg(feature = "jira")]
    if let Some(jira) = &config.jira {
        let (secret, site) = (jira.webhook_secret.clone(), jira.site_url.clone());
        webhooks.push(Arc::new(JiraWebhook::new(secret, site, &jira.ready_status, jira.dedupe_for)));
    }
    webhooks
}
