//! Session cookies: `<expiry ms>.<random id>.<signature>`.
//!
//! The signing key is derived from a random value in the store and from the username and password. So a cookie cannot
//! be used to guess the password, changing the login ends every session, and servers that share a store share sessions.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use caf_domain::{Failure, Timestamp};
use caf_ports::{Clock, Monitor, Result, Store};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::ExposeSecret;
use sha2::Sha256;

use super::DashboardSettings;
use super::guard::first_value;
use crate::secret::Secret;

const NAME: &str = "caf_dashboard_session";
const LIFETIME: Duration = Duration::from_hours(12);
const KEY_NOTE: &str = "dashboard:key";

pub(super) struct Sessions {
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    login: Secret,
    /// Held while the key is read or created, so that two concurrent first logins don't each create one.
    making_key: tokio::sync::Mutex<()>,
}

/// A session whose cookie has a valid signature.
#[derive(Clone)]
pub(super) struct Session {
    id: String,
    expires_at: Timestamp,
}

impl Sessions {
    pub fn new(monitor: &Monitor, settings: &DashboardSettings) -> Self {
        let login = Secret::of(&[&settings.user, settings.password.expose_secret()]);
        Self { store: monitor.store.clone(), clock: monitor.clock.clone(), login, making_key: Default::default() }
    }

    pub fn accepts(&self, user: &str, password: &str) -> bool {
        self.login.is(&[user, password])
    }

    /// Starts a session, and returns its `Set-Cookie` value.
    pub async fn begin(&self, request: &HeaderMap) -> Result<String> {
        let claim = format!("{}.{}", (self.clock.now() + LIFETIME).0, random()?);
        let signature = hex::encode(self.mac(&self.key().await?, &claim).finalize().into_bytes());
        Ok(cookie(&format!("{claim}.{signature}"), LIFETIME, request))
    }

    /// The request's session, unless it is missing, expired or revoked.
    pub async fn of(&self, request: &HeaderMap) -> Result<Option<Session>> {
        let pairs = request.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut values =
            pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(NAME)?.strip_prefix('='));
        let Some(value) = values.next() else { return Ok(None) };
        let key = self.store.note(KEY_NOTE).await?;
        match key.and_then(|key| self.verified(&key, value)) {
            Some(session) if self.holds(&session).await? => Ok(Some(session)),
            _ => Ok(None),
        }
    }

    pub async fn holds(&self, session: &Session) -> Result<bool> {
        Ok(self.clock.now() < session.expires_at && self.store.note(&session.revocation()).await?.is_none())
    }

    /// Revokes the request's session for every copy of its cookie, and gives a `Set-Cookie` value that clears it.
    pub async fn end(&self, request: &HeaderMap) -> Result<String> {
        if let Some(session) = self.of(request).await? {
            self.store.set_note(&session.revocation(), &session.expires_at.to_string()).await?;
        }
        Ok(cookie("", Duration::ZERO, request))
    }

    fn verified(&self, key: &str, value: &str) -> Option<Session> {
        let (claim, signature) = value.rsplit_once('.')?;
        self.mac(key, claim).verify_slice(&hex::decode(signature).ok()?).ok()?;
        let (expiry, id) = claim.split_once('.')?;
        Some(Session { id: id.into(), expires_at: Timestamp(expiry.parse().ok()?) })
    }

    fn mac(&self, key: &str, claim: &str) -> Hmac<Sha256> {
        let key = [key.as_bytes(), self.login.digest()].concat();
        Hmac::new_from_slice(&key).expect("HMAC takes a key of any length").chain_update(claim)
    }

    async fn key(&self) -> Result<String> {
        let _alone = self.making_key.lock().await;
        if let Some(key) = self.store.note(KEY_NOTE).await? {
            return Ok(key);
        }
        let key = random()?;
        self.store.set_note(KEY_NOTE, &key).await.map(|()| key)
    }
}

impl Session {
    fn revocation(&self) -> String {
        format!("dashboard:revoked:{}", self.id)
    }
}

fn random() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| Failure::crashed(format!("The system gives no randomness: {error}")))?;
    Ok(hex::encode(bytes))
}

fn cookie(value: &str, lifetime: Duration, request: &HeaderMap) -> String {
    let is_https = first_value(request, "x-forwarded-proto").is_some_and(|proto| proto.eq_ignore_ascii_case("https"));
    let secure = if is_https { "; Secure" } else { "" };
    format!("{NAME}={value}; Path=/; HttpOnly; SameSite=Lax; Max-Age={}{secure}", lifetime.as_secs())
}
