use std::time::Duration;

use caf_domain::{Timestamp, TrackerName, Trigger};
use caf_ports::{Decoded, Headers, Rejection, Webhook};
use secrecy::SecretString;
use serde::Deserialize;

use super::{follow_up, wire};
use crate::web::delivery::{self, NO_TRIGGER, Signatures, read};

/// Verifies and decodes GitHub's deliveries, as JSON or as a form.
pub struct GitHubWebhook {
    signatures: Signatures,
    ready_label: String,
    dedupe_for: Duration,
}

#[derive(Deserialize)]
struct Payload {
    action: String,
    repository: wire::Repository,
    sender: Option<wire::User>,
    issue: Option<wire::Issue>,
    label: Option<wire::Label>,
    comment: Option<wire::Comment>,
    pull_request: Option<Numbered>,
}

#[derive(Deserialize)]
pub(super) struct Numbered {
    pub number: u64,
}

impl GitHubWebhook {
    /// Without a `secret` it refuses every delivery. `ready_label` matches in any letter case.
    pub fn new(secret: Option<SecretString>, ready_label: &str, dedupe_for: Duration) -> Self {
        Self { signatures: Signatures::new(secret), ready_label: ready_label.to_owned(), dedupe_for }
    }

    fn trigger(&self, event: &str, payload: Payload) -> Result<Trigger, &'static str> {
        let repo = &payload.repository.full_name;
        match (event, payload.action.as_str(), payload.issue, payload.comment) {
            ("issues", "labeled", Some(issue), _) => {
                if !payload.label.is_some_and(|label| label.is(&self.ready_label)) {
                    return Err("The label is not the ready label");
                }
                if issue.is_closed() || issue.is_pull() {
                    return Err("Only an open issue can be ready");
                }
                let at = issue.updated_at.0;
                Ok(issue.into_ready(repo, payload.sender, at))
            }
            ("issues", "closed", Some(issue), _) => Ok(issue.into_closed(repo)),
            ("issues", "deleted" | "transferred", Some(issue), _) => Ok(issue.into_gone(repo)),
            ("issue_comment", "created", Some(issue), Some(comment)) => Ok(match issue.is_pull() {
                true => comment.into_pull_comment(repo, issue.number),
                false => comment.into_issue_comment(repo, issue.number),
            }),
            ("pull_request_review_comment", "created", _, Some(comment)) => {
                let pull = payload.pull_request.ok_or(NO_TRIGGER)?;
                comment.into_reply(repo, pull.number).ok_or("The inline comment is not a reply")
            }
            _ => Err(NO_TRIGGER),
        }
    }
}

impl Webhook for GitHubWebhook {
    fn name(&self) -> TrackerName {
        TrackerName::GITHUB
    }

    fn queued_status(&self) -> u16 {
        202
    }

    fn dedupe_for(&self) -> Duration {
        self.dedupe_for
    }

    fn decode(&self, headers: &dyn Headers, body: &[u8], _now: Timestamp) -> Result<Decoded, Rejection> {
        self.signatures
            .verify(headers.get("x-hub-signature-256").and_then(|value| value.strip_prefix("sha256=")), body)?;
        let id = delivery::id(headers, "x-github-delivery")?;
        match headers.get("x-github-event").unwrap_or_default() {
            "ping" => Ok(Decoded::Ping),
            event @ ("issues" | "issue_comment" | "pull_request_review_comment") => {
                read(id, headers, body, |payload| self.trigger(event, payload))
            }
            "pull_request" => read(id, headers, body, follow_up::pull),
            "pull_request_review" => read(id, headers, body, follow_up::review),
            "workflow_run" => read(id, headers, body, follow_up::workflow),
            "check_run" => read(id, headers, body, follow_up::check),
            "status" => read(id, headers, body, follow_up::status),
            "push" => read(id, headers, body, follow_up::push),
            _ => Ok(Decoded::Ignored(NO_TRIGGER.into())),
        }
    }
}
