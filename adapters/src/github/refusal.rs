//! Turns GitHub's error replies into failures that say what to do.

use caf_domain::{Failure, FailureKind, Timestamp};
use http::StatusCode;
use serde_json::Value;

use crate::web::Reply;
use crate::web::service::Service;

/// What error messages call an App's credential.
pub(super) const APP: &str = "the GitHub App";

const PERMISSIONS: &str = "Give {credential} write access to the repository's Contents, Issues, Pull requests and \
    Commit statuses, and read access to its Actions.";

/// Lower-case phrases of refusals that end by themselves, or when a person submits their review.
const PASSING: [&str; 2] = ["submitted too quickly", "one pending review"];

/// Advice for the user, by a lower-case phrase in GitHub's message.
const CURES: [(&str, &str); 6] = [
    (
        "draft pull requests are not supported",
        "Open the pull request from its branch by hand, or move the repository to a plan that has drafts.",
    ),
    ("not accessible by", PERMISSIONS),
    ("must have push access", "Give the account behind {credential} write access to the repository."),
    ("saml", "Authorise {credential} for the organisation's single sign-on."),
    ("head is invalid", "Check that the branch still exists."),
    ("not found", "Check that it exists, and that {credential} may see the repository."),
];

pub(super) fn failure(service: &Service, action: &str, status: StatusCode, reason: &str) -> Failure {
    let mut failure = service.failure(action, status, reason);
    let reason = reason.to_lowercase();
    let cure = CURES.iter().find(|(words, _)| reason.contains(words));
    if let (FailureKind::Refused, Some((_, cure))) = (failure.kind, cure) {
        failure.message = format!("{} {}", failure.message, cure.replace("{credential}", service.token_variable));
    }
    if service.token_variable == APP && cure.is_some_and(|(_, cure)| *cure == PERMISSIONS) {
        failure.message += " For other CI services, it needs read access to Checks too.";
    }
    // GitHub gives a reason with every 403. One without is a proxy's or a firewall's.
    if PASSING.iter().any(|words| reason.contains(words)) || status == StatusCode::FORBIDDEN && reason.is_empty() {
        failure.kind = FailureKind::Transient;
    }
    if status == StatusCode::UNAUTHORIZED && service.token_variable == APP {
        failure.message += " GITHUB_APP_ID and the private key must be of one App, and this machine's clock right.";
    }
    failure
}

/// Joins the reply's `message` and `errors`. An error is a string, an object with a message, or a field and a code.
pub(super) fn reason(reply: &Reply) -> String {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let describe = |error: &Value| match error.as_str().or(error["message"].as_str()) {
        Some(message) => Some(message.to_owned()),
        None => Some(format!("{} is {}", error["field"].as_str()?, error["code"].as_str()?)),
    };
    let errors = body["errors"].as_array().into_iter().flatten();
    [&body].into_iter().chain(errors).filter_map(describe).collect::<Vec<_>>().join(": ")
}

pub(super) fn is_rate_limit(reply: &Reply) -> bool {
    match reply.head.status {
        StatusCode::TOO_MANY_REQUESTS => true,
        StatusCode::FORBIDDEN => {
            let reason = reason(reply).to_lowercase();
            reset(reply).is_some() || reason.contains("rate limit") || reason.contains("secondary rate")
        }
        _ => false,
    }
}

/// When to try again. Every reply has the quota's reset time, but that applies only if the quota is used up.
pub(super) fn reset(reply: &Reply) -> Option<Timestamp> {
    let used_up = reply.number("x-ratelimit-remaining") == Some(0);
    let quota_reset = reply.number("x-ratelimit-reset").filter(|_| used_up);
    reply.retry_after().or(quota_reset.map(|seconds| Timestamp(seconds.saturating_mul(1000))))
}
