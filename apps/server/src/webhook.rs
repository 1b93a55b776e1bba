//! Verifies a webhook, queues it and responds. No outside service is called: a worker checks the sender's permission
//! later.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use caf_domain::Trigger;
use caf_domain::triage::only_stops;
use caf_ports::{Decoded, Delivered, Headers, Rejection, Webhook};

use crate::Intake;
use crate::answer::{Answer, Refusal};
use crate::body::BodyReader;

/// Caps a delivery's id, which is not signed and which the queue keeps for a long time.
const LONGEST_ID: usize = 128;

pub(crate) struct Receiver {
    intake: Arc<Intake>,
    bodies: BodyReader,
}

pub(crate) async fn receive(
    State(receiver): State<Arc<Receiver>>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Response, Refusal> {
    let webhook = receiver.intake.webhooks.iter().find(|webhook| webhook.name().0 == name);
    let webhook = webhook.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "No such webhook"))?.as_ref();
    let (head, body) = request.into_parts();
    receiver.take(webhook, head.headers, body).await.inspect_err(|refusal| {
        tracing::warn!(webhook = name, status = refusal.status.as_u16(), reason = refusal.message, "delivery refused");
    })
}

impl Receiver {
    pub fn new(intake: Arc<Intake>) -> Self {
        Self { intake, bodies: BodyReader::default() }
    }

    async fn take(&self, webhook: &dyn Webhook, headers: HeaderMap, body: Body) -> Result<Response, Refusal> {
        let body = self.bodies.read(body).await?;
        let decoded = webhook.decode(&RequestHeaders(headers), &body, self.intake.clock.now());
        drop(body);
        match decoded {
            Err(Rejection::Unauthorized(reason)) => Err(Refusal::new(StatusCode::UNAUTHORIZED, reason)),
            Err(Rejection::Malformed(reason)) => Err(Refusal::new(StatusCode::BAD_REQUEST, reason)),
            Ok(Decoded::Ping) => Ok(Answer::Ok { reason: "ping" }.into_response()),
            Ok(Decoded::Ignored(reason)) => Ok(ignored(&reason)),
            Ok(Decoded::Trigger { trigger, .. }) if !self.intake.triggers_enabled && !only_stops(&trigger) => {
                Ok(Answer::Disabled { reason: "ENABLE_PIPELINE_TRIGGER is off" }.into_response())
            }
            Ok(Decoded::Trigger { delivery_id, trigger }) => match self.intake.projects.screen(&trigger) {
                Ok(()) => self.enqueue(webhook, &delivery_id, &trigger).await,
                Err(reason) => Ok(ignored(reason)),
            },
        }
    }

    async fn enqueue(&self, webhook: &dyn Webhook, delivery_id: &str, trigger: &Trigger) -> Result<Response, Refusal> {
        if !(1..=LONGEST_ID).contains(&delivery_id.len()) {
            let message = format!("The delivery's id must have 1 to {LONGEST_ID} bytes");
            return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
        }
        let id = format!("{}:{delivery_id}", webhook.name());
        match self.intake.queue.deliver(&id, trigger, webhook.dedupe_for()).await {
            Ok(Delivered::Queued) => {
                tracing::info!(id, "delivery queued");
                let status = StatusCode::from_u16(webhook.queued_status()).unwrap_or(StatusCode::ACCEPTED);
                Ok((status, Answer::Enqueued { job_id: &id }).into_response())
            }
            Ok(Delivered::Duplicate) => Ok(ignored("Duplicate delivery")),
            Err(error) => {
                tracing::error!(id, %error, "the queue failed");
                Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "The delivery could not be stored. Send it again"))
            }
        }
    }
}

fn ignored(reason: &str) -> Response {
    tracing::debug!(reason, "delivery ignored");
    Answer::Ignored { reason }.into_response()
}

struct RequestHeaders(HeaderMap);

impl Headers for RequestHeaders {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }
}
