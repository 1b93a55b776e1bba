//! A worker that is killed, stopped or frozen in the middle of an agent.

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::Turn;
use caf_fixtures::process::Signal;

use crate::support::*;

async fn goes_on_after(signal: Signal, exit_code: Option<i32>) {
    let mut shop = shop();
    // Neither may cost an attempt.
    shop.set("queue.leaseMs", 3000).set("queue.jobAttempts", 1);
    shop.agents.script(Backend, [Midway::turn().early_cost(0.5), Turn::implement("echo whole >> draft.txt")]);
    let caf = shop.up();
    file_issue(&shop).await;
    let agent = Midway::reached(&shop).await;
    assert_eq!(caf.signal(signal).code, exit_code);
    eventually("the agent's end", || !agent.is_running());

    let _caf = shop.up();
    let run = shop.run_ends(1, "succeeded");
    assert_eq!(shop.agents.order(), [Planner, Backend, Backend, Validator, Reviewer]);
    let calls = shop.agents.calls_of(Backend);
    assert_eq!(calls[1].flag("--resume"), calls[0].session());
    assert_eq!(shop.on_branch("draft.txt").unwrap(), "half\nwhole\n");
    assert_eq!(run["costUsd"], 0.9);
    assert_eq!((shop.github.pulls().len(), shop.github.said(ISSUE).len()), (1, 2));
}

#[tokio::test]
async fn after_a_kill_the_conversation_goes_on_and_is_paid_for_once() {
    goes_on_after(Signal::KILL, None).await;
}

#[tokio::test]
async fn after_a_deploy_the_conversation_goes_on_and_is_paid_for_once() {
    goes_on_after(Signal::TERM, Some(0)).await;
}

#[tokio::test]
async fn a_frozen_worker_is_taken_over_and_changes_nothing_when_it_wakes() {
    let mut shop = shop();
    shop.set("queue.leaseMs", 2000);
    shop.agents.script(Backend, [Midway::turn(), Turn::usual(Backend)]);
    let (_server, mut frozen) = (shop.serve(), shop.worker());
    file_issue(&shop).await;
    let stale_agent = Midway::reached(&shop).await;
    frozen.send(Signal::STOP);

    let _worker = shop.worker();
    shop.run_ends(1, "succeeded");
    assert_eq!([shop.on_branch("draft.txt"), shop.on_branch("greeting.txt")], [None, Some("hello\n".into())]);
    let outside = || (shop.services.requests().len(), shop.runs());
    let before = outside();

    frozen.send(Signal::CONT);
    frozen.expect("left to another worker");
    assert!(!stale_agent.is_running());
    frozen.signal(Signal::TERM).with_code(0);
    assert_eq!(outside(), before);
}
