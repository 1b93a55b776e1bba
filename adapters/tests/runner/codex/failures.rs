//! How the provider's failures end a turn.

use std::time::Duration;

use caf_domain::{Agent, AgentEnd, Usd};
use caf_fixtures::model_api::Reply;
use caf_ports::{Clock, SystemClock};

use super::{REPLY, Stage};
use crate::world::{Kind, MODEL_KEY, call, until};

async fn end_on(reply: Reply) -> AgentEnd {
    Stage::new(Kind::Bubblewrap, [reply]).await.run(&call(Agent::Backend)).await.0.end
}

#[tokio::test]
async fn a_failure_is_classed_by_its_code_and_never_by_its_words() {
    let cases = [
        (Reply::Coded(429, "insufficient_quota"), "AccountRefused"),
        (Reply::Coded(400, "billing_hard_limit_reached"), "AccountRefused"),
        (Reply::Coded(400, "model_not_found"), "ModelNotFound"),
        (Reply::Failed("insufficient_quota"), "AccountRefused"),
        (Reply::Failed("rate_limit_exceeded"), "UsageLimit"),
        (Reply::Failed("server_error"), "ApiOutage"),
        (Reply::Failed("context_length_exceeded"), "Crashed"),
        (Reply::Overloaded, "ApiOutage"),
        (Reply::Dropped, "ApiOutage"),
        (Reply::error(400, "Quota exceeded: 429, usage limit"), "Crashed"),
    ];
    let check = async |(reply, class): (Reply, &str)| {
        let end = end_on(reply.clone()).await;
        assert!(format!("{end:?}").starts_with(class), "{reply:?}: {end:?}");
    };
    futures_util::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn a_refusal_does_not_quote_the_key() {
    let end = end_on(Reply::error(401, &format!("Wrong key {MODEL_KEY}"))).await;
    assert_eq!(end, AgentEnd::AccountRefused { message: "401 Unauthorized: Wrong key [redacted]".into() });
}

#[tokio::test]
async fn a_long_limit_is_not_waited_for_and_gives_its_reset_time() {
    let used_up = [("x-ratelimit-remaining-tokens", "0"), ("x-ratelimit-reset-tokens", "59m60s")];
    for headers in [&[("retry-after", "3600")][..], &used_up] {
        let headers = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
        let in_an_hour = || SystemClock.now() + Duration::from_hours(1);
        let earliest = in_an_hour();
        let end = end_on(Reply::Error { status: 429, message: "Wait.".into(), headers }).await;
        let is_right = |at| (earliest..=in_an_hour()).contains(&at);
        assert!(matches!(end, AgentEnd::UsageLimit { resets_at: Some(at) } if is_right(at)), "{end:?}");
    }
}

#[tokio::test]
async fn a_passing_failure_does_not_end_the_turn() {
    let stage = Stage::new(Kind::Bubblewrap, [Reply::bash("true")]).await;
    let brief = Reply::Error { status: 429, message: "Wait.".into(), headers: vec![("retry-after", "1".into())] };
    stage.api.answer_next([Reply::Dropped, Reply::error(503, "Later."), brief]);
    let (exit, transcript) = stage.run(&call(Agent::Backend)).await;
    assert_eq!((exit.end, exit.cost.estimated), (AgentEnd::Succeeded, true), "{transcript}");
    assert!(exit.cost.usd > Usd(2 * REPLY), "the reply that broke off is charged too");
}

#[tokio::test]
async fn a_stop_ends_the_wait_for_a_reply() {
    let stage = Stage::new(Kind::Bubblewrap, [Reply::Stalled("Thinking".into())]).await;
    let call = call(Agent::Backend);
    let ((exit, _), ()) = tokio::join!(stage.run(&call), async {
        until("the request", || !stage.api.requests().is_empty()).await;
        stage.world.stop.cancel();
    });
    assert_eq!(exit.end, AgentEnd::Interrupted);
}
