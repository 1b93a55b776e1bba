use std::time::Duration;

use caf_domain::{Brief, Timestamp, TrackerName, Trigger};
use caf_ports::{Decoded, Headers, Rejection, Webhook};
use secrecy::SecretString;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::comments;
use super::states::{Move, ReadyState, gone};
use crate::web::delivery::{self, Signatures};

const NO_KEY: &str = "The ticket has no key such as ABC-123";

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
    email: Option<String>,
}

impl Actor<'_> {
    /// Apps and agents are users too. In a webhook, only their generated email address sets them apart.
    fn is_member(&self) -> bool {
        self.kind.eq_ignore_ascii_case("user")
            && !self.email.as_ref().is_some_and(|email| email.ends_with(".linear.app"))
    }
}

#[derive(Deserialize)]
struct Changed {
    #[serde(default, rename = "teamId", deserialize_with = "present")]
    team: bool,
    #[serde(default, rename = "stateId", deserialize_with = "present")]
    state: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data<'a> {
    id: String,
    identifier: String,
    previous_identifiers: Vec<String>,
    title: String,
    description: Option<String>,
    url: Option<String>,
    creator_id: Option<String>,
    labels: Option<Vec<Label>>,
    state_id: &'a str,
    state: Option<State<'a>>,
    created_at: &'a str,
    updated_at: &'a str,
    archived_at: Option<&'a str>,
    auto_archived_at: Option<&'a str>,
    /// The rest are a comment's. One on a project or a document has no `issue`.
    body: Option<String>,
    issue: Option<Parent>,
    bot_actor: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Parent {
    id: String,
    identifier: String,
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
        let Payload { kind, action, webhook_timestamp: sent, actor, updated_from, data } = payload;
        let key = |text: &str| text.parse().map_err(|_| NO_KEY);
        let time =
            |text: &str| if text.is_empty() { Ok(sent) } else { text.parse().map_err(|_| "The time is unreadable") };
        let member = actor.filter(Actor::is_member).map(|actor| actor.id.to_owned());
        if let ("Comment", "create", Some(issue), Some(body)) = (kind, action, data.issue, data.body) {
            let member = member.filter(|_| data.bot_actor.is_none());
            let comment = comments::comment(data.id, member, body, time(data.created_at)?);
            return comments::trigger(issue.id, &issue.identifier, comment).ok_or(NO_KEY);
        }
        if kind != "Issue" || data.id.is_empty() {
            return Err("The event is not a ticket's");
        }
        let at = match (action, updated_from, data.previous_identifiers.last()) {
            _ if data.auto_archived_at.is_some() => return Err("The ticket was closed long before it was archived"),
            _ if action == "remove" || data.archived_at.is_some() => {
                return Ok(gone(key(&data.identifier)?, data.id, time(data.archived_at.unwrap_or_default())?));
            }
            // A move to another team changes the key, so later requests could not reach the run. Treat the ticket as
            // closed.
            ("update", Some(Changed { team: true, .. }), Some(former)) => {
                return Ok(gone(key(former)?, data.id, time(data.updated_at)?));
            }
            ("update", Some(Changed { state: true, .. }), _) => time(data.updated_at)?,
            ("create", ..) => time(data.created_at)?,
            _ => return Err("No ticket entered a state"),
        };
        let moved = Move {
            key: key(&data.identifier)?,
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
            member,
            at,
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
