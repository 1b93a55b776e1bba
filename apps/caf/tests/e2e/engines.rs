//! The server and the workers as separate processes, on each queue and store.

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::Turn;
use caf_fixtures::process::Signal;

use crate::support::*;

/// A ticket outlives the server that took it and the worker that began it, and a shell reaches both.
async fn hands_over(engine: Engine) {
    let mut shop = shop();
    let _redis = engine.install(&mut shop).await;
    shop.set("queue.leaseMs", 2000);
    shop.agents.script(Reviewer, [Turn::review("APPROVE").held()]);
    let mut server = shop.serve();
    file_issue(&shop).await;
    server.kill();

    let machine =
        |name| if engine == Engine::RedisStore { shop.another_machine(name) } else { "caf.config.yaml".into() };
    let mut first = shop.start(&["worker", "--config", &machine("first")]);
    shop.agents.called(Reviewer, 1).await;
    first.kill();
    let second = shop.start(&["worker", "--config", &machine("second")]);
    shop.agents.called(Reviewer, 2).await;
    shop.caf(&["cancel", KEY]).with_code(0);
    shop.run_ends(1, "cancelled");

    shop.agents.release();
    let _server = shop.serve();
    file_issue(&shop).await;
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.agents.order(), [Planner, Backend, Validator, Reviewer, Reviewer, Reviewer]);
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n");
    assert!(!shop.the_pull().draft);
    second.signal(Signal::TERM).with_code(0);
}

#[tokio::test]
async fn processes_share_one_sqlite_file() {
    hands_over(Engine::Sqlite).await;
}

#[tokio::test]
async fn bullmq_feeds_workers_that_share_a_sqlite_file() {
    hands_over(Engine::RedisQueue).await;
}

#[tokio::test]
async fn with_the_redis_store_workers_share_no_file() {
    hands_over(Engine::RedisStore).await;
}

#[tokio::test]
async fn a_worker_with_another_store_than_its_queues_refuses_to_start() {
    let mut shop = shop();
    let _redis = Engine::RedisQueue.install(&mut shop).await;
    let _caf = shop.up();
    assert_says(&shop.caf(&["worker", "--config", &shop.another_machine("b")]).with_code(1).stderr, &["store.engine"]);
}

#[tokio::test]
async fn while_redis_is_down_webhooks_are_refused_and_a_finished_agent_waits_to_be_saved() {
    let mut shop = shop();
    let mut redis = Engine::RedisStore.install(&mut shop).await.unwrap();
    shop.agents.script(Backend, [Turn::usual(Backend).held()]);
    let mut caf = shop.up();
    file_issue(&shop).await;
    shop.agents.called(Backend, 1).await;

    redis.kill().await;
    shop.agents.release();
    caf.expect("the store failed");
    let refused = shop.github.make_ready(8);
    assert_eq!(refused.send().await, Some(503));

    redis.restart().await;
    shop.run_ends(1, "succeeded");
    assert_eq!(shop.agents.order(), PIPELINE);
    send(refused).await;
    shop.hears(8, "ready for review");
}
