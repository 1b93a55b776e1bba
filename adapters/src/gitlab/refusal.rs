//! Turns GitLab's error replies into failures that say what to do.

use caf_domain::{Failure, FailureKind, Timestamp};
use http::StatusCode;
use serde_json::Value;

use crate::web::Reply;
use crate::web::service::Service;

pub(super) const GIVE_SCOPE: &str = "Give GITLAB_TOKEN the api scope.";
pub(super) const GIVE_ROLE: &str = "Give the account behind GITLAB_TOKEN the Developer role in the project.";
const MOVED: &str = "If the project was renamed or moved, correct its repoCloneUrl. Otherwise check gitlab.apiUrl.";
const NO_PROJECT: &str = "project not found";

/// Advice for the user, by a lower-case phrase in GitLab's message. The first that matches is given.
const CURES: [(&str, &str); 7] = [
    ("insufficient_scope", GIVE_SCOPE),
    ("moved project", MOVED),
    ("branch does not exist", "Check that the branch still exists."),
    (NO_PROJECT, "Check the project's repoCloneUrl, and that the account behind GITLAB_TOKEN is a member of it."),
    ("not found", "Check that it exists, and that GITLAB_TOKEN may see it."),
    ("archived", "Unarchive the project."),
    ("forbidden", GIVE_ROLE),
];

pub(super) fn failure(service: &Service, action: &str, reply: &Reply) -> Failure {
    let (status, reason) = (reply.head.status, reason(reply));
    if status.is_redirection() {
        return Failure::refused(format!("GitLab redirected the request to {action}. {MOVED}"));
    }
    let (mut failure, reason) = (service.failure(action, status, &reason), reason.to_lowercase());
    // A 409 is a clash with another request. GitLab gives a reason with every 403, so one without is a proxy's.
    if status == StatusCode::CONFLICT || status == StatusCode::FORBIDDEN && reason.is_empty() {
        failure.kind = FailureKind::Transient;
    }
    let cure = match status {
        StatusCode::UNAUTHORIZED => Some("GitLab's tokens expire: if it has, make a new one with the api scope."),
        StatusCode::NOT_FOUND if reason.is_empty() => Some("Check gitlab.apiUrl, which must end in /api/v4."),
        _ if failure.kind == FailureKind::Refused => {
            CURES.iter().find(|(words, _)| reason.contains(words)).map(|(_, cure)| *cure)
        }
        _ => None,
    };
    failure.message.extend(cure.map(|cure| format!(" {cure}")));
    failure
}

/// Joins the fields in which GitLab explains an error.
pub(super) fn reason(reply: &Reply) -> String {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let said = ["message", "error", "error_description"].map(|field| describe(&body[field]));
    said.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ")
}

/// A message is a string, a list of them, or such lists by the name of the field that is wrong.
fn describe(message: &Value) -> String {
    let parts: Vec<String> = match message {
        Value::String(text) => return text.clone(),
        Value::Array(messages) => messages.iter().map(describe).collect(),
        Value::Object(fields) => fields.iter().map(|(field, said)| format!("{field} {}", describe(said))).collect(),
        _ => Vec::new(),
    };
    parts.join(", ")
}

/// Whether GitLab says that the thing is not there. A 404 can also mean that the token cannot see the project, or come
/// from a proxy or an unknown route, which give no `message`.
pub(super) fn is_missing(reply: &Reply) -> bool {
    let has_message = || serde_json::from_slice::<Value>(&reply.body).is_ok_and(|body| body["message"].is_string());
    reply.head.status == StatusCode::NOT_FOUND && has_message() && !reason(reply).to_lowercase().contains(NO_PROJECT)
}

/// When a rate limit ends.
pub(super) fn reset(reply: &Reply) -> Option<Timestamp> {
    reply.retry_after().or(reply.number("ratelimit-reset").map(|seconds| Timestamp(seconds.saturating_mul(1000))))
}
