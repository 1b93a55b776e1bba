//! Tickets from Jira.

use caf_domain::Agent::{Backend, Planner, Reviewer};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::until;
use caf_fixtures::services::jira::{Actor, Status, document};
use caf_fixtures::services::{Delivery, JIRA_API_TOKEN, JIRA_EMAIL, JIRA_WEBHOOK_SECRET};
use serde_json::json;

const ISSUE: u64 = 7;
const KEY: &str = "SHOP-7";

async fn send(webhook: Delivery) {
    assert_eq!(webhook.send().await, Some(200));
}

fn on_jira() -> Deployment {
    let mut shop = Deployment::new(env!("CARGO_BIN_EXE_caf"));
    let states = json!({"inProgress": "In Progress", "needsPerson": "needs input", "inReview": "In Review"});
    let site = shop.services.jira_site_url();
    shop.set("jira", json!({"siteUrl": site, "readyStatus": Status::Ready.name(), "states": states}));
    shop.env("JIRA_EMAIL", JIRA_EMAIL).env("JIRA_API_TOKEN", JIRA_API_TOKEN);
    shop.env("JIRA_WEBHOOK_SECRET", JIRA_WEBHOOK_SECRET);
    shop
}

/// Waits for a comment of CAF's with all these words.
#[track_caller]
fn hears(shop: &Deployment, words: &[&str]) {
    let said = || shop.services.jira.said(ISSUE);
    let has_all = |comment: &String| words.iter().all(|word| comment.contains(word));
    assert!(until(|| said().iter().any(has_all)), "no {words:?} among {:#?}", said());
}

/// `deliver` gets the webhook of each move that a person makes.
async fn go_through_clarify(shop: &Deployment, deliver: impl AsyncFn(Delivery)) {
    let jira = &shop.services.jira;
    let draft = "Status: NEEDS_CLARIFICATION\n\n## Open Questions\n- Q-1 [BLOCKING] Which language?\n";
    shop.agents.script(Planner, [Turn::sh("").writing("requirements.md", draft), Turn::plan()]);
    jira.create(ISSUE, "Greet people", document("As in the mock-up."), &[], Status::ToDo);
    jira.attach(ISSUE, "mock-up.txt", b"Hello", Actor::Member);
    deliver(jira.move_to(ISSUE, Status::Ready, Actor::Member)).await;
    shop.settled(KEY, "needs-answers");
    assert!(until(|| jira.status(ISSUE) == Status::NeedsInput));
    hears(shop, &["CAF-CLARIFY", "Q-1 Which language?"]);
    let prompt = &shop.agents.calls_of(Planner)[0].prompt;
    assert!(["Greet people", "As in the mock-up.", "mock-up.txt"].iter().all(|part| prompt.contains(part)), "{prompt}");

    jira.comment(ISSUE, "In Welsh", Actor::Member);
    for stranger in [Actor::App, Actor::Customer, Actor::Outsider] {
        jira.comment(ISSUE, "In Klingon", stranger);
    }
    deliver(jira.move_to(ISSUE, Status::Ready, Actor::Colleague)).await;
    shop.settled(KEY, "succeeded");
    let prompt = &shop.agents.calls_of(Planner)[1].prompt;
    assert!(prompt.contains("In Welsh") && !prompt.contains("In Klingon"), "{prompt}");

    let [pull] = &shop.github.pulls()[..] else { panic!("not one pull request") };
    assert!(until(|| jira.status(ISSUE) == Status::InReview && !jira.links(ISSUE).is_empty()));
    let links = jira.links(ISSUE);
    assert!(!pull.draft && links.len() == 1 && links[0].ends_with(&format!("/pull/{}", pull.number)), "{links:?}");
    hears(shop, &["SHOP-7 is ready for review", &links[0]]);
}

#[tokio::test]
async fn a_ticket_goes_through_clarify_to_a_pull_request_by_webhook() {
    let shop = on_jira();
    let _caf = shop.up();
    go_through_clarify(&shop, send).await;
}

#[tokio::test]
async fn a_ticket_goes_through_clarify_to_a_pull_request_by_polling() {
    let mut shop = on_jira();
    shop.set("polling.intervalMs", 200).env("JIRA_WEBHOOK_SECRET", "");
    let _caf = shop.up();
    assert!(until(|| shop.services.requests().iter().any(|request| request.mentions(&["search/jql"]))));
    go_through_clarify(&shop, async |lost| assert_eq!(lost.send().await, Some(401))).await;
}

#[tokio::test]
async fn a_blocked_ticket_waits_and_then_stops_at_its_projects_gate_label() {
    let mut shop = on_jira();
    shop.set("projects.shop.jira.specGateLabel", "needs-spec");
    let (_caf, jira) = (shop.up(), &shop.services.jira);
    jira.create(8, "Groundwork", document("First."), &[], Status::InProgress);
    let created = jira.create(ISSUE, "Greet people", document("Warmly."), &["needs-spec"], Status::Ready);
    jira.block(ISSUE, 8);
    send(created).await;
    hears(&shop, &["is waiting", "SHOP-8"]);
    assert!(shop.agents.calls().is_empty());

    send(jira.move_to(8, Status::Done, Actor::App)).await;
    shop.settled(KEY, "needs-approval");
    assert!(shop.agents.calls_of(Backend).is_empty());
}

#[tokio::test]
async fn a_ticket_that_an_app_made_ready_starts_only_from_the_shell() {
    let shop = on_jira();
    let (_caf, jira) = (shop.up(), &shop.services.jira);
    jira.create(ISSUE, "Greet people", document("Warmly."), &[], Status::ToDo);
    send(jira.move_to(ISSUE, Status::Ready, Actor::App)).await;
    send(jira.make_ready(8)).await;
    shop.settled("SHOP-8", "succeeded");
    assert_eq!(shop.runs().len(), 1);

    shop.caf(&["retry", KEY]).with_code(0);
    shop.settled(KEY, "succeeded");
}

#[tokio::test]
async fn a_long_report_is_cut_to_fit_and_links_the_rest() {
    let shop = on_jira();
    let notes = r#"yes 'It reads well.' | head -n 5000 >> "$DIR/review-notes.md""#;
    shop.agents.script(Reviewer, [Turn::review("APPROVE").then(notes)]);
    let _caf = shop.up();
    send(shop.services.jira.make_ready(ISSUE)).await;
    hears(&shop, &["SHOP-7 is ready for review", "The whole text is in", ".caf/tasks/SHOP-7/review-notes.md"]);
}

#[tokio::test]
async fn members_steer_cancel_and_resume_on_the_ticket_by_webhook_or_by_poll() {
    for is_polled in [false, true] {
        let mut shop = on_jira();
        shop.set("polling.intervalMs", if is_polled { 200 } else { 0 });
        shop.agents.script(Backend, [Turn::sh("").held(), Turn::sh("").held(), Turn::usual(Backend)]);
        let (_caf, jira) = (shop.up(), &shop.services.jira);
        let say = async |text, by| {
            let webhook = jira.comment(ISSUE, text, by);
            if !is_polled {
                send(webhook).await;
            }
        };
        send(jira.make_ready(ISSUE)).await;
        shop.agents.called(Backend, 1).await;
        for stranger in [Actor::App, Actor::Customer, Actor::Outsider] {
            say("/caf-steer In Klingon", stranger).await;
            say("/caf-cancel", stranger).await;
        }
        say("/caf-steer In Welsh", Actor::Colleague).await;
        assert!(shop.agents.called(Backend, 2).await.prompt.contains("In Welsh"));
        say("/caf-cancel", Actor::Member).await;
        shop.settled(KEY, "cancelled");
        say("/caf-retry-pipeline Politely", Actor::Member).await;
        shop.settled(KEY, "succeeded");
        assert!(shop.agents.calls_of(Reviewer)[0].prompt.contains("Politely"));
        assert!(shop.agents.calls().iter().all(|call| !call.prompt.contains("Klingon")));
    }
}
