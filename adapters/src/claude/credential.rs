//! The model's credential, which only the gateway holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use caf_domain::Timestamp;
use caf_ports::{Clock, SystemClock};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::launcher::Launch;
use crate::sandbox::{Enforcer, Sandbox};

/// The CLI renews a token only when it expires within this time.
const RENEWAL_WINDOW: Duration = Duration::from_mins(5);
const RENEWAL_LIMIT: Duration = Duration::from_mins(1);
const RENEWAL_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub enum Credential {
    /// From `claude setup-token`.
    OauthToken(SecretString),
    ApiKey(SecretString),
    /// Another provider of the Messages API.
    Gateway {
        base_url: String,
        key: SecretString,
    },
    Login(Login),
}

/// A person's own `claude` login.
///
/// The gateway uses only its short-lived access token. The refresh token stays with the person's own CLI, which is
/// asked to renew the login when that is due.
#[derive(Debug, Clone)]
pub struct Login {
    home: PathBuf,
    config_dir: Option<PathBuf>,
    pub(super) state: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CredentialsFile {
    claude_ai_oauth: OauthTokens,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OauthTokens {
    access_token: SecretString,
    expires_at: Option<Timestamp>,
}

/// Where a Console login keeps its key.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConfigFile {
    primary_api_key: SecretString,
}

impl Login {
    /// `config_dir` is the person's `CLAUDE_CONFIG_DIR`, if they set one.
    pub fn new(home: PathBuf, config_dir: Option<PathBuf>) -> Self {
        Self { state: config_dir.clone().unwrap_or_else(|| home.join(".claude")), home, config_dir }
    }

    /// The secret that the gateway would send now. `None` if the user is not logged in, or if the login
    /// is in macOS's keychain, which only an unconfined CLI can read.
    pub fn secret(&self) -> Option<SecretString> {
        self.current().map(|(_, secret)| secret)
    }

    fn current(&self) -> Option<(Kind, SecretString)> {
        self.tokens().map(|tokens| (Kind::Token, tokens.access_token)).or_else(|| Some((Kind::Key, self.api_key()?)))
    }

    fn ends_soon(&self) -> bool {
        self.tokens().and_then(|tokens| tokens.expires_at).is_some_and(|end| end < SystemClock.now() + RENEWAL_WINDOW)
    }

    fn tokens(&self) -> Option<OauthTokens> {
        read::<CredentialsFile>(&self.state.join(".credentials.json")).map(|file| file.claude_ai_oauth)
    }

    fn api_key(&self) -> Option<SecretString> {
        let dir = self.config_dir.as_ref().unwrap_or(&self.home);
        read::<ConfigFile>(&dir.join(".claude.json")).map(|file| file.primary_api_key)
    }

    /// The variables with which the CLI finds the login by itself.
    pub(super) fn location(&self) -> Vec<(&'static str, PathBuf)> {
        let config_dir = self.config_dir.clone().map(|dir| ("CLAUDE_CONFIG_DIR", dir));
        config_dir.into_iter().chain([("HOME", self.home.clone())]).collect()
    }

    /// The CLI renews a login when asked for its status. That calls no model, so it is safe to run unconfined.
    async fn renew(&self, program: &Path, sandbox: &Sandbox) {
        let launch = Launch::new(program, RENEWAL_LIMIT)
            .args(["auth", "status"])
            .envs(sandbox.settings().host.passed_on())
            .envs(sandbox.settings().host.proxy_variables())
            .envs(self.location())
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .dir("/");
        // Spawned, so that a cancel cannot kill the CLI after it has used the refresh token but not yet saved the new
        // one.
        let renewal = tokio::spawn(launch.output(1 << 20)).await;
        if !matches!(renewal, Ok(Ok(output)) if output.end.is_success()) {
            tracing::warn!("the claude login may not have been renewed; run `claude` once to check it");
        }
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl Credential {
    /// The user's own login, if agents use it as the user's CLI would, with no gateway. They do with the sandbox off,
    /// since the login may be in a keychain that only the CLI can read.
    pub(super) fn own_login(&self, sandbox: &Sandbox) -> Option<&Login> {
        match self {
            Self::Login(login) if *sandbox.enforcer() == Enforcer::Off => Some(login),
            _ => None,
        }
    }
}

/// The CLI acts differently with each, so an agent's stand-in must be of the real credential's kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Key,
    Token,
}

impl Kind {
    pub fn variable(self) -> &'static str {
        if self == Self::Key { "ANTHROPIC_API_KEY" } else { "CLAUDE_CODE_OAUTH_TOKEN" }
    }
}

/// Gives the credential as it is now. Clones share one, so that a login is renewed once.
#[derive(Debug, Clone)]
pub(super) struct Keyring {
    pub credential: Credential,
    program: PathBuf,
    sandbox: Sandbox,
    /// When a login was last renewed, or that was tried.
    renewed_at: Arc<Mutex<Option<Timestamp>>>,
}

impl Keyring {
    pub fn new(credential: Credential, program: PathBuf, sandbox: Sandbox) -> Self {
        Self { credential, program, sandbox, renewed_at: Arc::default() }
    }

    /// `None` if the user is not logged in.
    pub async fn current(&self) -> Option<(Kind, SecretString)> {
        let login = match &self.credential {
            Credential::OauthToken(token) => return Some((Kind::Token, token.clone())),
            Credential::ApiKey(key) | Credential::Gateway { key, .. } => return Some((Kind::Key, key.clone())),
            Credential::Login(login) => login,
        };
        let mut renewed_at = self.renewed_at.lock().await;
        // If renewing fails, an agent's requests must not each start the CLI outside the sandbox.
        if login.ends_soon() && renewed_at.is_none_or(|at| SystemClock.now().since(at) > RENEWAL_PAUSE) {
            login.renew(&self.program, &self.sandbox).await;
            *renewed_at = Some(SystemClock.now());
        }
        // A token that was renewed after start-up is not known to the redactor yet.
        login
            .current()
            .inspect(|(_, secret)| self.sandbox.settings().redactor.learn([secret.expose_secret().to_owned()]))
    }
}
