use std::time::Duration;

use caf_domain::{Timestamp, TrackerName, Trigger};
use caf_ports::{Decoded, Headers, Rejection, Webhook};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::comments::Listed;
use super::moves::{Move, closed};
use super::wire::{Account, Change, Ticket};
use crate::web::delivery::{self, Signatures};

const NO_MOVE: &str = "No ticket entered a status";

/// Verifies and decodes the deliveries of an administrator's webhook.
pub struct JiraWebhook {
    signatures: Signatures,
    site: Url,
    ready_status: String,
    dedupe_for: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    webhook_event: String,
    timestamp: Timestamp,
    user: Option<Account>,
    issue: Option<Ticket>,
    changelog: Option<Changelog>,
    comment: Option<Listed>,
}

#[derive(Deserialize)]
struct Changelog {
    items: Vec<Change>,
}

impl JiraWebhook {
    /// Without a `secret` it refuses every delivery. An old one passes, since Jira retries for over an hour.
    pub fn new(secret: Option<SecretString>, site: Url, ready_status: &str, dedupe_for: Duration) -> Self {
        Self { signatures: Signatures::new(secret), site, ready_status: ready_status.to_owned(), dedupe_for }
    }

    fn trigger(&self, payload: Payload) -> Result<Trigger, &'static str> {
        let (ticket, sent) = (payload.issue.ok_or(NO_MOVE)?, payload.timestamp);
        let (change, stamp) = match payload.webhook_event.as_str() {
            "jira:issue_created" => (None, ticket.fields.created),
            "jira:issue_updated" => {
                let changes = payload.changelog.map(|changelog| changelog.items).unwrap_or_default();
                // A move to another project changes the key, so later requests could not reach the run. Treat the
                // ticket as closed.
                if let Some(key) = changes.iter().find(|it| it.is_of("Key")).and_then(|it| it.from_string.clone()) {
                    return closed(&Ticket { key, ..ticket }, sent);
                }
                (Some(changes.into_iter().find(|change| change.is_of("status")).ok_or(NO_MOVE)?), ticket.fields.updated)
            }
            "comment_created" => return payload.comment.ok_or(NO_MOVE)?.into_trigger(&ticket),
            "jira:issue_deleted" => return closed(&ticket, sent),
            _ => return Err(NO_MOVE),
        };
        // The payload has no time for the change. Use the ticket's, capped at the time of sending in case of a later
        // edit.
        let at = stamp.map_or(sent, |stamp| stamp.0.min(sent));
        Move { ticket, change, by: payload.user, at }.into_trigger(&self.site, &self.ready_status)
    }
}

impl Webhook for JiraWebhook {
    fn name(&self) -> TrackerName {
        TrackerName::JIRA
    }

    fn queued_status(&self) -> u16 {
        200
    }

    fn dedupe_for(&self) -> Duration {
        self.dedupe_for
    }

    fn decode(&self, headers: &dyn Headers, body: &[u8], _now: Timestamp) -> Result<Decoded, Rejection> {
        let signature = headers.get("x-hub-signature").and_then(|value| value.strip_prefix("sha256="));
        self.signatures.verify(signature, body)?;
        let id = delivery::id(headers, "x-atlassian-webhook-identifier")?;
        delivery::read(id, headers, body, |payload| self.trigger(payload))
    }
}
