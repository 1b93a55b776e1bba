//! CAF's HTTP side. It knows no tracker: webhooks are verified and decoded through a port, and handed to the queue.

mod answer;
mod body;
mod dashboard;
mod health;
mod listen;
mod metrics;
mod secret;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use caf_domain::triage::Projects;
use caf_ports::{Clock, HealthCheck, Queue, Webhook};
use tower_http::trace::TraceLayer;

use crate::answer::Refusal;
pub use crate::dashboard::{DashboardSettings, dashboard};
pub use crate::listen::serve;
pub use crate::metrics::metrics;

/// What the routes work with.
pub struct Intake {
    pub projects: Projects,
    /// Each is served at `/webhooks/<its name>`.
    pub webhooks: Vec<Arc<dyn Webhook>>,
    pub queue: Arc<dyn Queue>,
    /// The services that `/health` lists.
    pub health: Vec<Arc<dyn HealthCheck>>,
    pub clock: Arc<dyn Clock>,
    /// `ENABLE_PIPELINE_TRIGGER`. If false, triggers are acknowledged and dropped, except for cancels and closings.
    pub triggers_enabled: bool,
}

/// The routes `/`, `/health` and `/webhooks/<name>`. Each request is traced if the debug level is on now.
pub fn router(intake: Intake) -> Router {
    let intake = Arc::new(intake);
    let router = Router::new()
        .route("/", get(health::name))
        .route("/health", get(health::report).with_state(intake.clone()))
        .route("/webhooks/{name}", post(webhook::receive).with_state(Arc::new(webhook::Receiver::new(intake))))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "No such route"));
    // Add the layer only when needed: it slows each request even when it logs nothing.
    if tracing::enabled!(target: "tower_http", tracing::Level::DEBUG) {
        router.layer(TraceLayer::new_for_http().on_failure(()))
    } else {
        router
    }
}
