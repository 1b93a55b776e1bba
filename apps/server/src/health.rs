use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::Intake;

/// A service that takes longer to answer is reported as down.
const TIME_LIMIT: Duration = Duration::from_secs(3);

pub(crate) async fn name() -> Json<Value> {
    Json(json!({"name": "caf-orchestrator", "status": "running"}))
}

pub(crate) async fn report(State(intake): State<Arc<Intake>>) -> (StatusCode, Json<Value>) {
    let checks = intake
        .health
        .iter()
        .map(|check| async { (check.name(), tokio::time::timeout(TIME_LIMIT, check.is_up()).await.unwrap_or(false)) });
    let checks = join_all(checks).await;
    let (code, status) = if checks.iter().all(|&(_, is_up)| is_up) {
        (StatusCode::OK, "healthy")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "unhealthy")
    };
    let services: BTreeMap<_, _> =
        checks.into_iter().map(|(name, up)| (name, if up { "up" } else { "down" })).collect();
    (code, Json(json!({"status": status, "timestamp": intake.clock.now().to_string(), "services": services})))
}
