//! Signs queued jobs. Agents may be able to reach Redis, so a job without CAF's signature is dropped.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use caf_domain::Timestamp;
use caf_ports::{Clock, Result, Store, SystemClock};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::sqlite::codec;

const NOTE: &str = "queue:keys";
/// How long jobs signed with the previous key are still accepted.
const PREVIOUS_KEY_LIFETIME: Duration = Duration::from_hours(24);

/// A job's data. The body is text, so that the bytes that are checked are the bytes that were signed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Envelope {
    pub body: String,
    signature: String,
    pub postponed: u32,
}

/// The current signing key and the previous one. Clones share both.
#[derive(Clone)]
pub(super) struct Keys {
    /// A digest, so that the store never holds the credential that it comes from.
    current: SecretString,
    previous: Arc<OnceLock<PreviousKey>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct PreviousKey {
    key: String,
    good_until: Timestamp,
}

impl Keys {
    pub fn new(secret: &SecretString) -> Self {
        Self { current: hex::encode(Sha256::digest(secret.expose_secret())).into(), previous: Arc::default() }
    }

    /// Loads the previous key from the store, and records the current one. The key changes when an expired token is
    /// replaced, and the triggers queued meanwhile must not be dropped as forged.
    pub async fn load_previous(&self, store: &dyn Store) -> Result<()> {
        let current = self.current.expose_secret();
        let noted: Option<(String, Option<PreviousKey>)> =
            store.note(NOTE).await?.and_then(|json| serde_json::from_str(&json).ok());
        let previous = match noted {
            Some((key, _)) if key != current => {
                Some(PreviousKey { key, good_until: SystemClock.now() + PREVIOUS_KEY_LIFETIME })
            }
            noted => noted.and_then(|(_, previous)| previous),
        };
        store.set_note(NOTE, &codec::to_json(&(current, &previous))?).await?;
        if let Some(previous) = previous {
            self.previous.get_or_init(|| previous);
        }
        Ok(())
    }
}

pub(super) struct Signer {
    keys: Keys,
    lane: String,
}

impl Signer {
    pub fn new(keys: &Keys, lane: &str) -> Self {
        Self { keys: keys.clone(), lane: lane.into() }
    }

    pub fn seal(&self, body: String) -> Envelope {
        let signature = hex::encode(self.mac(self.keys.current.expose_secret(), &body).finalize().into_bytes());
        Envelope { body, signature, postponed: 0 }
    }

    /// Verifies a job's data with the current or previous key, and returns it signed with the current one.
    pub fn open(&self, data: &serde_json::Value) -> Option<Envelope> {
        let Envelope { body, signature, postponed } = Envelope::deserialize(data).ok()?;
        let signature = hex::decode(signature).ok()?;
        let previous = self.keys.previous.get().filter(|previous| SystemClock.now() < previous.good_until);
        let mut keys =
            [self.keys.current.expose_secret()].into_iter().chain(previous.map(|previous| previous.key.as_str()));
        let is_genuine = keys.any(|key| self.mac(key, &body).verify_slice(&signature).is_ok());
        is_genuine.then(|| Envelope { postponed, ..self.seal(body) })
    }

    /// The lane's name is signed too, so a job cannot be replayed in another lane.
    fn mac(&self, key: &str, body: &str) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        mac.chain_update("caf queue ").chain_update(&self.lane).chain_update("\n").chain_update(body)
    }
}
