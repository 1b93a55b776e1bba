//! The list of runs: its order, its search, and finding one's way back.

use caf_adapters::redis::Storage;
use caf_domain::view::{Group, RunFilter};
use caf_domain::{EventKind, Job, RunResult};
use caf_fixtures::browser::key;
use caf_fixtures::contracts::LEASE;
use caf_fixtures::history::fill;
use serde_json::json;

use crate::pages::visit;
use crate::site::{NOW, Site, database, each, story};

#[tokio::test]
async fn search_finds_pull_requests_symbols_and_japanese() {
    let site = Site::new().await;
    let long = format!("{}検索", "あ".repeat(40));
    for (number, title) in [(3, "100% faster"), (4, "Slow as a 🐢"), (5, &long), (3630, "Revert PR #404")] {
        let mut story = story(number, 5000 - number);
        story.title = title.into();
        site.save(story.plan().end(RunResult::Succeeded, None)).await;
    }
    for (search, found) in [
        ("PR #403", json!(["SHOP-3"])),
        ("pull request 404", json!(["SHOP-3630", "API-4"])),
        ("https://github.example/acme/shop/pull/403/files#top", json!(["SHOP-3"])),
        ("https://gitlab.example/acme/api/-/merge_requests/404", json!(["API-4"])),
        ("https://github.example/acme/api/pull/403", json!([])),
        ("４０５", json!(["APP-5"])),
        ("ＡＰＩ－４", json!(["API-4"])),
        ("%", json!(["SHOP-3"])),
        ("🐢", json!(["API-4"])),
        ("🐇", json!([])),
        ("検索", json!(["APP-5"])),
        ("索検", json!([])),
    ] {
        let query: String = form_urlencoded::byte_serialize(search.as_bytes()).collect();
        assert_eq!(each(&site.json(&format!("/api/pipelines?q={query}")).await, "ticketId"), found, "{search}");
    }
}

#[tokio::test]
async fn the_latest_stop_comes_first_on_every_page() {
    let site = Site::new().await;
    let mut stories = [1, 2, 3, 4, 5].map(|number| story(number, 100 * number));
    for story in &mut stories {
        site.save(story.plan().end(RunResult::Failed, None)).await;
    }
    stories[4].at = NOW;
    site.save(stories[4].start(Job::Pipeline).end(RunResult::NeedsAnswers, None)).await;
    site.save(stories[1].emit(EventKind::TicketClosed)).await;

    let first = site.get("/api/pipelines?group=attention&limit=2").await;
    let after = first.headers()["x-next-after"].to_str().unwrap().to_owned();
    assert_eq!(each(&first.json().await.unwrap(), "ticketId"), json!(["APP-5", "API-1"]));
    for (query, found) in
        [(format!("after={after}"), ["SHOP-3", "API-4"]), ("repoId=acme/api".into(), ["API-1", "API-4"])]
    {
        let runs = site.json(&format!("/api/pipelines?group=attention&{query}")).await;
        assert_eq!(each(&runs, "ticketId"), json!(found));
    }
}

#[tokio::test]
async fn the_runs_of_an_older_database_are_indexed_anew() {
    let (source, older) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut story = story(3, 10);
    let store = Storage::open(&database(&source), LEASE, None).await.unwrap().store;
    story.plan().end(RunResult::NeedsApproval, None).save(&*store).await;
    let db = rusqlite::Connection::open(database(&older)).unwrap();
    db.execute_batch(include_str!("../../../../adapters/src/sqlite/migrations/1_tables.sql")).unwrap();
    db.execute("ATTACH ? AS source", [database(&source).to_str()]).unwrap();
    let copy = "INSERT INTO runs SELECT * FROM source.runs; INSERT INTO run_terms SELECT 'shop', place FROM runs";
    db.execute_batch(&format!("{copy}; PRAGMA user_version = 1")).unwrap();
    drop(db);

    let history = Storage::open(&database(&older), LEASE, None).await.unwrap().history;
    for group in [None, Some(Group::Attention)] {
        let filter = RunFilter { search: "PR #403".into(), group, ..RunFilter::default() };
        assert_eq!(history.runs(&filter).await.unwrap().runs.len(), 1);
    }
}

#[tokio::test]
async fn a_search_covers_all_runs_and_back_returns_to_the_same_row() {
    let site = Site::new().await;
    fill(&*site.monitor.store, 80, NOW).await;
    let mut fixed = story(300, 90);
    fixed.plan().end(RunResult::Succeeded, None).review().start(Job::Fix).end(RunResult::Succeeded, None);
    site.save(fixed.emit(EventKind::PullClosed { merged: true })).await;
    let browser = visit(&site, "/dashboard").await;
    let row = browser.text("[data-group=finished] li:last-child .key").await;
    browser.click("[data-group=finished] li:last-child .run").await;
    browser.wait_for_text(".crumbs", &row).await;
    browser.eval("history.back()").await;
    browser.wait_for_text(".run:focus .key", &row).await;
    assert_eq!(browser.eval("scrollY > 0").await, true);

    browser.click("[rel=next]").await;
    browser.wait_for_text(".runs footer", "Newest").await;
    browser.press(&format!("/shop-300{}", key::ENTER)).await;
    assert_eq!(browser.text(".run:focus .key").await, "SHOP-300");
    assert_eq!(browser.texts(".tag").await, ["Fix", "Review"]);
    assert_eq!(browser.texts(".standing").await, ["Merged", "Approved", "Merged"]);

    browser.press("/").await;
    let composing = "new KeyboardEvent('keydown', {key: 'Enter', isComposing: true, bubbles: true})";
    browser.eval(&format!("document.activeElement.dispatchEvent({composing})")).await;
    assert_eq!(browser.eval("document.activeElement.name").await, "q");
    browser.eval("history.back()").await;
    browser.wait_until("location.search === '' && document.querySelector('[name=q]').value === ''").await;
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn live_is_shown_only_while_requests_are_answered() {
    let site = Site::new().await;
    let browser = visit(&site, "/dashboard/runs/?kind=pipeline").await;
    assert_eq!(browser.eval("location.pathname + location.search").await, "/dashboard/runs?kind=pipeline");
    let fail = "window.working = fetch, window.fetch = async () => new Response('', {status: 503})";
    browser.eval(&format!("void ({fail})")).await;
    site.save(story(3, 10).plan()).await;
    browser.wait_for("#reconnecting").await;
    assert_eq!(browser.texts("#live").await, [""; 0]);
    browser.eval("void (window.fetch = window.working)").await;
    browser.wait_for_text(".run", "SHOP-3").await;
    browser.wait_for("#live").await;
}
