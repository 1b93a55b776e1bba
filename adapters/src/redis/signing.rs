//! Agents have the network, so they may reach Redis. Only what CAF signed is taken from its queue.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// A job's data. The body is text, so that the bytes that are checked are the bytes that were signed.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Envelope {
    pub body: String,
    signature: String,
    pub postponed: u32,
}

pub(super) struct Signer(Hmac<Sha256>);

impl Signer {
    /// What is signed for one lane is worth nothing in another, or to anything else that uses the key.
    pub fn new(key: &SecretString, lane: &str) -> Self {
        let mac = Hmac::new_from_slice(key.expose_secret().as_bytes()).expect("HMAC takes a key of any length");
        Self(mac.chain_update(format!("caf queue {lane}\n")))
    }

    pub fn seal(&self, body: String) -> Envelope {
        let signature = hex::encode(self.0.clone().chain_update(&body).finalize().into_bytes());
        Envelope { body, signature, postponed: 0 }
    }

    /// `None` if the data is not an envelope that this key sealed.
    pub fn open(&self, data: &serde_json::Value) -> Option<Envelope> {
        let envelope = Envelope::deserialize(data).ok()?;
        let signature = hex::decode(&envelope.signature).ok()?;
        self.0.clone().chain_update(&envelope.body).verify_slice(&signature).ok()?;
        Some(envelope)
    }
}
