//! The pages, as a person meets them in Chromium. With `CAF_SCREENSHOTS` set to a folder, each state is saved there.

use std::time::Duration;

use caf_domain::{Agent, Artifact, EventKind, Gate, Job, Origin, Request, RunResult, StageName};
use caf_fixtures::browser::{Browser, Preferences, key};
use caf_fixtures::contracts::eventually;
use caf_fixtures::history::{Story, fill};
use reqwest::Method;
use serde_json::json;

use crate::api::enqueue;
use crate::site::{NOW, PASSWORD, Site, status, story};

const SAID: &str = "[started with the default model]\nThe empty list has no message yet. I will look at the route first.\n\
                    > Bash: npm test -- empty\n  ! FAIL src/list.test.ts\n  ! Expected \"Nothing here yet\"\n\
                    > Read: src/list.ts\n  | export function list(entries) {\n  |   return entries.map(row);\n  | }\n";

async fn log_in(browser: &Browser, password: &str) {
    browser.type_into("[name=username]", "admin").await;
    browser.type_into("[name=password]", &format!("{password}{}", key::ENTER)).await;
}

/// Logged in, with the stream open.
pub async fn visit(site: &Site, path: &str) -> Browser {
    let browser = Browser::start().await;
    browser.open(&site.url("/dashboard/login")).await;
    log_in(&browser, PASSWORD).await;
    browser.wait_for("#live").await;
    browser.open(&site.url(path)).await;
    browser.wait_for("#live").await;
    browser
}

/// Checks that what is on show fits a phone's width too.
pub async fn look(browser: &Browser, name: &str) {
    let folder = std::env::var("CAF_SCREENSHOTS").ok();
    for (form, width, height, dark) in
        [("phone", 375, 1100, false), ("dark", 1280, 900, true), ("light", 1280, 900, false)]
    {
        browser.resize(width, height).await;
        browser.prefer(Preferences { dark, ..Preferences::default() }).await;
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth").await, true, "{name} on {form}");
        if let Some(folder) = &folder {
            browser.screenshot(format!("{folder}/{name}-{form}.png")).await;
        }
    }
}

/// A month of runs, and one in each state today. Gives the one whose implementer is at its second try.
async fn busy(site: &Site) -> Story {
    fill(&*site.monitor.store, 160, NOW).await;
    site.save(story(201, 95).plan().end(RunResult::NeedsApproval, None)).await;
    site.save(story(202, 80).plan().end(RunResult::NeedsAnswers, None)).await;
    let mut stopped = story(203, 70);
    stopped.plan().implement(false).send_back(Gate::Validate).implement(false);
    site.save(stopped.end(RunResult::NeedsPerson, Some(Gate::Validate))).await;
    let (reason, until) = ("The model's usage limit is reached.".into(), NOW + Duration::from_mins(40));
    site.save(story(205, 21).plan().emit(EventKind::Parked { reason, until, alert: true })).await;
    enqueue(site, 210, "Send a receipt after each refund").await;
    let mut running = story(207, 12);
    running.plan().implement(false).send_back(Gate::Validate).begin(StageName::Implement, Agent::Backend);
    site.save(&mut running).await;
    running
}

#[tokio::test]
async fn a_link_leads_through_the_login_and_logging_out_ends_it() {
    let (site, browser) = (Site::new().await, Browser::start().await);
    site.save(story(3, 10).plan()).await;
    browser.open(&site.url("/dashboard/runs/acme/shop:SHOP-3?tab=documents")).await;
    log_in(&browser, "wrong").await;
    browser.wait_for_text("[role=alert]", "The username or the password is wrong.").await;
    look(&browser, "login").await;
    log_in(&browser, PASSWORD).await;
    browser.wait_for_text(".markdown strong", "thousands").await;

    browser.click("#log-out").await;
    browser.wait_for("[name=password]").await;
    browser.open(&site.url("/dashboard/login?next=//other.invalid/dashboard/")).await;
    log_in(&browser, PASSWORD).await;
    browser.wait_until(&format!("location.href === '{}'", site.url("/dashboard"))).await;
}

#[tokio::test]
async fn runs_say_why_they_wait_and_can_be_searched_paged_and_walked_by_keys() {
    let site = Site::new().await;
    busy(&site).await;
    let browser = visit(&site, "/dashboard").await;
    browser.wait_for_text("[data-group=attention]", "Should guests see entries").await;
    assert_eq!(browser.texts(".runs h2").await, ["Waiting on you", "In progress", "Finished"]);
    for why in
        ["Backend is working", "usage limit is reached. CAF tries again by itself in 40m", "Waiting for a free worker."]
    {
        browser.wait_for_text("[data-group=active]", why).await;
    }
    assert_eq!(browser.texts("[data-group=attention] button").await[..3], ["Retry", "Answer", "Review spec"]);
    look(&browser, "runs").await;

    let newest = browser.text("[data-group=finished] .key").await;
    browser.click("[rel=next]").await;
    browser.wait_for_text(".runs footer", "Newest").await;
    browser.wait_until("document.querySelectorAll('.runs').length === 1").await;
    assert!(!browser.texts(".key").await.contains(&newest));
    browser.wait_for_text(".standing", "Approved").await;
    look(&browser, "runs-older").await;
    browser.press("gr/nothing like it").await;
    browser.wait_for_text(".notice", "No run matches").await;
    look(&browser, "runs-no-match").await;
    browser.type_into("[name=q]", "app-203").await;
    browser.wait_until("document.querySelectorAll('.run').length === 1 && location.search === '?q=app-203'").await;

    browser.press(key::DOWN).await;
    browser.wait_for(".run:focus").await;
    browser.press(key::ENTER).await;
    browser.wait_for_text(".crumbs", "APP-203").await;
    browser.press(key::ESCAPE).await;
    browser.wait_until("document.querySelector('[name=q]')?.value === 'app-203'").await;
    browser.press("?").await;
    browser.wait_for("#keys").await;
    look(&browser, "keys").await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn a_running_run_shows_its_transcript_live_and_can_be_cancelled() {
    let site = Site::new().await;
    let mut story = busy(&site).await;
    let browser = visit(&site, &format!("/dashboard/runs/{}", story.id())).await;
    browser.wait_for_text(".transcript", "The agent has said nothing yet.").await;
    site.monitor.transcripts.append(story.conversation, SAID, NOW).await.unwrap();
    browser.wait_for_text(".transcript .call", "Bash: npm test -- empty").await;
    browser.wait_for_text(".timeline .note", "retry 1 of 1").await;
    look(&browser, "run-live").await;

    browser.click("[data-action=cancel]").await;
    browser.wait_for("#act [type=submit]").await;
    browser.press(key::ESCAPE).await;
    assert_eq!(site.monitor.store.inbox(&story.key).await, Ok(vec![]));
    browser.click("[data-action=cancel]").await;
    browser.click("#act [type=submit]").await;
    browser.wait_until("document.getElementById('toast').textContent === 'SHOP-207: Asked the run to stop.'").await;
    let inbox = site.monitor.store.inbox(&story.key).await.unwrap();
    assert_eq!(inbox.into_iter().map(|entry| entry.request).collect::<Vec<_>>(), [Request::Cancel { from: None }]);
    site.save(story.end(RunResult::Cancelled, None)).await;
    browser.wait_for_text(".callout", "The run was cancelled.").await;
    browser.wait_for(".run-heading :focus").await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn a_stopped_run_shows_its_evidence_and_files_and_can_be_retried() {
    let (site, mut story) = (Site::new().await, story(3, 200));
    story.plan().end(RunResult::NeedsApproval, None).review().start(Job::Pipeline).implement(false);
    site.save(story.send_back(Gate::Validate).implement(false).end(RunResult::NeedsPerson, Some(Gate::Validate))).await;
    for number in 0..4 {
        let long = format!("part {number}\n{}", "  | output\n".repeat(7000));
        site.monitor.transcripts.append(story.conversation, &long, NOW).await.unwrap();
    }
    let browser = visit(&site, "/dashboard/runs/acme/shop:SHOP-3").await;
    browser.wait_for_text(".callout", "press Retry.").await;
    assert_eq!(browser.texts(".evidence .badge").await, ["proven", "failed", "unverified", "proven", "failed"]);
    assert_eq!(browser.texts("a.outside").await, ["Ticket", "PR #403"]);
    look(&browser, "run-stopped").await;
    browser.click(".evidence li:last-child summary").await;
    browser.wait_for_text(".evidence pre", "1 failed").await;
    look(&browser, "run-evidence").await;
    for (key, selector, text) in [
        ("2", ".markdown h4", "Acceptance Criteria"),
        ("4", ".activity", "Pipeline started"),
        ("3", ".transcript", "part 3"),
    ] {
        browser.press(key).await;
        browser.wait_for_text(selector, text).await;
        browser.eval("scrollTo(0, 600)").await;
        look(&browser, &format!("run-tab-{key}")).await;
    }
    assert_eq!(browser.texts(".transcript .speech").await, ["part 2", "part 3"]);
    browser.click(".transcript button").await;
    browser.wait_for_text(".transcript", "part 0").await;

    browser.click("[data-action=retry]").await;
    browser.click("#act [type=submit]").await;
    eventually(async || !site.monitor.store.inbox(&story.key).await.unwrap().is_empty()).await;
    browser.wait_for_text(".callout", "Waiting for a free worker.").await;
    look(&browser, "run-queued").await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn totals_chart_each_day_and_project() {
    let site = Site::new().await;
    let browser = visit(&site, "/dashboard/totals").await;
    browser.wait_for_text(".notice", "Nothing to add up yet").await;
    busy(&site).await;
    browser.wait_for_text("#gates li:first-child", "Validation").await;
    let spent = site.json("/api/pipelines/totals").await["figures"]["spentUsd"].as_f64().unwrap();
    browser.wait_for_text(".figures", &format!("${spent:.2}")).await;
    assert_eq!(browser.texts("figcaption .swatch").await, ["acme/api", "acme/mobile", "acme/shop"]);
    browser.click(".days li:nth-child(20)").await;
    look(&browser, "totals").await;
    for (name, typed) in [("days", "7"), ("repoId", "acme/s")] {
        browser.eval(&format!("document.querySelector('[name={name}]').focus()")).await;
        browser.press(typed).await;
        browser.wait_until(&format!("location.search.includes('{name}=')")).await;
    }
    browser.wait_until("document.querySelectorAll('.days li, figcaption .swatch').length === 7 + 1").await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn ticket_and_agent_text_stays_text() {
    const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b>";
    let (site, mut story) = (Site::new().await, story(3, 10));
    let mut origin = Origin::default();
    origin.ticket_url = Some("javascript:alert(1)".into());
    let title = format!("{MARKUP} {}", "W".repeat(300));
    story.emit(EventKind::RunStarted { job: Job::Pipeline, title, repo: story.repo.clone(), origin });
    let spec =
        format!("{MARKUP}\n\n[a](javascript:alert(1)) ![b](https://other.invalid/b.png)\n\n{} deep", ">".repeat(5000));
    story.file(Artifact::Requirements, &spec).begin(StageName::Plan, Agent::Planner);
    site.save(story.emit(EventKind::Parked { reason: MARKUP.into(), until: NOW, alert: false })).await;
    site.monitor.transcripts.append(story.conversation, MARKUP, NOW).await.unwrap();

    let browser = visit(&site, "/dashboard").await;
    for (path, holder) in [
        ("", ".run"),
        ("/acme/shop:SHOP-3?tab=transcript", ".transcript"),
        ("/acme/shop:SHOP-3?tab=documents", ".markdown"),
    ] {
        browser.open(&site.url(&format!("/dashboard/runs{path}"))).await;
        browser.wait_for_text(holder, MARKUP).await;
        let made = "document.querySelectorAll('main :is(img, b, [href^=javascript])').length";
        assert_eq!(browser.eval(made).await, 0, "{path}");
        look(&browser, &format!("markup{}", holder.replace('.', "-"))).await;
    }
    assert_eq!(
        browser.eval("[...document.querySelectorAll('.markdown a')].map(a => a.href)").await,
        json!(["https://other.invalid/b.png"])
    );
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn the_list_fills_live_and_comes_back_after_an_outage() {
    let mut site = Site::new().await;
    let browser = visit(&site, "/dashboard").await;
    browser.wait_for_text(".notice", "No runs yet").await;
    look(&browser, "runs-empty").await;
    site.save(story(3, 10).plan()).await;
    browser.wait_for_text(".run", "SHOP-3").await;
    browser.press("j").await;
    site.save(story(6, 5).plan()).await;
    browser.wait_for_text(".run", "SHOP-6").await;
    assert_eq!(browser.text(":focus .key").await, "SHOP-3", "the focus stays with its run");

    site.stop().await;
    browser.wait_for("#reconnecting").await;
    assert_eq!(browser.texts(".key").await, ["SHOP-6", "SHOP-3"]);
    browser.press("gt").await;
    browser.wait_for_text("[role=alert]", "Could not load the totals").await;
    look(&browser, "outage").await;
    site.start();
    browser.wait_for("#spend").await;
    browser.wait_until("document.getElementById('reconnecting').hidden").await;

    browser.eval("void (window.fetch = () => new Promise(() => {}))").await;
    browser.press("gr").await;
    browser.wait_for(".skeleton").await;
    look(&browser, "loading").await;
    browser.open(&site.url("/dashboard/runs/gone")).await;
    browser.wait_for_text(".notice", "No such run").await;
    look(&browser, "run-unknown").await;

    site.pass(Duration::from_hours(12));
    assert_eq!(status(site.request(Method::GET, "/api/pipelines")).await, 401);
    browser.wait_for("[name=password]").await;
}
