//! Answering, approving, retrying, steering and cancelling, in Chromium.

use caf_domain::{Agent, Artifact, EventKind, Gate, Job, Request, RunResult, StageName};
use caf_fixtures::browser::{Browser, key};
use caf_fixtures::history::{SPEC_COMMIT, Story};
use serde_json::json;

use crate::pages::{look, visit};
use crate::site::{Site, story};

/// What was asked of the ticket, in short.
async fn asked(site: &Site, story: &Story) -> Vec<String> {
    let inbox = site.monitor.store.inbox(&story.key).await.unwrap();
    let short = |request| match request {
        Request::Resume(note) => format!("resume: {}", note.text),
        Request::Steer(note) => format!("steer: {}", note.text),
        Request::Approve { commit, .. } => format!("approve {commit}"),
        other => format!("{other:?}"),
    };
    inbox.into_iter().map(|entry| short(entry.request)).collect()
}

async fn send(browser: &Browser, story: &Story) {
    browser.press_with_control(key::ENTER).await;
    browser.wait_until("!document.getElementById('act').open").await;
    assert!(
        browser.eval("document.getElementById('toast').textContent").await.to_string().contains(story.key.as_str())
    );
}

async fn wait_for_draft(browser: &Browser, text: &str) {
    browser.wait_until(&format!("document.querySelector('#act[open] textarea')?.value === {}", json!(text))).await;
}

async fn clear_the_queue_by_keyboard(width: u32) {
    let site = Site::new().await;
    let mut stops = [1, 2, 3, 4, 5, 6].map(|number| story(number, 100 * number));
    let [question, approval, changes, gate, failure, review] = &mut stops;
    question.plan().end(RunResult::NeedsAnswers, None);
    approval.plan().end(RunResult::NeedsApproval, None);
    changes.plan().end(RunResult::NeedsApproval, None);
    gate.plan().implement(false).end(RunResult::NeedsPerson, Some(Gate::Validate));
    failure.plan().end(RunResult::Failed, None);
    review.plan().end(RunResult::Succeeded, None).start(Job::Review).end(RunResult::Failed, None);
    for story in &mut stops {
        site.save(story).await;
    }
    let browser = visit(&site, "/dashboard").await;
    browser.resize(width, 700).await;
    browser.wait_for_text("[data-more]", "Show 2 more").await;
    assert_eq!(browser.texts(".next").await, ["To send it back to the agents, press Retry."]);
    browser.press("j").await;

    let steps = [
        ("Should guests see entries", "Only their own.", "resume: Only their own."),
        ("Acceptance Criteria", "", &format!("approve {SPEC_COMMIT}")),
        ("Acceptance Criteria", "Drop AC-3.", "resume: Drop AC-3."),
        ("these failed: AC-2", "Sort first.", "resume: Sort first."),
        ("The set-up command", "", "Retry { pull: None }"),
        ("The set-up command", "", "Review { pull: 406 }"),
    ];
    for (place, (story, (shown, typed, request))) in stops.iter().zip(steps).enumerate() {
        browser.wait_for_text(".run:focus", story.key.as_str()).await;
        browser.press("a").await;
        browser.wait_for_text("#act .subject", shown).await;
        if place == 2 {
            browser.press(&[key::TAB, key::ENTER].concat()).await;
            browser.wait_for("#act textarea:focus").await;
        }
        browser.press(typed).await;
        assert_eq!(browser.eval("document.querySelector('#act form').scrollWidth <= innerWidth").await, true);
        send(&browser, story).await;
        assert_eq!(asked(&site, story).await, [request]);
        browser.wait_for_text("[data-group=active]", story.key.as_str()).await;
    }
    assert_eq!(browser.eval("location.pathname").await, "/dashboard");
    assert_eq!(browser.console_errors().await, [""; 0]);
}

#[tokio::test]
async fn a_queue_of_each_kind_of_stop_is_cleared_from_the_list_by_keyboard() {
    clear_the_queue_by_keyboard(1280).await;
}

#[tokio::test]
async fn the_queue_is_cleared_at_a_phones_width_too() {
    clear_the_queue_by_keyboard(375).await;
}

#[tokio::test]
async fn an_approval_is_of_the_spec_that_was_shown() {
    const NEWER: &str = "2222222222222222222222222222222222222222";
    let (site, mut story) = (Site::new().await, story(3, 60));
    site.save(story.plan().end(RunResult::NeedsApproval, None)).await;
    let browser = visit(&site, &format!("/dashboard/runs/{}?act=approve", story.id())).await;
    browser.wait_for_text("#act .spec", "thousands").await;
    look(&browser, "act-approve").await;

    story.plan().file(Artifact::Requirements, "Delete every account.").end(RunResult::NeedsApproval, None);
    let Some(EventKind::RunEnded { details, .. }) = story.events.last_mut().map(|event| &mut event.kind) else {
        unreachable!()
    };
    details.commit = Some(NEWER.parse().unwrap());
    site.save(&mut story).await;
    browser.wait_for_text("main .markdown", "Delete every account.").await;
    browser.click("#act [type=submit]").await;
    browser.wait_for_text("#act .refusal", "has changed since it was shown").await;
    assert_eq!(asked(&site, &story).await, [""; 0]);
    look(&browser, "act-refused").await;

    browser.click("#act [data-latest]").await;
    browser.wait_for_text("#act .spec", "Delete every account.").await;
    send(&browser, &story).await;
    assert_eq!(asked(&site, &story).await, [format!("approve {NEWER}")]);
}

#[tokio::test]
async fn what_was_typed_outlasts_closing_an_outage_a_live_update_and_a_refusal() {
    let (mut site, mut story) = (Site::new().await, story(3, 60));
    site.save(story.plan().end(RunResult::NeedsAnswers, None)).await;
    let browser = visit(&site, "/dashboard").await;
    browser.click(".run").await;
    browser.wait_for_text(".callout", "Should guests see entries").await;
    assert_eq!(browser.texts("main [data-action]").await, ["Answer"]);
    assert!(!browser.text(".callout").await.contains("comment"));
    browser.click("[data-action=answer]").await;
    browser.type_into("#act textarea", "Only their own").await;
    look(&browser, "act-answer").await;

    browser.eval("history.back()").await;
    browser.wait_until("!document.getElementById('act').open && document.querySelector('.run')").await;
    browser.click("[data-action=answer]").await;
    wait_for_draft(&browser, "Only their own").await;

    site.stop().await;
    browser.click("#act [type=submit]").await;
    browser.wait_for_text("#act .refusal", "The server does not answer.").await;
    site.start();
    site.save(story.start(Job::Pipeline).begin(StageName::Plan, Agent::Planner)).await;
    browser.wait_for_text("[data-group=active]", "Planner is working").await;
    browser.click("#act [type=submit]").await;
    browser.wait_for_text("#act .refusal", "SHOP-3 is still under way.").await;
    wait_for_draft(&browser, "Only their own").await;
    browser.press(key::ESCAPE).await;
    browser.wait_for(".run:focus").await;
}

#[tokio::test]
async fn a_working_agent_is_steered_and_cancelled() {
    let (site, mut story) = (Site::new().await, story(3, 10));
    site.save(story.plan().begin(StageName::Implement, Agent::Backend)).await;
    let browser = visit(&site, &format!("/dashboard/runs/{}", story.id())).await;
    browser.press("a").await;
    browser.wait_for("#act textarea:focus").await;
    browser.press(" ").await;
    browser.click("#act [type=submit]").await;
    browser.wait_for_text("#act .refusal", "The note is empty.").await;
    browser.type_into("#act textarea", "Use the <b>old</b> API.").await;
    send(&browser, &story).await;
    browser.click("main [data-action=steer]").await;
    wait_for_draft(&browser, "").await;
    browser.press(key::ESCAPE).await;

    browser.click("main [data-action=cancel]").await;
    browser.wait_for_text("#act-title", "Cancel run: SHOP-3").await;
    look(&browser, "act-cancel").await;
    assert_eq!(asked(&site, &story).await, ["steer: Use the <b>old</b> API."]);
    send(&browser, &story).await;
    assert_eq!(asked(&site, &story).await[1], "Cancel { from: None }");
}
