//! Gathers every credential of a [`Config`], in each form in which it travels.

use caf_adapters::token::{basic, forms};
use caf_domain::Redactor;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::config::{Config, GitHubApp, ModelCredential};

impl Config {
    /// Hides this config's credentials. Put your own logs through it too.
    pub fn redactor(&self) -> Redactor {
        let exposed = self.credentials().into_iter().map(|secret| secret.expose_secret().to_owned());
        let in_git_header = self.github.iter().flat_map(|github| forms(&github.token));
        let key_lines = self.github.iter().flat_map(|github| &github.app).flat_map(GitHubApp::key_lines);
        let in_jira_header = self.jira.iter().map(|jira| basic(&jira.email, &jira.api_token));
        let redis_password = self.redis.as_ref().and_then(|redis| password_of(&redis.url));
        let decoded = redis_password.as_ref().map(|password| percent_decode_str(password).decode_utf8_lossy().into());
        let derived = in_git_header.chain(key_lines.map(String::from)).chain(redis_password).chain(decoded);
        self.redactor.learn(exposed.chain(derived).chain(in_jira_header));
        self.redactor.clone()
    }

    fn credentials(&self) -> Vec<&SecretString> {
        let mut all: Vec<_> = self.other_credentials.iter().collect();
        all.extend(self.claude.credential.iter().map(|credential| match credential {
            ModelCredential::OauthToken(key) | ModelCredential::ApiKey(key) | ModelCredential::Gateway { key, .. } => {
                key
            }
        }));
        all.extend(self.github.iter().flat_map(|github| github.webhook_secret.iter().chain([&github.token])));
        all.extend(self.linear.iter().flat_map(|linear| linear.webhook_secret.iter().chain([&linear.api_key])));
        all.extend(self.jira.iter().flat_map(|jira| jira.webhook_secret.iter().chain([&jira.api_token])));
        all.extend(self.telegram.iter().map(|telegram| &telegram.token));
        let chosen = self.dashboard.iter().map(|dashboard| &dashboard.password).chain(&self.metrics_token);
        all.extend(chosen.filter(|value| is_credential("PASSWORD", value)));
        all.extend(self.redis.iter().map(|redis| &redis.shared_secret));
        let passed = self.projects.iter().flat_map(|project| project.pass_env.iter().chain(&project.setup_env));
        all.extend(passed.filter(|(name, value)| is_credential(name, value)).map(|(_, value)| value));
        all
    }
}

impl GitHubApp {
    /// The key's own text, line by line: it is then known whatever joins the lines, and in part too.
    pub(crate) fn key_lines(&self) -> impl Iterator<Item = &str> {
        self.private_key.expose_secret().split("-----").nth(2).unwrap_or_default().split_whitespace()
    }
}

/// Work that holds a credential is not pushed, so a value such as `production` or `postgres` must not count as one.
pub(crate) fn is_credential(name: &str, value: &SecretString) -> bool {
    let name = name.to_uppercase();
    let is_named_so = ["TOKEN", "SECRET", "PASS", "KEY", "AUTH", "CREDENTIAL"].iter().any(|word| name.contains(word));
    is_named_so && value.expose_secret().len() >= 16
}

fn password_of(url: &SecretString) -> Option<String> {
    Some(Url::parse(url.expose_secret()).ok()?.password()?.to_owned())
}
