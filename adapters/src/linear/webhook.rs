use std::time::Duration;

use caf_domain::{Brief, Timestamp, TrackerName, Trigger};
use caf_ports::{Decoded, Headers, Rejection, Webhook};
use secrecy::SecretString;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::states::{Move, ReadyState};
use crate::web::delivery::{self, Signatures};

/// Verifies and decodes Linear's deliveries.
pub struct LinearWebhook {
    signatures: Signatures,
    ready: ReadyState,
    tolerance: Duration,
    dedupe_for: Duration,
}

/// Ids, kinds and times hold no escapes, so they can be borrowed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Payload<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    action: &'a str,
    webhook_timestamp: Timestamp,
    actor: Option<Actor<'a>>,
    updated_from: Option<Changed>,
    data: Data<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Actor<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
}

#[derive(Deserialize)]
struct Changed {
    #[serde(default, rename = "stateId", deserialize_with = "present")]
    state: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    id: String,
    identifier: String,
    title: String,
    description: Option<String>,
    url: Option<String>,
    creator_id: Option<String>,
    labels: Option<Vec<Label>>,
    state_id: &'a str,
    state: Option<State<'a>>,
    created_at: &'a str,
    updated_at: &'a str,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct State<'a> {
    #[serde(default)]
    name: String,
    #[serde(default, rename = "type")]
    kind: &'a str,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(value).map(|_| true)
}

impl LinearWebhook {
    /// Without a `secret` it refuses every delivery, as it does one whose signed time is more than `tolerance` off.
    pub fn new(secret: Option<SecretString>, ready: ReadyState, tolerance: Duration, dedupe_for: Duration) -> Self {
        Self { signatures: Signatures::new(secret), ready, tolerance, dedupe_for }
    }

    fn trigger(&self, payload: Payload) -> Result<Trigger, &'static str> {
        let data = payload.data;
        let at = match (payload.kind, payload.action, payload.updated_from) {
            ("Issue", "create", _) => data.created_at,
            ("Issue", "update", Some(Changed { state: true })) => data.updated_at,
            _ => return Err("No ticket entered a state"),
        };
        let key = data.identifier.try_into().ok().filter(|_| !data.id.is_empty());
        let moved = Move {
            key: key.ok_or("The ticket has no id, or no key such as ABC-123")?,
            brief: Brief {
                issue: super::issue(data.id),
                title: data.title,
                description: data.description.unwrap_or_default(),
                labels: data.labels.into_iter().flatten().map(|label| label.name).collect(),
                author: data.creator_id,
                url: data.url,
            },
            is_ready: self.ready.is(data.state_id, data.state.as_ref().map_or("", |state| &state.name)),
            state_type: data.state.map_or("", |state| state.kind),
            member: payload.actor.filter(|actor| actor.kind == "user").map(|actor| actor.id.to_owned()),
            at: if at.is_empty() {
                payload.webhook_timestamp
            } else {
                at.parse().map_err(|_| "The time is unreadable")?
            },
        };
        moved.into_trigger()
    }
}

impl Webhook for LinearWebhook {
    fn name(&self) -> TrackerName {
        TrackerName::LINEAR
    }

    /// Linear takes any other status for a failure.
    fn queued_status(&self) -> u16 {
        200
    }

    fn dedupe_for(&self) -> Duration {
        self.dedupe_for
    }

    fn decode(&self, headers: &dyn Headers, body: &[u8], now: Timestamp) -> Result<Decoded, Rejection> {
        self.signatures.verify(headers.get("linear-signature"), body)?;
        let json = delivery::json(headers, body)?;
        let payload: Payload = match serde_json::from_str(&json) {
            Ok(payload) => payload,
            Err(error) => return delivery::unparsed(error),
        };
        if Duration::from_millis(payload.webhook_timestamp.0.abs_diff(now.0)) > self.tolerance {
            return Err(Rejection::Unauthorized("webhookTimestamp is missing, or too far from this machine's clock"));
        }
        Ok(delivery::decoded(delivery::id(headers, "linear-delivery")?, self.trigger(payload)))
    }
}
