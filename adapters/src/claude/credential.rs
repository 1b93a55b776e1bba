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

/// The CLI renews a token only when it is this close to its end.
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
    claude_ai_oauth: Tokens,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tokens {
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

    /// What agents would get now, for the [`Redactor`]. `None` if the person is not logged in, or if the login is in
    /// macOS's keychain, where only an unconfined CLI finds it.
    pub fn secret(&self) -> Option<SecretString> {
        self.tokens().map(|tokens| tokens.access_token).or_else(|| self.api_key())
    }

    fn tokens(&self) -> Option<Tokens> {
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

    async fn confined_pass(&self, program: &Path, sandbox: &Sandbox) -> Pass {
        let ends_soon = |end| end < SystemClock.now() + RENEWAL_WINDOW;
        if self.tokens().and_then(|tokens| tokens.expires_at).is_some_and(ends_soon) {
            self.renew(program, sandbox).await;
        }
        match self.tokens() {
            Some(Tokens { access_token, expires_at }) => Pass {
                good_until: expires_at.filter(|end| *end > SystemClock.now()),
                ..Pass::of(OAUTH_TOKEN, access_token)
            },
            None => self.api_key().map(|key| Pass::of(API_KEY, key)).unwrap_or_default(),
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
        // A task of its own, so that a stop cannot kill it between spending the old token and saving the new one.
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
    /// The person's own state folder, if agents run with that and not with one in their own home.
    pub(super) fn shared_state(&self, sandbox: &Sandbox) -> Option<&Path> {
        match self {
            Self::Login(login) if *sandbox.enforcer() == Enforcer::Off => Some(&login.state),
            _ => None,
        }
    }

    pub(super) async fn pass(&self, program: &Path, sandbox: &Sandbox) -> Pass {
        match self {
            Self::OauthToken(token) => Pass::of(OAUTH_TOKEN, token.clone()),
            Self::ApiKey(key) => Pass::of(API_KEY, key.clone()),
            Self::Gateway { base_url, key } => {
                Pass { places: vec![("ANTHROPIC_BASE_URL", base_url.into())], ..Pass::of(API_KEY, key.clone()) }
            }
            Self::Login(login) if self.shared_state(sandbox).is_some() => {
                Pass { places: login.location(), ..Pass::default() }
            }
            Self::Login(login) => login.confined_pass(program, sandbox).await,
        }
    }
}

/// How one start of the CLI authenticates.
#[derive(Default)]
pub(super) struct Pass {
    secret: Option<(&'static str, SecretString)>,
    places: Vec<(&'static str, PathBuf)>,
    good_until: Option<Timestamp>,
}

impl Pass {
    fn of(variable: &'static str, secret: SecretString) -> Self {
        Self { secret: Some((variable, secret)), ..Self::default() }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        let secret = self.secret.iter().map(|(name, secret)| (*name, secret.expose_secret().as_ref()));
        self.places.iter().map(|(name, place)| (*name, place.as_os_str())).chain(secret)
    }

    /// A renewed login's token is newer than the redactor.
    pub fn tell(&self, redactor: &Redactor) {
        redactor.learn(self.secret.iter().map(|(_, secret)| secret.expose_secret().to_owned()));
    }

    /// It was good at the start, and its time has come since.
    pub fn has_run_out(&self) -> bool {
        self.good_until.is_some_and(|end| end <= SystemClock.now())
    }
}
