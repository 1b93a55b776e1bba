//! The one credential that agents get: the model's.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caf_domain::{Redactor, Timestamp};
use caf_ports::{Clock, SystemClock};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::launcher::Launch;
use crate::sandbox::{Enforcer, Sandbox};

const OAUTH_TOKEN: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const API_KEY: &str = "ANTHROPIC_API_KEY";

/// The CLI renews a token only when it expires within this time.
const RENEWAL_WINDOW: Duration = Duration::from_mins(5);
const RENEWAL_LIMIT: Duration = Duration::from_mins(1);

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
/// A confined agent gets only its short-lived access token. The refresh token stays with the person's own CLI, which
/// is asked to renew the login when that is due, so no agent can spend or replace it.
#[derive(Debug, Clone)]
pub struct Login {
    home: PathBuf,
    config_dir: Option<PathBuf>,
    state: PathBuf,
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

    /// The secret that agents would get now, for the [`Redactor`]. `None` if the user is not logged in, or if the login
    /// is in macOS's keychain, which only an unconfined CLI can read.
    pub fn secret(&self) -> Option<SecretString> {
        self.tokens().map(|tokens| tokens.access_token).or_else(|| self.api_key())
    }

    fn tokens(&self) -> Option<OauthTokens> {
        read::<CredentialsFile>(&self.state.join(".credentials.json")).map(|file| file.claude_ai_oauth)
    }

    fn api_key(&self) -> Option<SecretString> {
        let dir = self.config_dir.as_ref().unwrap_or(&self.home);
        read::<ConfigFile>(&dir.join(".claude.json")).map(|file| file.primary_api_key)
    }

    /// The variables with which the CLI finds the login by itself.
    fn location(&self) -> Vec<(&'static str, PathBuf)> {
        let config_dir = self.config_dir.clone().map(|dir| ("CLAUDE_CONFIG_DIR", dir));
        config_dir.into_iter().chain([("HOME", self.home.clone())]).collect()
    }

    async fn confined_auth_env(&self, program: &Path, sandbox: &Sandbox) -> AuthEnv {
        let ends_soon = |end| end < SystemClock.now() + RENEWAL_WINDOW;
        if self.tokens().and_then(|tokens| tokens.expires_at).is_some_and(ends_soon) {
            self.renew(program, sandbox).await;
        }
        match self.tokens() {
            Some(OauthTokens { access_token, expires_at }) => AuthEnv {
                expires_at: expires_at.filter(|end| *end > SystemClock.now()),
                ..AuthEnv::of(OAUTH_TOKEN, access_token)
            },
            None => self.api_key().map(|key| AuthEnv::of(API_KEY, key)).unwrap_or_default(),
        }
    }

    /// The CLI renews a login when asked for its status. That calls no model, so it is safe to run unconfined.
    async fn renew(&self, program: &Path, sandbox: &Sandbox) {
        let launch = Launch::new(program, RENEWAL_LIMIT)
            .args(["auth", "status"])
            .envs(sandbox.settings().host.passed_on())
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
    /// The user's own state folder, if agents use that instead of one in their private home.
    pub(super) fn shared_state(&self, sandbox: &Sandbox) -> Option<&Path> {
        match self {
            Self::Login(login) if *sandbox.enforcer() == Enforcer::Off => Some(&login.state),
            _ => None,
        }
    }

    pub(super) async fn auth_env(&self, program: &Path, sandbox: &Sandbox) -> AuthEnv {
        match self {
            Self::OauthToken(token) => AuthEnv::of(OAUTH_TOKEN, token.clone()),
            Self::ApiKey(key) => AuthEnv::of(API_KEY, key.clone()),
            Self::Gateway { base_url, key } => AuthEnv {
                plain_variables: vec![("ANTHROPIC_BASE_URL", base_url.into())],
                ..AuthEnv::of(API_KEY, key.clone())
            },
            Self::Login(login) if self.shared_state(sandbox).is_some() => {
                AuthEnv { plain_variables: login.location(), ..AuthEnv::default() }
            }
            Self::Login(login) => login.confined_auth_env(program, sandbox).await,
        }
    }
}

/// The environment variables with which one run of the CLI authenticates.
#[derive(Default)]
pub(super) struct AuthEnv {
    secret: Option<(&'static str, SecretString)>,
    plain_variables: Vec<(&'static str, PathBuf)>,
    expires_at: Option<Timestamp>,
}

impl AuthEnv {
    fn of(variable: &'static str, secret: SecretString) -> Self {
        Self { secret: Some((variable, secret)), ..Self::default() }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        let secret = self.secret.iter().map(|(name, secret)| (*name, secret.expose_secret().as_ref()));
        self.plain_variables.iter().map(|(name, value)| (*name, value.as_os_str())).chain(secret)
    }

    /// Adds the secret to the redactor, which does not know a token that was renewed after start-up.
    pub fn add_to(&self, redactor: &Redactor) {
        redactor.learn(self.secret.iter().map(|(_, secret)| secret.expose_secret().to_owned()));
    }

    /// Whether the token was valid when the CLI started, and has expired since.
    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= SystemClock.now())
    }
}
