//! Several tickets at once, and those that wait on a person.

use std::time::Duration;

use caf_domain::{Agent, EventKind, Gate, Job, RunResult, StageName, UniqueId};
use caf_fixtures::browser::{Preferences, key};
use caf_fixtures::history::{self, Story};
use serde_json::json;

use crate::stories::{minutes_ago, shipped, under_way};
use crate::visit::Visit;

const MARKUP: &str = "<img src=x onerror=alert(1)> & <b>more</b>";

/// The runs of a busy morning that a test goes on with.
struct Morning {
    long: Story,
    short: Story,
    failed: Story,
}

/// Five runs at work in two repositories, four that wait on a person, and a merged one.
async fn morning(visit: &Visit) -> Morning {
    let mut long = Story::new(3, minutes_ago(200));
    long.title = MARKUP.into();
    visit.record(long.plan().begin(StageName::Implement, Agent::Backend)).await;
    let mut short = Story::new(4, minutes_ago(60));
    visit.record(short.plan().begin(StageName::Implement, Agent::Backend)).await;

    let mut judged = Story::new(6, minutes_ago(50));
    judged.plan().implement(true).begin(StageName::Validate, Agent::Validator);
    let conversation = UniqueId::derive("beside");
    judged.emit(EventKind::AgentStarted { agent: Agent::Reviewer, conversation, first: true, beside: true });
    visit.record(&mut judged).await;

    for (number, minutes, job, stage) in [(7, 9, Job::Review, StageName::ReviewPull), (9, 5, Job::Fix, StageName::Fix)]
    {
        let mut story = shipped(number, 400);
        story.at = minutes_ago(minutes);
        visit.record(story.start(job).begin(stage, Agent::Reviewer)).await;
    }
    let stop = async |number: u64, result: RunResult, gate: Option<Gate>| {
        let mut story = Story::new(number, minutes_ago(300));
        story.title = format!("{result:?} {MARKUP}");
        visit.record(story.plan().end(result, gate)).await;
        story
    };
    stop(12, RunResult::NeedsAnswers, None).await;
    stop(13, RunResult::NeedsApproval, None).await;
    stop(15, RunResult::NeedsPerson, Some(Gate::Validate)).await;
    let failed = stop(16, RunResult::Failed, None).await;
    visit.record(shipped(18, 500).emit(EventKind::PullClosed { merged: true })).await;
    Morning { long, short, failed }
}

#[tokio::test]
async fn every_running_ticket_is_on_the_floor_until_it_ends() {
    let visit = Visit::start().await;
    let Morning { mut short, .. } = morning(&visit).await;
    visit.floor("").await;
    visit.wait_for_all(".ticket .key", &["SHOP-3", "API-4", "SHOP-6", "API-7", "SHOP-9"]).await;
    let doing = ["Backend", "Backend", "Validator and Reviewer", "Reviewer", "Reviewer"];
    assert_eq!(visit.texts(".ticket .badge").await, doing);
    let names = visit.texts(".ticket .name").await;
    assert_eq!(names[0], format!("SHOP-3 {MARKUP}"));
    assert!(names[3].starts_with("API-7 review ") && names[4].starts_with("SHOP-9 fix "), "{names:?}");
    assert_eq!(visit.texts(".note").await, ["SHOP-3", "API-4", "SHOP-6", "SHOP-6", "API-7", "SHOP-9"]);
    let states = ["Idle", "Idle", "Implementing ×2", "Verifying", "Reviewing ×3", "Off duty"];
    assert_eq!(visit.texts("#agents .state").await, states);
    for (width, height) in [(320, 640), (390, 844), (820, 1180), (1280, 800)] {
        visit.resize(width, height).await;
        visit.assert_fits_its_window().await;
        visit.picture(&format!("team-{width}")).await;
    }

    visit.press("4").await;
    visit.record(&mut under_way(21)).await;
    visit.record(short.end(RunResult::NeedsPerson, Some(Gate::Implementation))).await;
    visit.wait_for_all(".ticket .key", &["SHOP-3", "SHOP-6", "SHOP-21", "API-7", "SHOP-9"]).await;
    visit.wait_for_text("#tray", "API-4").await;
    let states = ["Planning", "Idle", "Implementing", "Verifying", "Reviewing ×3", "Off duty"];
    visit.wait_for_all("#agents .state", &states).await;
    visit.assert_quiet_console().await;
}

#[tokio::test]
async fn one_ticket_is_followed_by_keyboard_or_by_its_note() {
    let visit = Visit::start().await;
    let Morning { mut long, .. } = morning(&visit).await;
    visit.floor("").await;
    visit.wait_for_text(".ticket", "SHOP-9").await;
    visit.press(&format!("jj{}", key::ENTER)).await;
    visit.wait_for_text("#ticket", "API-4").await;
    assert_eq!(visit.eval("new URLSearchParams(location.search).get('run')").await, "acme/api:API-4");
    assert_eq!(visit.steps().await, "pass skipped active pending pending pending");
    assert_eq!(visit.texts("#agents .state").await[2..5], ["Implementing", "On SHOP-6", "On SHOP-6"]);
    visit.picture("team-following").await;
    visit.press(key::ESCAPE).await;
    visit.wait_for_text("#title", "5 runs on the floor").await;

    visit.click(".note[data-follow='acme/shop:SHOP-3']").await;
    visit.wait_for_text("#title", MARKUP).await;
    visit.record(long.end(RunResult::Cancelled, None)).await;
    visit.wait_for_text("#status", "Cancelled").await;
    assert_eq!(visit.text("#ticket").await, "SHOP-3");
}

#[tokio::test]
async fn watch_follows_the_run_whose_page_it_is_on() {
    let visit = Visit::start().await;
    morning(&visit).await;
    visit.open(&visit.shop.url("/dashboard/runs/acme/shop:SHOP-6")).await;
    visit.click(".button[href^='/dashboard/floor/']").await;
    visit.wait_for_text(".ticket[aria-pressed=true]", "SHOP-6").await;
    visit.wait_for("#live").await;
    assert_eq!(visit.texts("#ticket, #modes [aria-current]").await, ["Live", "SHOP-6"]);

    visit.click("#tickets li:last-child .ticket").await;
    visit.wait_for_text("#facts", "fixes to PR #409").await;
    visit.floor("?run=acme/shop:SHOP-18").await;
    visit.skip_to_end().await;
    assert_eq!(visit.texts("#modes [aria-current], .outbox .plate-detail, #live").await, ["Replay", "PR #418 merged"]);
}

#[tokio::test]
async fn what_waits_on_a_person_is_stacked_at_the_managers_desk() {
    let visit = Visit::start().await;
    let Morning { mut failed, .. } = morning(&visit).await;
    visit.prefer(Preferences { dark: true, ..Preferences::default() }).await;
    visit.floor("").await;
    visit.wait_for_text(".desk[data-seat=human]", "4 waiting").await;
    assert_eq!(visit.texts("#tray-count, .papers-count").await, ["4", "4"]);
    for reason in ["Should guests see entries", "waiting for approval", "these failed: AC-2", "(hooks.setup) failed"] {
        visit.wait_for_text("#tray .why", reason).await;
    }
    visit.wait_for_text("#tray .name", &format!("Failed {MARKUP}")).await;
    visit.picture("team-dark").await;

    visit.floor("?repo=acme/api").await;
    visit.wait_for_all(".ticket .key", &["API-4", "API-7"]).await;
    assert_eq!(visit.text("#tray-count").await, "2");
    let link = "document.querySelector('#tray [data-key=\"acme/api:API-16\"] a').getAttribute('href')";
    assert_eq!(visit.eval(link).await, "/dashboard/runs/acme/api:API-16?act=retry");
    visit.record(failed.emit(EventKind::TicketClosed)).await;
    visit.wait_for_all("#tray .key", &["API-13"]).await;
    visit.click(".papers-count").await;
    visit.press(key::ENTER).await;
    visit.wait_until("location.pathname === '/dashboard/runs/acme/api:API-13'").await;
}

#[tokio::test]
async fn a_long_run_is_found_under_many_newer_ones_and_the_totals_cover_them_all() {
    let visit = Visit::start().await;
    let mut old = Story::new(900, minutes_ago(60 * 24 * 60));
    visit.record(old.plan().end(RunResult::NeedsApproval, None)).await;
    let store = visit.store().await;
    history::fill(&store, 60, minutes_ago(0)).await;
    let until = minutes_ago(0) + Duration::from_hours(1);
    for number in 100..155 {
        let held = EventKind::Parked { reason: "A usage limit.".into(), until, alert: false };
        under_way(number).emit(held).save(&store).await;
    }
    old.at = minutes_ago(30);
    visit.record(old.start(Job::Pipeline).begin(StageName::Implement, Agent::Backend)).await;

    visit.floor("").await;
    visit.wait_for_all(".ticket .badge", &["Backend", "On hold", "On hold", "On hold"]).await;
    assert_eq!(visit.text("#tickets .more").await, "52 more queued or on hold");
    let spent = "fetch('/api/pipelines?limit=200').then(it => it.json())
        .then(runs => '$' + runs.reduce((sum, run) => sum + run.totalCostUsd, 0).toFixed(2))";
    assert_eq!(json!(visit.texts(".totals dd").await[..2]), json!(["116", visit.eval(spent).await]));
    visit.picture("team-on-hold").await;
    visit.click(".ticket").await;
    visit.wait_for_text("#facts", "acme/shop · ai-agent/SHOP-900 · attempt 2").await;
}
