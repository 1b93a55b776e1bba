use std::time::Duration;

use caf_adapters::chat::Chat;
use caf_adapters::web::Http;
use caf_domain::{Event, EventKind, TicketKey, Timestamp};
use caf_fixtures::services::{Fault, TELEGRAM_BOT_TOKEN, TELEGRAM_CHAT_ID};
use caf_ports::Observer;
use serde_json::json;

use crate::{HOUR, World};

const PATIENCE: Duration = Duration::from_secs(300);

fn wording(_: &TicketKey, event: &Event) -> Option<String> {
    match &event.kind {
        EventKind::TurnedAway { reason } => Some(reason.clone()).filter(|reason| reason != "silent"),
        _ => None,
    }
}

fn telling(world: &World, time_limit: Duration, texts: &[&str]) -> Chat {
    let (http, url) = (Http::with_time_limit(time_limit), world.fakes.telegram_api_url());
    tell(Chat::telegram(&http, &url, &TELEGRAM_BOT_TOKEN.into(), TELEGRAM_CHAT_ID, wording).unwrap(), texts)
}

fn tell(chat: Chat, texts: &[&str]) -> Chat {
    for text in texts {
        let event = Event { at: Timestamp(0), kind: EventKind::TurnedAway { reason: (*text).into() } };
        chat.observe(&"SHOP-7".parse().unwrap(), &event);
    }
    chat
}

fn slow_down(seconds: u64) -> Fault {
    Fault::on(&["sendMessage"]).answer(429, json!({"ok": false, "parameters": {"retry_after": seconds}}))
}

#[tokio::test]
async fn text_arrives_in_order_as_text_and_cut_to_the_limit() {
    let world = World::new();
    let texts = ["<b>A & B</b> &lt;", "silent", &"😀".repeat(3000), &"<".repeat(5000)];
    assert!(telling(&world, PATIENCE, &texts).flush(PATIENCE).await);
    assert_eq!(world.fakes.telegram_messages(), [texts[0].into(), "😀".repeat(2047) + "…", "<".repeat(4095) + "…"]);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_and_any_other_failure_drops_one_message() {
    let world = World::new();
    world.fakes.fail(slow_down(1));
    world.fakes.fail(Fault::on(&["second"]));
    assert!(telling(&world, PATIENCE, &["first", "second", "third"]).flush(PATIENCE).await);
    assert_eq!(world.fakes.telegram_messages(), ["first", "third"]);
}

#[tokio::test]
async fn a_long_wait_sends_nothing_and_holds_up_neither_runs_nor_shutdown() {
    let world = World::new();
    world.fakes.fail(slow_down(3000));
    let telegram = telling(&world, PATIENCE, &["news"; 1000]);
    while world.requests() == 0 {
        assert!(!telegram.flush(Duration::from_millis(20)).await);
    }
    assert!(!telegram.flush(Duration::from_millis(300)).await);
    assert_eq!(world.requests(), 1);
}

#[tokio::test]
async fn what_overflows_the_backlog_is_dropped() {
    let world = World::new();
    assert!(telling(&world, PATIENCE, &["news"; 300]).flush(PATIENCE).await);
    assert_eq!(world.fakes.telegram_messages().len(), 256);
}

#[tokio::test]
async fn the_log_names_each_failure_but_never_the_token() {
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(log.reopen().unwrap()).init();
    let world = World::new();
    let quoting = json!({"description": format!("No route for /bot{TELEGRAM_BOT_TOKEN}/sendMessage")});
    world.fakes.fail(Fault::on(&["quoted"]).answer(404, quoting));
    world.fakes.fail(Fault::on(&["hung"]).delay(HOUR));
    world.fakes.fail(Fault::on(&["upgraded"]).answer(400, json!({"parameters": {"migrate_to_chat_id": -1002}})));
    assert!(telling(&world, PATIENCE, &["quoted", "upgraded"]).flush(PATIENCE).await);
    assert!(telling(&world, Duration::from_millis(100), &["hung"]).flush(PATIENCE).await);

    let log = std::fs::read_to_string(log.path()).unwrap();
    assert!(log.contains("No route for /bot[redacted]/sendMessage. Check TELEGRAM_BOT_TOKEN"), "{log}");
    assert!(log.contains("Telegram did not answer: operation timed out"), "{log}");
    assert!(log.contains("Set TELEGRAM_CHAT_ID to -1002."), "{log}");
    assert!(!log.contains("made-up-telegram-token"));
}

#[tokio::test]
async fn slack_gets_text_that_pings_nobody_and_its_rate_limit_is_waited_out() {
    let world = World::new();
    world.fakes.fail(Fault::on(&["/slack/"]).answer(429, "rate_limited"));
    let slack = Chat::slack(&Http::default(), &world.fakes.slack_webhook_url().into(), wording).unwrap();
    let texts = ["<!channel> <@U1> @here & <https://x.test|click>", &"x".repeat(5000)];
    assert!(tell(slack, &texts).flush(PATIENCE).await);
    assert_eq!(world.fakes.slack_messages(), [texts[0].into(), "x".repeat(3999) + "…"]);
}
