//! Agents have the network, so they may reach Redis. Only what CAF signed is taken from its queue.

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
/// How long a replaced key still counts.
const HANDOVER: Duration = Duration::from_hours(24);

/// A job's data. The body is text, so that the bytes that are checked are the bytes that were signed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Envelope {
    pub body: String,
    signature: String,
    pub postponed: u32,
}

/// The key that signs, and the one before it. Clones share both.
#[derive(Clone)]
pub(super) struct Keys {
    /// A digest, so that the store never holds the credential that it comes from.
    current: SecretString,
    former: Arc<OnceLock<Former>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Former {
    key: String,
    good_until: Timestamp,
}

impl Keys {
    pub fn new(secret: &SecretString) -> Self {
        Self { current: hex::encode(Sha256::digest(secret.expose_secret())).into(), former: Arc::default() }
    }

    /// Learns from the store which key workers had before. Triggers pile up just when an expired token is replaced, and
    /// would all be dropped as forged.
    pub async fn recall(&self, store: &dyn Store) -> Result<()> {
        let current = self.current.expose_secret();
        let noted: Option<(String, Option<Former>)> =
            store.note(NOTE).await?.and_then(|json| serde_json::from_str(&json).ok());
        let former = match noted {
            Some((key, _)) if key != current => Some(Former { key, good_until: SystemClock.now() + HANDOVER }),
            noted => noted.and_then(|(_, former)| former),
        };
        store.set_note(NOTE, &codec::to_json(&(current, &former))?).await?;
        if let Some(former) = former {
            self.former.get_or_init(|| former);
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

    /// `None` if the data is not an envelope that one of the keys sealed. What it gives is sealed with the current one.
    pub fn open(&self, data: &serde_json::Value) -> Option<Envelope> {
        let Envelope { body, signature, postponed } = Envelope::deserialize(data).ok()?;
        let signature = hex::decode(signature).ok()?;
        let former = self.keys.former.get().filter(|former| SystemClock.now() < former.good_until);
        let mut keys = [self.keys.current.expose_secret()].into_iter().chain(former.map(|former| former.key.as_str()));
        let is_genuine = keys.any(|key| self.mac(key, &body).verify_slice(&signature).is_ok());
        is_genuine.then(|| Envelope { postponed, ..self.seal(body) })
    }

    /// What is signed for one lane is worth nothing in another.
    fn mac(&self, key: &str, body: &str) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        mac.chain_update("caf queue ").chain_update(&self.lane).chain_update("\n").chain_update(body)
    }
}
