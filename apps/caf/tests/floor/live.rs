//! The floor as runs happen.

use std::time::Duration;

use caf_domain::{Agent, EventKind, Job, RunResult, StageName};
use caf_fixtures::agents::{SPEC, TASKS, Turn};
use caf_fixtures::browser::key;
use caf_fixtures::history::{self, Story};
use caf_fixtures::process::Signal;
use serde_json::json;

use crate::visit::{Visit, minutes_ago};

/// A run whose planner is at work.
fn under_way(number: u64) -> Story {
    let mut story = Story::new(number, minutes_ago(20));
    story.start(Job::Pipeline).begin(StageName::Plan, Agent::Planner);
    story
}

#[tokio::test]
async fn a_real_ticket_crosses_the_floor() {
    const TITLE: &str = "<img src=x onerror=alert(1)> & <b>more</b>";
    let visit = Visit::start().await;
    let agents = &visit.shop.agents;
    agents.script(Agent::Planner, [Turn::plan_with(SPEC, &format!("{TASKS}\n## Docs Tasks\n- [ ] Describe it\n"))]);
    agents.script(Agent::Validator, [Turn::validate("FAIL"), Turn::validate("PASS")]);
    agents.script(Agent::Documentation, [Turn::usual(Agent::Documentation).cost(0.25).held()]);
    visit.floor("").await;
    visit.press("4").await;
    visit.wait_for_text(".notice", "No runs yet").await;
    visit.picture("live-empty").await;

    visit.shop.github.open_issue(7, TITLE, "Orders as CSV.");
    visit.shop.github.make_ready(7).send().await;
    let _worker = visit.shop.worker();
    visit.wait_for_state("docs", "implementing").await;
    assert_eq!(visit.text("#title").await, TITLE);
    assert_eq!(visit.text("#status").await, "Running");
    assert_eq!(visit.texts("#agents [data-seat=backend] .retries").await, ["↻1"]);
    visit.wait_until("/^[1-9]/.test(document.querySelector('#agents [data-seat=docs] .time').textContent)").await;
    visit.picture("live-running").await;

    agents.release();
    visit.wait_for("#office[data-lamp=ok]").await;
    assert_eq!(visit.steps().await, "pass skipped pass pass pass pass");
    assert_eq!(visit.texts("#agents .cost").await, ["$0.10", "–", "$0.20", "$0.20", "$0.10", "$0.25"]);
    assert_eq!(visit.texts(".totals dd").await, ["1", "$0.85", "$0.85"]);
    assert_eq!(visit.text(".outbox .plate-detail").await, format!("PR #{}", visit.shop.github.pulls()[0].number));
    assert_eq!(visit.text("#announcer").await, "Succeeded: 1 of 2 criteria passed");
    visit.picture("live-succeeded").await;
    visit.assert_quiet_console().await;
}

#[tokio::test]
async fn it_follows_one_repository_or_the_one_that_is_chosen() {
    let visit = Visit::start().await;
    visit.record(&mut under_way(3)).await;
    visit.record(&mut under_way(4)).await;
    visit.floor("?repo=acme/shop").await;
    visit.wait_for_text("#ticket", "SHOP-3").await;

    visit.eval("repo.focus()").await;
    visit.press(key::UP).await;
    visit.wait_for_text("#ticket", "API-4").await;
    assert_eq!(visit.eval("location.search").await, "?repo=acme%2Fapi");
    visit.floor("?repo=acme/mobile").await;
    visit.wait_for_text(".notice", "No runs yet").await;
}

#[tokio::test]
async fn a_parked_run_gives_the_floor_to_one_that_moves() {
    let visit = Visit::start().await;
    let mut parked = under_way(3);
    let until = minutes_ago(0) + Duration::from_hours(1);
    visit.record(parked.emit(EventKind::Parked { reason: "A usage limit.".into(), until, alert: false })).await;
    visit.floor("").await;
    visit.wait_for_text("#status", "On hold").await;
    visit.wait_for("#office[data-lamp=warn]").await;
    visit.picture("live-parked").await;

    visit.press("4").await;
    visit.record(&mut under_way(4)).await;
    visit.wait_for_text("#ticket", "API-4").await;
    visit.wait_for("#office[data-lamp=neutral]").await;
}

#[tokio::test]
async fn a_resumed_run_is_found_under_many_newer_ones() {
    let visit = Visit::start().await;
    let mut old = Story::new(900, minutes_ago(60 * 24 * 60));
    visit.record(old.plan().end(RunResult::NeedsApproval, None)).await;
    history::fill(&visit.store().await, 60, minutes_ago(0)).await;
    old.at = minutes_ago(2);
    visit.record(old.start(Job::Pipeline).begin(StageName::Implement, Agent::Backend)).await;

    visit.floor("").await;
    visit.wait_for_state("backend", "implementing").await;
    assert_eq!(visit.text("#facts").await, "acme/shop · ai-agent/SHOP-900 · attempt 2");
    assert_eq!(visit.text("#run-count").await, "Latest 50");
    visit.picture("live-resumed").await;
}

#[tokio::test]
async fn a_pause_keeps_what_happens_meanwhile() {
    let visit = Visit::start().await;
    let mut story = under_way(3);
    visit.record(&mut story).await;
    visit.floor("").await;
    visit.wait_for_state("planner", "planning").await;
    visit.click("#pause").await;

    visit.record(story.end(RunResult::Failed, None)).await;
    visit.wait_for_text("#progress", "new events").await;
    assert_eq!(visit.text("#status").await, "Running");
    visit.click("#pause").await;
    visit.wait_for_text("#status", "Failed").await;
}

#[tokio::test]
async fn it_reconnects_and_misses_nothing() {
    let mut visit = Visit::start().await;
    let mut story = under_way(3);
    visit.record(&mut story).await;
    visit.floor("").await;
    visit.wait_for_state("planner", "planning").await;

    visit.server = None;
    visit.wait_for_text(".toast", "Reconnecting").await;
    visit.picture("live-reconnecting").await;
    visit.record(story.end(RunResult::NeedsAnswers, None)).await;
    visit.server = Some(visit.shop.serve());
    visit.wait_for_text("#status", "Waiting for answers").await;
    visit.wait_until("!document.querySelector('.notices > :not([hidden])')").await;
    let feed = visit.texts("#feed li > span:nth-child(2)").await;
    assert_eq!(feed.iter().filter(|line| *line == "SHOP-3 started").count(), 1, "{feed:?}");
}

#[tokio::test]
async fn a_login_that_has_ended_leads_to_the_login_page() {
    let visit = Visit::start().await;
    visit.floor("").await;
    visit.wait_for_text(".notice", "No runs yet").await;
    visit.post("/dashboard/logout", json!({})).await;
    visit.record(&mut under_way(3)).await;
    visit.wait_until("location.pathname === '/dashboard/login'").await;
}

#[tokio::test]
async fn a_ticket_that_no_worker_takes_is_said_to_wait() {
    let visit = Visit::start().await;
    let worker = visit.shop.worker();
    visit.shop.agents.script(Agent::Planner, [Turn::plan().held()]);
    visit.shop.github.make_ready(7).send().await;
    visit.floor("").await;
    visit.wait_for_state("planner", "planning").await;
    worker.signal(Signal::TERM);
    visit.wait_for_text(".toast", "Waiting for a free worker").await;
    visit.picture("live-queued").await;
}
