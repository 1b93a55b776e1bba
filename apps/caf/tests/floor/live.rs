//! The floor as runs happen.

use std::time::Duration;

use caf_domain::{Agent, EventKind, RunResult, StageName};
use caf_fixtures::agents::{SPEC, TASKS, Turn};
use caf_fixtures::browser::{Preferences, key};
use caf_fixtures::process::Signal;
use serde_json::json;

use crate::stories::{minutes_ago, under_way};
use crate::visit::Visit;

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
    assert_eq!(visit.text("#announcer").await, "Succeeded: 1 criterion passed, 1 left for a person to check");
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
async fn a_run_is_on_hold_until_it_moves_again() {
    let visit = Visit::start().await;
    let mut story = under_way(3);
    let until = minutes_ago(0) + Duration::from_hours(1);
    visit.record(story.emit(EventKind::Parked { reason: "A usage limit.".into(), until, alert: false })).await;
    visit.floor("").await;
    visit.wait_for_text("#status", "On hold").await;
    assert_eq!(visit.text("#why").await, "A usage limit.");
    visit.wait_for("#office[data-lamp=warn]").await;
    visit.picture("live-parked").await;

    visit.record(story.begin(StageName::Implement, Agent::Backend)).await;
    visit.wait_for_state("backend", "implementing").await;
    assert_eq!(visit.texts("#status, #why, #agents [data-seat=planner] .state").await, ["Running", "Idle"]);
}

#[tokio::test]
async fn a_pause_is_not_live_and_play_jumps_to_the_present() {
    let visit = Visit::start().await;
    let mut story = under_way(3);
    visit.record(&mut story).await;
    visit.floor("").await;
    visit.wait_for("#live").await;
    visit.click("#pause").await;
    visit.wait_until("!live.checkVisibility()").await;

    visit.record(story.implement(true).judge().end(RunResult::Failed, None)).await;
    assert_eq!(visit.text("#status").await, "Running");
    // With no more frames no event is played, so only a jump can show the end.
    visit.eval("new Promise(resolve => window.requestAnimationFrame = () => resolve())").await;
    visit.click("#pause").await;
    visit.wait_for_text("#status", "Failed").await;
    visit.wait_for("#live").await;
}

#[tokio::test]
async fn with_reduced_motion_states_change_and_nothing_moves() {
    let visit = Visit::start().await;
    let mut story = under_way(3);
    visit.record(&mut story).await;
    visit.prefer(Preferences { reduced_motion: true, ..Preferences::default() }).await;
    visit.floor("").await;
    visit.wait_for_state("planner", "planning").await;
    visit.record(story.begin(StageName::Implement, Agent::Backend)).await;
    visit.wait_for_state("backend", "implementing").await;
    assert_eq!(visit.eval("document.getAnimations().length").await, 0);
}

#[tokio::test]
async fn times_are_the_servers_whatever_the_browsers_clock_says() {
    let visit = Visit::start().await;
    visit.floor("").await;
    visit.wait_for("#live").await;
    visit.eval("(now => Date.now = () => now() + 5 * 3600_000)(Date.now)()").await;
    visit.record(&mut under_way(3)).await;
    visit.wait_for_state("planner", "planning").await;
    // Twenty minutes or so, and no hours.
    for time in ["#agents [data-seat=planner] .time", ".ticket .took"] {
        visit.wait_until(&format!("/^\\d+m/.test(document.querySelector('{time}').textContent)")).await;
    }
}

#[tokio::test]
async fn failing_requests_are_not_called_live_though_the_stream_is_up() {
    let visit = Visit::start().await;
    visit.floor("").await;
    visit.wait_for("#live").await;
    visit.eval("void (window.working = fetch, window.fetch = async () => new Response('', {status: 502}))").await;
    visit.record(&mut under_way(3)).await;
    visit.wait_for_text(".toast", "Reconnecting").await;
    assert_eq!(visit.texts("#live").await, [""; 0]);
    visit.picture("live-stale").await;

    visit.eval("void (window.fetch = working)").await;
    visit.wait_for_state("planner", "planning").await;
    visit.wait_for("#live").await;
    assert_eq!(visit.texts(".toast").await, [""; 0]);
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
    assert_eq!(visit.texts("#live").await, [""; 0]);
    visit.picture("live-reconnecting").await;
    visit.record(story.end(RunResult::NeedsAnswers, None)).await;
    visit.server = Some(visit.shop.serve());
    visit.wait_for_text("#status", "Needs answers").await;
    visit.wait_until("!document.querySelector('.warnings > :not([hidden])')").await;
    visit.wait_for("#live").await;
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
    visit.wait_for_text("#why", "The next free worker goes on with it").await;
    visit.wait_for_state("planner", "idle").await;
    visit.picture("live-queued").await;
}
