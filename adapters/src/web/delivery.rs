//! The steps that every webhook delivery goes through.

use std::borrow::Cow;

use caf_domain::{CommitId, RepoName, TicketKey, Trigger};
use caf_ports::{Decoded, Headers, Rejection};
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use sha2::Sha256;

const LONGEST_ID: usize = 128;

pub(crate) const NO_SECRET: Rejection = Rejection::Unauthorized("No webhook secret is configured");
pub(crate) const NO_TRIGGER: &str = "This event triggers nothing";
pub(crate) const IN_FORK: &str = "The branch is not in this repository";

/// An `Err` holds the reason to ignore a delivery.
pub(crate) type TriggerOrReason = Result<Trigger, &'static str>;

/// Checks HMAC-SHA256 signatures. Without a secret it rejects every one.
pub(crate) struct Signatures(Option<Hmac<Sha256>>);

impl Signatures {
    pub fn new(secret: Option<SecretString>) -> Self {
        Self::with_key(secret.as_ref().map_or(&[], |secret| secret.expose_secret().as_bytes()))
    }

    pub fn with_key(key: &[u8]) -> Self {
        Self((!key.is_empty()).then(|| Hmac::new_from_slice(key).expect("HMAC takes a key of any length")))
    }

    pub fn verify(&self, hex_signature: Option<&str>, body: &[u8]) -> Result<(), Rejection> {
        self.verify_any(hex_signature.map(|given| hex::decode(given).ok()), &[body])
    }

    /// Passes if one of the `given` signatures is that of `parts`, joined. `None` means that the header is missing.
    pub fn verify_any(
        &self,
        given: Option<impl IntoIterator<Item = Vec<u8>>>,
        parts: &[&[u8]],
    ) -> Result<(), Rejection> {
        let keyed = self.0.clone().ok_or(NO_SECRET)?;
        let given = given.ok_or(Rejection::Unauthorized("The signature is missing"))?;
        let expected = parts.iter().fold(keyed, Mac::chain_update);
        let genuine = given.into_iter().any(|signature| expected.clone().verify_slice(&signature).is_ok());
        if genuine { Ok(()) } else { Err(Rejection::Unauthorized("The signature does not match the webhook secret")) }
    }
}

pub(crate) fn id<'a>(headers: &'a dyn Headers, header: &str) -> Result<&'a str, Rejection> {
    let id = headers.get(header).filter(|id| (1..=LONGEST_ID).contains(&id.len()));
    id.ok_or_else(|| {
        Rejection::Malformed(format!("The {header} header must hold an id of 1 to {LONGEST_ID} characters"))
    })
}

/// The body itself, or a form's `payload` field.
pub(crate) fn json<'a>(headers: &dyn Headers, body: &'a [u8]) -> Result<Cow<'a, str>, Rejection> {
    let media_type = headers.get("content-type").and_then(|value| value.split(';').next()).unwrap_or_default();
    if !media_type.trim().eq_ignore_ascii_case("application/x-www-form-urlencoded") {
        return str::from_utf8(body).map(Cow::Borrowed).map_err(not_json);
    }
    let payload = form_urlencoded::parse(body).find_map(|(name, value)| (name == "payload").then_some(value));
    payload.ok_or_else(|| Rejection::Malformed("The form has no payload field".into()))
}

/// Parses the payload as a `T`. `trigger` turns that into a trigger, or gives the reason to ignore it.
pub(crate) fn read<T: DeserializeOwned>(
    id: &str,
    headers: &dyn Headers,
    body: &[u8],
    trigger: impl FnOnce(T) -> TriggerOrReason,
) -> Result<Decoded, Rejection> {
    serde_json::from_str(&json(headers, body)?).map_or_else(unparsed, |payload| Ok(decoded(id, trigger(payload))))
}

/// Valid JSON of another shape is an unknown event, and is ignored. Invalid JSON is rejected.
pub(crate) fn unparsed(error: serde_json::Error) -> Result<Decoded, Rejection> {
    if error.is_data() {
        Ok(Decoded::Ignored("The payload is not of a known shape".into()))
    } else {
        Err(not_json(error))
    }
}

fn not_json(error: impl std::fmt::Display) -> Rejection {
    Rejection::Malformed(format!("The body is not JSON: {error}"))
}

/// An `Err` holds the reason to ignore the delivery.
pub(crate) fn decoded(id: &str, trigger: Result<Trigger, &str>) -> Decoded {
    match trigger {
        Ok(trigger) => Decoded::Trigger { delivery_id: id.to_owned(), trigger: Box::new(trigger) },
        Err(reason) => Decoded::Ignored(reason.to_owned()),
    }
}

/// What a push to the git `reference` triggers. `tip` is `None` if the push deleted it.
pub(crate) fn pushed(repo: RepoName, reference: &str, tip: Option<CommitId>) -> TriggerOrReason {
    let branch = reference.strip_prefix("refs/heads/").filter(|branch| TicketKey::of_branch(branch).is_none());
    let (branch, commit) = branch.zip(tip).ok_or("No base branch got a new tip")?;
    Ok(Trigger::BranchMoved { repo, branch: branch.into(), commit })
}
