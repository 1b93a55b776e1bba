use std::sync::Arc;

use caf_domain::Failure;
use caf_domain::triage::Projects;
use caf_fixtures::contracts::sample::trigger;
use caf_ports::{Delivered, HealthCheck, MockHealthCheck, MockQueue, async_trait};
use caf_server::Intake;
use serde_json::{Value, json};

use crate::{DEDUPE_FOR, Server, answer, intake};

fn queue_answering(result: Result<Delivered, Failure>) -> MockQueue {
    let mut queue = MockQueue::new();
    queue.expect_deliver().withf(|_, sent, time| *sent == trigger(7) && *time == DEDUPE_FOR).return_const(result);
    queue
}

fn refusal(code: u16, error: &str, message: &str) -> (u16, Value) {
    (code, json!({"statusCode": code, "error": error, "message": message}))
}

fn ok(status: &str, reason: &str) -> (u16, Value) {
    (200, json!({"status": status, "reason": reason}))
}

#[tokio::test]
async fn a_trigger_is_queued_under_its_webhooks_name_and_gets_its_status() {
    for (webhook, status) in [("github", 202), ("linear", 200)] {
        let mut queue = MockQueue::new();
        queue.expect_deliver().withf(move |id, _, _| id == format!("{webhook}:d1")).return_const(Ok(Delivered::Queued));
        let server = Server::start(intake(queue)).await;
        let body = json!({"status": "enqueued", "jobId": format!("{webhook}:d1")});
        assert_eq!(server.post(webhook, "d1", "ready").await, (status, body));
    }
}

#[tokio::test]
async fn a_repeat_is_ignored() {
    let server = Server::start(intake(queue_answering(Ok(Delivered::Duplicate)))).await;
    assert_eq!(server.post("github", "d1", "ready").await, ok("ignored", "Duplicate delivery"));
}

#[tokio::test]
async fn a_failed_write_is_a_503_that_reveals_nothing() {
    let server = Server::start(intake(queue_answering(Err(Failure::crashed("/srv/caf.sqlite is full"))))).await;
    let generic = refusal(503, "Service Unavailable", "The delivery could not be stored. Send it again");
    assert_eq!(server.post("linear", "d1", "ready").await, generic);
}

#[tokio::test]
async fn nothing_else_reaches_the_queue() {
    let server = Server::start(intake(MockQueue::new())).await;
    assert_eq!(
        answer(server.unsigned("github", "d1", "ready")).await,
        refusal(401, "Unauthorized", "Invalid signature")
    );
    assert_eq!(server.post("github", "d1", "{").await, refusal(400, "Bad Request", "Not JSON"));
    assert_eq!(server.post("github", "d1", "ping").await, ok("ok", "ping"));
    assert_eq!(server.post("github", "d1", "edited").await, ok("ignored", "Not a trigger"));
    assert_eq!(server.post("jira", "d1", "ready").await, refusal(404, "Not Found", "No such webhook"));
    assert_eq!(server.get("/dashboard").await, refusal(404, "Not Found", "No such route"));
    for id in [String::new(), "x".repeat(129)] {
        let bad_id = refusal(400, "Bad Request", "The delivery's id must have 1 to 128 bytes");
        assert_eq!(server.post("github", &id, "ready").await, bad_id);
    }
}

#[tokio::test]
async fn a_ticket_of_no_project_is_ignored() {
    let server = Server::start(Intake { projects: Projects::default(), ..intake(MockQueue::new()) }).await;
    let reason = Projects::default().screen(&trigger(7)).unwrap_err();
    assert_eq!(server.post("github", "d1", "ready").await, ok("ignored", reason));
}

#[tokio::test]
async fn the_kill_switch_drops_triggers_and_still_checks_signatures() {
    let server = Server::start(Intake { triggers_enabled: false, ..intake(MockQueue::new()) }).await;
    assert_eq!(server.post("github", "d1", "ready").await, ok("disabled", "ENABLE_PIPELINE_TRIGGER is off"));
    assert_eq!(answer(server.unsigned("github", "d1", "ready")).await.0, 401);
}

#[tokio::test]
async fn the_kill_switch_lets_a_closing_through() {
    let mut queue = MockQueue::new();
    queue.expect_deliver().once().returning(|_, _, _| Ok(Delivered::Queued));
    let server = Server::start(Intake { triggers_enabled: false, ..intake(queue) }).await;
    assert_eq!(server.post("github", "d1", "closed").await.0, 202);
}

#[tokio::test]
async fn bodies_of_five_mebibytes_are_taken_and_one_byte_more_is_not() {
    let server = Server::start(intake(queue_answering(Ok(Delivered::Queued)))).await;
    let largest = "ready".to_owned() + &" ".repeat((5 << 20) - 5);
    let many = futures_util::future::join_all((0..10).map(|_| server.post("github", "d1", &largest))).await;
    assert!(many.iter().all(|(status, _)| *status == 202), "{many:?}");
    let too_large = refusal(413, "Payload Too Large", "The body is larger than 5 MiB");
    assert_eq!(server.post("github", "d1", &(largest + " ")).await, too_large);
}

fn service(name: &'static str, is_up: bool) -> Arc<dyn HealthCheck> {
    let mut check = MockHealthCheck::new();
    check.expect_name().return_const(name);
    check.expect_is_up().return_const(is_up);
    Arc::new(check)
}

struct Silent;

#[async_trait]
impl HealthCheck for Silent {
    fn name(&self) -> &'static str {
        "redis"
    }

    async fn is_up(&self) -> bool {
        std::future::pending().await
    }
}

#[tokio::test]
async fn health_lists_each_service_and_a_silent_one_is_down() {
    let cases = [
        (service("redis", true), 200, "healthy", "up"),
        (service("redis", false), 503, "unhealthy", "down"),
        (Arc::new(Silent), 503, "unhealthy", "down"),
    ];
    for (redis, code, status, state) in cases {
        let server =
            Server::start(Intake { health: vec![service("disk", true), redis], ..intake(MockQueue::new()) }).await;
        let services = json!({"disk": "up", "redis": state});
        let body = json!({"status": status, "timestamp": "2030-01-02T03:04:05.678Z", "services": services});
        assert_eq!(server.get("/health").await, (code, body));
        assert_eq!(server.get("/").await, (200, json!({"name": "caf-orchestrator", "status": "running"})));
    }
}
