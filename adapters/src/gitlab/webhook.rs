//! Verifies GitLab's deliveries, and names each.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use caf_domain::{Timestamp, TrackerName};
use caf_ports::{Decoded, Headers, Rejection, Webhook};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::events;
use crate::web::delivery::{self, NO_SECRET, Signatures};

/// How a signing token starts. The rest is its key, in Base64.
const SIGNING_TOKEN: &str = "whsec_";

/// Verifies and decodes GitLab's deliveries. It rejects none that is genuine, since GitLab disables a hook that fails.
pub struct GitLabWebhook {
    proof: Option<Proof>,
    ready_label: String,
    dedupe_for: Duration,
}

/// How a delivery shows that it is GitLab's.
enum Proof {
    /// It holds the secret itself.
    SecretToken(SecretString),
    Signature(Box<Signatures>),
}

impl GitLabWebhook {
    /// `secret` is the hook's secret token, or its signing token (`whsec_…`). Without one it refuses every delivery.
    /// `ready_label` matches in any letter case.
    pub fn new(secret: Option<SecretString>, ready_label: &str, dedupe_for: Duration) -> Self {
        let secret = secret.as_ref().map(|secret| secret.expose_secret().trim()).filter(|secret| !secret.is_empty());
        let proof = secret.map(|secret| match secret.strip_prefix(SIGNING_TOKEN) {
            Some(key) => {
                Proof::Signature(Signatures::with_key(&BASE64_STANDARD.decode(key).unwrap_or_default()).into())
            }
            None => Proof::SecretToken(secret.into()),
        });
        Self { proof, ready_label: ready_label.to_owned(), dedupe_for }
    }

    fn verify(&self, headers: &dyn Headers, body: &[u8]) -> Result<(), Rejection> {
        let bytes = |name| headers.get(name).unwrap_or_default().as_bytes();
        match self.proof.as_ref().ok_or(NO_SECRET)? {
            Proof::SecretToken(secret) => {
                let genuine = bool::from(bytes("x-gitlab-token").ct_eq(secret.expose_secret().as_bytes()));
                genuine.then_some(()).ok_or(Rejection::Unauthorized("The secret token is missing or does not match"))
            }
            Proof::Signature(signatures) => {
                let decode = |signature: &str| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok();
                let given = headers.get("webhook-signature").map(|all| all.split(' ').filter_map(decode));
                signatures.verify_any(given, &[bytes("webhook-id"), b".", bytes("webhook-timestamp"), b".", body])
            }
        }
    }
}

/// GitLab before 17.4 gives a delivery no id. Two events can share its event UUID, and two can have the same body, but
/// not both.
fn delivery_id(headers: &dyn Headers, body: &[u8]) -> String {
    let given = ["webhook-id", "idempotency-key"].iter().find_map(|name| delivery::id(headers, name).ok());
    let event = headers.get("x-gitlab-event-uuid").unwrap_or_default();
    given.map_or_else(|| hex::encode(Sha256::new_with_prefix(event).chain_update(body).finalize()), str::to_owned)
}

impl Webhook for GitLabWebhook {
    fn name(&self) -> TrackerName {
        TrackerName::GITLAB
    }

    fn queued_status(&self) -> u16 {
        202
    }

    fn dedupe_for(&self) -> Duration {
        self.dedupe_for
    }

    fn decode(&self, headers: &dyn Headers, body: &[u8], now: Timestamp) -> Result<Decoded, Rejection> {
        self.verify(headers, body)?;
        Ok(delivery::decoded(&delivery_id(headers, body), events::trigger(body, &self.ready_label, now)))
    }
}
