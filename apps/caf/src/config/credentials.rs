//! Lists every credential of a [`Config`], in each encoding in which it is sent.

use caf_adapters::token::{basic, forms};
use caf_domain::Redactor;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{Config, GitHubApp, GitHubConfig, ModelCredential, ProjectConfig};

/// A credential, after the variable that sets it.
type Named<'a> = (&'static str, &'a SecretString);

impl Config {
    /// Hides this config's credentials. Put your own logs through it too.
    pub fn redactor(&self) -> Redactor {
        let issued = self.issued_credentials().map(|(_, secret)| secret).chain(&self.other_credentials);
        let issued = issued.chain(self.redis.iter().map(|redis| &redis.shared_secret));
        let in_git_header = self.github.iter().filter_map(GitHubConfig::token);
        let in_git_header = in_git_header.chain(self.gitlab.iter().map(|gitlab| &gitlab.token)).flat_map(forms);
        let key_lines = self.github.iter().filter_map(GitHubConfig::app).flat_map(GitHubApp::key_lines);
        let in_jira_header = self.jira.iter().map(|jira| basic(&jira.email, &jira.api_token));
        let encoded = in_git_header.chain(key_lines.map(String::from)).chain(in_jira_header);
        let passed = self.projects.iter().flat_map(ProjectConfig::passed_credentials);
        self.redactor.learn(issued.map(exposed).chain(passed).chain(encoded));

        let of_redis = self.redis.iter().filter_map(|redis| redis_password(redis.url.expose_secret())).flatten();
        self.redactor.learn_chosen(self.chosen_credentials().map(|(_, secret)| exposed(secret)).chain(of_redis));
        self.redactor.clone()
    }

    /// The tokens and keys that a service issued.
    pub(super) fn issued_credentials(&self) -> impl Iterator<Item = Named<'_>> {
        let model = self.claude.credential.as_ref().map(|credential| match credential {
            ModelCredential::OauthToken(token) => ("CLAUDE_CODE_OAUTH_TOKEN", token),
            ModelCredential::ApiKey(key) => ("ANTHROPIC_API_KEY", key),
            ModelCredential::Gateway { key, .. } => ("OPENAI_API_KEY", key),
        });
        let services = [
            ("CODEX_API_KEY", self.codex.as_ref().map(|codex| &codex.api_key)),
            ("GITHUB_TOKEN", self.github.as_ref().and_then(GitHubConfig::token)),
            ("GITLAB_TOKEN", self.gitlab.as_ref().map(|gitlab| &gitlab.token)),
            ("LINEAR_API_KEY", self.linear.as_ref().map(|linear| &linear.api_key)),
            ("JIRA_API_TOKEN", self.jira.as_ref().map(|jira| &jira.api_token)),
            ("SLACK_WEBHOOK_URL", self.slack.as_ref()),
            ("TELEGRAM_BOT_TOKEN", self.telegram.as_ref().map(|telegram| &telegram.token)),
        ];
        model.into_iter().chain(those_set(services))
    }

    /// The passwords and secrets that a person chose. One may be a common word, which cannot be redacted.
    pub(super) fn chosen_credentials(&self) -> impl Iterator<Item = Named<'_>> {
        those_set([
            ("GITHUB_WEBHOOK_SECRET", self.github.as_ref().and_then(|github| github.webhook_secret.as_ref())),
            ("GITLAB_WEBHOOK_SECRET", self.gitlab.as_ref().and_then(|gitlab| gitlab.webhook_secret.as_ref())),
            ("LINEAR_WEBHOOK_SECRET", self.linear.as_ref().and_then(|linear| linear.webhook_secret.as_ref())),
            ("JIRA_WEBHOOK_SECRET", self.jira.as_ref().and_then(|jira| jira.webhook_secret.as_ref())),
            ("DASHBOARD_BASIC_AUTH_PASSWORD", self.dashboard.as_ref().map(|dashboard| &dashboard.password)),
            ("METRICS_TOKEN", self.metrics_token.as_ref()),
        ])
    }

    /// Every credential that gives CAF's own access, and so must not be passed to agents.
    pub(super) fn own_credentials(&self) -> impl Iterator<Item = Named<'_>> {
        let others = those_set([
            ("GITHUB_APP_PRIVATE_KEY", self.github.as_ref().and_then(GitHubConfig::app).map(|app| &app.private_key)),
            ("REDIS_URL", self.redis.as_ref().map(|redis| &redis.url)),
            ("the queue's shared secret", self.redis.as_ref().map(|redis| &redis.shared_secret)),
        ]);
        self.issued_credentials().chain(self.chosen_credentials()).chain(others)
    }
}

impl ProjectConfig {
    /// The values of the variables that look like credentials.
    pub(crate) fn passed_credentials(&self) -> impl Iterator<Item = String> {
        let passed = self.pass_env.iter().chain(&self.setup_env);
        passed.filter(|(name, value)| is_credential(name, value)).map(|(_, value)| exposed(value))
    }
}

impl GitHubApp {
    /// The key's Base64 lines. Redacting each one also hides a part of the key, or a copy with other line ends.
    pub(crate) fn key_lines(&self) -> impl Iterator<Item = &str> {
        self.private_key.expose_secret().split("-----").nth(2).unwrap_or_default().split_whitespace()
    }
}

fn those_set<'a, const N: usize>(
    all: [(&'static str, Option<&'a SecretString>); N],
) -> impl Iterator<Item = Named<'a>> {
    all.into_iter().filter_map(|(name, secret)| Some((name, secret?)))
}

fn exposed(secret: &SecretString) -> String {
    secret.expose_secret().to_owned()
}

/// Work that holds a credential is not pushed, so a value such as `production` or `postgres` must not count as one.
pub(crate) fn is_credential(name: &str, value: &SecretString) -> bool {
    let name = name.to_uppercase();
    let is_named_so = ["TOKEN", "SECRET", "PASS", "KEY", "AUTH", "CREDENTIAL"].iter().any(|word| name.contains(word));
    is_named_so && value.expose_secret().len() >= 16
}

/// The URL's password, decoded and as written.
pub(crate) fn redis_password(url: &str) -> Option<[String; 2]> {
    let written = Url::parse(url).ok()?.password()?.to_owned();
    Some([percent_decode_str(&written).decode_utf8_lossy().into(), written])
}
