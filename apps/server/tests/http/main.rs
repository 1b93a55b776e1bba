//! The server over real HTTP. What stands behind its ports is mocked.

mod connections;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use caf_domain::triage::Projects;
use caf_domain::{Project, Timestamp, TrackerName, Trigger};
use caf_fixtures::contracts::sample::trigger;
use caf_ports::{CancellationToken, Decoded, Headers, MockClock, MockQueue, Rejection, Webhook};
use caf_server::Intake;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

const DEDUPE_FOR: Duration = Duration::from_hours(7);
const NOW: Timestamp = Timestamp(1_893_553_445_678);

/// A service whose `X-Signature` is the body's length, and whose body's first word says what happened.
struct Service {
    name: TrackerName,
    queued_status: u16,
}

impl Webhook for Service {
    fn name(&self) -> TrackerName {
        self.name.clone()
    }

    fn queued_status(&self) -> u16 {
        self.queued_status
    }

    fn dedupe_for(&self) -> Duration {
        DEDUPE_FOR
    }

    fn decode(&self, headers: &dyn Headers, body: &[u8], now: Timestamp) -> Result<Decoded, Rejection> {
        if now != NOW || headers.get("x-signature") != Some(&body.len().to_string()) {
            return Err(Rejection::Unauthorized("Invalid signature"));
        }
        let delivery_id = headers.get("x-delivery").unwrap_or_default().to_owned();
        match body.trim_ascii_end() {
            b"ready" => Ok(Decoded::Trigger { delivery_id, trigger: trigger(7).into() }),
            b"closed" => {
                let Trigger::Ready { target, brief, at, .. } = trigger(7) else { unreachable!() };
                Ok(Decoded::Trigger { delivery_id, trigger: Trigger::Closed { target, issue: brief.issue, at }.into() })
            }
            b"ping" => Ok(Decoded::Ping),
            b"edited" => Ok(Decoded::Ignored("Not a trigger".into())),
            _ => Err(Rejection::Malformed("Not JSON".into())),
        }
    }
}

fn intake(queue: MockQueue) -> Intake {
    let mut clock = MockClock::new();
    clock.expect_now().return_const(NOW);
    let project = Project::new("ABC".parse().unwrap(), "acme/shop".parse().unwrap(), "unused", "main");
    Intake {
        projects: Projects(vec![project]),
        webhooks: vec![
            Arc::new(Service { name: TrackerName::GITHUB, queued_status: 202 }),
            Arc::new(Service { name: TrackerName::LINEAR, queued_status: 200 }),
        ],
        queue: Arc::new(queue),
        health: Vec::new(),
        clock: Arc::new(clock),
        triggers_enabled: true,
    }
}

struct Server {
    address: SocketAddr,
    shutdown: CancellationToken,
    task: JoinHandle<io::Result<()>>,
    client: reqwest::Client,
}

impl Server {
    async fn start(intake: Intake) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, shutdown) = (listener.local_addr().unwrap(), CancellationToken::new());
        let task = tokio::spawn(caf_server::serve(listener, caf_server::router(intake), shutdown.clone()));
        Self { address, shutdown, task, client: reqwest::Client::builder().no_proxy().build().unwrap() }
    }

    async fn get(&self, path: &str) -> (u16, Value) {
        answer(self.client.get(format!("http://{}{path}", self.address))).await
    }

    fn unsigned(&self, webhook: &str, id: &str, body: &str) -> reqwest::RequestBuilder {
        let url = format!("http://{}/webhooks/{webhook}", self.address);
        self.client.post(url).header("X-Delivery", id).body(body.to_owned())
    }

    async fn post(&self, webhook: &str, id: &str, body: &str) -> (u16, Value) {
        answer(self.unsigned(webhook, id, body).header("X-Signature", body.len())).await
    }
}

async fn answer(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/json");
    (response.status().as_u16(), response.json().await.unwrap())
}
