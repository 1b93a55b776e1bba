//! The outside services, each with its credential.

use std::collections::BTreeMap;
use std::time::Duration;

use caf_domain::TicketPhase;
use secrecy::SecretString;
use url::Url;

use super::DAY;

/// GitHub, as git host and tracker.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GitHubConfig {
    /// `github.apiUrl`
    pub api_url: Url,
    /// How CAF signs in.
    pub auth: GitHubAuth,
    /// `GITHUB_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `github.readyLabel`
    pub ready_label: String,
    /// `github.labels`
    pub labels: BTreeMap<TicketPhase, String>,
    /// `github.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl GitHubConfig {
    /// The defaults, for github.com with a personal token.
    pub fn new(token: SecretString) -> Self {
        Self::with_auth(GitHubAuth::Token(token))
    }

    /// The defaults, for github.com.
    pub fn with_auth(auth: GitHubAuth) -> Self {
        let api_url = known_url("https://api.github.com");
        let (ready_label, labels) = ("ready-for-ai".into(), BTreeMap::new());
        Self { api_url, auth, webhook_secret: None, ready_label, labels, dedupe_for: DAY }
    }

    pub(crate) fn token(&self) -> Option<&SecretString> {
        if let GitHubAuth::Token(token) = &self.auth { Some(token) } else { None }
    }

    pub(crate) fn app(&self) -> Option<&GitHubApp> {
        if let GitHubAuth::App(app) = &self.auth { Some(app) } else { None }
    }
}

/// CAF's credential for GitHub's API, and for git.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum GitHubAuth {
    /// `GITHUB_TOKEN`
    Token(SecretString),
    /// CAF acts as this App.
    App(GitHubApp),
}

/// A GitHub App that is installed on every project's repository.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GitHubApp {
    /// `GITHUB_APP_ID`
    pub id: String,
    /// `GITHUB_APP_PRIVATE_KEY`, or what `GITHUB_APP_PRIVATE_KEY_FILE` holds: PKCS#1 or PKCS#8, in PEM.
    pub private_key: SecretString,
}

impl GitHubApp {
    /// `id` is the App ID or the Client ID.
    pub fn new(id: impl Into<String>, private_key: SecretString) -> Self {
        Self { id: id.into(), private_key }
    }
}

/// Linear, as a tracker.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LinearConfig {
    /// `linear.apiUrl`
    pub api_url: Url,
    /// `LINEAR_API_KEY`
    pub api_key: SecretString,
    /// `LINEAR_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `linear.readyStateId`
    pub ready_state_id: Option<String>,
    /// `linear.readyState`: a state's name, which matches in every team.
    pub ready_state: Option<String>,
    /// `linear.states`
    pub states: BTreeMap<TicketPhase, String>,
    /// `linear.webhookTimestampToleranceMs`
    pub tolerance: Duration,
    /// `linear.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl LinearConfig {
    /// The defaults. No ticket starts until it has a ready state.
    pub fn new(api_key: SecretString) -> Self {
        let (api_url, tolerance) = (known_url("https://api.linear.app/graphql"), Duration::from_mins(1));
        Self {
            api_url,
            api_key,
            webhook_secret: None,
            ready_state_id: None,
            ready_state: None,
            states: BTreeMap::new(),
            tolerance,
            dedupe_for: DAY,
        }
    }
}

/// Jira Cloud, as a tracker.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct JiraConfig {
    /// `jira.siteUrl`
    pub site_url: Url,
    /// `jira.apiUrl`: Atlassian's gateway for the site, which a token with scopes needs.
    pub api_url: Option<Url>,
    /// `JIRA_EMAIL`
    pub email: String,
    /// `JIRA_API_TOKEN`
    pub api_token: SecretString,
    /// `JIRA_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `jira.readyStatus`
    pub ready_status: String,
    /// `jira.states`
    pub states: BTreeMap<TicketPhase, String>,
    /// `jira.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl JiraConfig {
    /// The defaults.
    pub fn new(site_url: Url, email: String, api_token: SecretString) -> Self {
        let (ready_status, states) = (Self::READY_STATUS.into(), BTreeMap::new());
        Self { site_url, api_url: None, email, api_token, webhook_secret: None, ready_status, states, dedupe_for: DAY }
    }

    pub(crate) const READY_STATUS: &str = "Ready for AI";
}

/// Notices to a Telegram chat.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TelegramConfig {
    /// `telegram.apiUrl`
    pub api_url: Url,
    /// `TELEGRAM_BOT_TOKEN`
    pub token: SecretString,
    /// `TELEGRAM_CHAT_ID`
    pub chat_id: String,
}

impl TelegramConfig {
    /// The defaults.
    pub fn new(token: SecretString, chat_id: String) -> Self {
        Self { api_url: known_url("https://api.telegram.org"), token, chat_id }
    }
}

/// Redis, for the queue and optionally the store.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RedisConfig {
    /// `REDIS_URL`
    pub url: SecretString,
    /// `store.engine` is `redis`.
    pub holds_store: bool,
    /// Signs queued jobs. The server and every worker need the same one, and no agent may know it. The file loader uses
    /// `CAF_QUEUE_SECRET`, or else the git host's credential.
    pub shared_secret: SecretString,
    /// A private authority's certificate in PEM, for `rediss://` to trust.
    pub root_certificate: Option<Vec<u8>>,
}

impl RedisConfig {
    /// Only the queue is in Redis.
    pub fn new(url: SecretString, shared_secret: SecretString) -> Self {
        Self { url, holds_store: false, shared_secret, root_certificate: None }
    }
}

pub(crate) fn known_url(text: &'static str) -> Url {
    Url::parse(text).expect("the defaults' addresses are well formed")
}
