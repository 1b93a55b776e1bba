//! The JSON bodies that senders see.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

/// The response to a webhook delivery whose signature was valid.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(crate) enum Answer<'a> {
    Enqueued { job_id: &'a str },
    Ignored { reason: &'a str },
    Disabled { reason: &'a str },
    Ok { reason: &'a str },
}

impl IntoResponse for Answer<'_> {
    fn into_response(self) -> Response {
        Json(self).into_response()
    }
}

pub(crate) struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { status, message } = self;
        let body =
            serde_json::json!({"statusCode": status.as_u16(), "error": status.canonical_reason(), "message": message});
        (status, Json(body)).into_response()
    }
}
