//! A GitHub App's installation tokens: one per repository, each good for an hour.
//!
//! octocrab's own token cache is not used. It takes no Client ID, and hides the expiry that the redactor needs.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use caf_domain::{Failure, Redactor, RepoName, Timestamp};
use caf_ports::{Clock, Result, SystemClock};
use http::{Method, StatusCode};
use jsonwebtoken::{Algorithm, Header};
use octocrab::auth::{EncodingKey, create_jwt};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::transport::{Request, Transport};
use crate::token::{Tokens, forms};
use crate::web::values::DateTime;
use crate::web::{Reply, checked_token};

/// GitHub may reject a token this new and accept it a moment later, so replacing it would not help.
const PROPAGATION_DELAY: Duration = Duration::from_secs(5);

pub(super) struct App {
    transport: Arc<Transport>,
    id: String,
    key: EncodingKey,
    redactor: Redactor,
    /// By lower-case repository name. Each has its own lock, so that concurrent calls share one renewal.
    tokens: std::sync::Mutex<BTreeMap<String, Arc<Mutex<Option<InstallationToken>>>>>,
}

struct InstallationToken {
    token: SecretString,
    at: Timestamp,
    expires: Timestamp,
}

impl App {
    pub fn new(transport: Arc<Transport>, id: &str, pem: &SecretString, redactor: Redactor) -> Result<Self> {
        // A public key parses too, so only signing shows that this one is usable.
        let key = EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes()).ok();
        let key = key.filter(|key| jwt(id, key).is_ok()).ok_or_else(|| {
            Failure::refused(
                "The GitHub App's private key is not an RSA key in PEM without a passphrase. Give the whole .pem file \
                 from the App's settings, with its BEGIN and END lines.",
            )
        })?;
        Ok(Self { transport, id: id.to_owned(), key, redactor, tokens: Default::default() })
    }

    /// The login under which its comments appear.
    pub async fn login(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Named {
            slug: String,
        }
        const ACTION: &str = "name the App";
        let reply = self.send(Request::new(Method::GET, self.transport.url(&["app"]))).await?;
        Ok(format!("{}[bot]", self.transport.json::<Named>(ACTION, &reply)?.slug))
    }

    async fn mint(&self, repo: &RepoName) -> Result<InstallationToken> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        #[derive(Deserialize)]
        struct Granted {
            token: SecretString,
            expires_at: DateTime,
        }
        const ACTION: &str = "give the App a token";

        let url = self.transport.url(&["repos", repo.owner(), repo.name(), "installation"]);
        let reply = self.send(Request::new(Method::GET, url)).await?;
        if reply.head.status == StatusCode::NOT_FOUND {
            return Err(Failure::refused(format!(
                "The GitHub App {} is not installed on {repo}. Install it there, from the App's settings.",
                self.id
            )));
        }
        let installation = self.transport.json::<Installation>(ACTION, &reply)?.id.to_string();
        let url = self.transport.url(&["app", "installations", &installation, "access_tokens"]);
        let reply = self.send(Request::new(Method::POST, url).json(json!({"repositories": [repo.name()]}))).await?;
        let Granted { token, expires_at: DateTime(expires) } = self.transport.json(ACTION, &reply)?;
        let (token, at) = (checked_token(&token, "The token that GitHub gave")?, SystemClock.now());
        self.redactor.learn_expiring(forms(&token), expires, at);
        Ok(InstallationToken { token, at, expires })
    }

    /// Sends a request with the App's JWT, which allows little more than asking for tokens.
    async fn send(&self, request: Request) -> Result<Reply> {
        let jwt =
            jwt(&self.id, &self.key).map_err(|_| Failure::crashed("The GitHub App's private key could not sign."))?;
        self.transport.send(&request, &jwt.into()).await
    }

    fn slot(&self, repo: &RepoName) -> Arc<Mutex<Option<InstallationToken>>> {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        tokens.entry(repo.to_string().to_ascii_lowercase()).or_default().clone()
    }
}

#[async_trait]
impl Tokens for App {
    async fn token(&self, repo: &RepoName) -> Result<SecretString> {
        let slot = self.slot(repo);
        let (mut held, now) = (slot.lock().await, SystemClock.now());
        let usable = held.as_ref().filter(|minted| now < minted.expires);
        // Renew after five sixths of its life: the ten minutes left are still enough for a push.
        if let Some(minted) = usable.filter(|minted| now < minted.at + minted.expires.since(minted.at) * 5 / 6) {
            return Ok(minted.token.clone());
        }
        match self.mint(repo).await {
            Ok(minted) => Ok(held.insert(minted).token.clone()),
            Err(failure) => usable.map(|minted| minted.token.clone()).ok_or(failure),
        }
    }

    async fn rejected(&self, repo: &RepoName, token: &SecretString) -> bool {
        let slot = self.slot(repo);
        let mut held = slot.lock().await;
        let is_it = |minted: &InstallationToken| minted.token.expose_secret() == token.expose_secret();
        held.take_if(|minted| is_it(minted) && minted.at + PROPAGATION_DELAY < SystemClock.now());
        !held.as_ref().is_some_and(is_it)
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The token with which the App authenticates as itself. `id` is its App ID or its Client ID.
fn jwt(id: &str, key: &EncodingKey) -> jsonwebtoken::errors::Result<String> {
    if let Ok(app_id) = id.parse::<u64>() {
        return create_jwt(app_id.into(), key);
    }
    // octocrab takes only the numeric App ID. GitHub allows ten minutes, and its clock may differ from ours.
    let now = SystemClock.now().0 / 1000;
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), &json!({"iss": id, "iat": now - 60, "exp": now + 300}), key)
}
