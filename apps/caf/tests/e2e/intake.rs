//! What starts a run, and what must not.

use caf_domain::Agent::{Planner, Reviewer};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::Signal;
use caf_fixtures::services::Delivery;
use caf_fixtures::services::github::{READY_LABEL, REPORTER, WRITER};
use serde_json::Value;

use crate::support::*;

/// Waits until each tracker has been through a whole poll that began after this call.
fn let_polls_pass(shop: &Deployment) {
    let polls = || shop.services.requests().iter().filter(|request| request.mentions(&["/issues/events"])).count();
    let before = polls();
    eventually("more polls", || polls() >= before + 3);
}

#[tokio::test]
async fn bad_webhooks_start_nothing_and_a_repeated_one_starts_one_run() {
    let shop = shop();
    let _caf = shop.up();
    let (github, linear) = (shop.github.make_ready(1), shop.linear.make_ready(2));
    // The same request to the same server, with another body and signature.
    let resigned = |genuine: &Delivery, other: Delivery| {
        let mut delivery = genuine.clone();
        (delivery.headers, delivery.body) = (other.headers, other.body);
        delivery
    };
    let altered = |genuine: &Delivery| {
        let mut delivery = genuine.clone();
        delivery.body.push(b' ');
        delivery
    };
    let mut stale: Value = serde_json::from_slice(&linear.body).unwrap();
    stale["webhookTimestamp"] = 1_600_000_000_000_u64.into();
    let mut oversized = github.body.clone();
    oversized.resize((5 << 20) + 1, b' ');
    let refusals = [
        ("altered", altered(&github), 401),
        ("altered", altered(&linear), 401),
        ("unsigned", github.clone().with_header("x-hub-signature-256", None), 401),
        ("unsigned", linear.clone().with_header("linear-signature", None), 401),
        ("stale", resigned(&linear, Delivery::from_linear(stale.to_string())), 401),
        ("malformed", resigned(&github, Delivery::from_github("issues", "{\"action\": ")), 400),
        ("malformed", resigned(&linear, Delivery::from_linear([0xff, 0xfe])), 400),
        ("oversized", resigned(&github, Delivery::from_github("issues", oversized)), 413),
    ];
    for (fault, delivery, status) in refusals {
        assert_eq!(delivery.send().await, Some(status), "{fault}");
    }
    shop.github.open_issue(3, "Labelled by a reader", "");
    send(shop.github.label(3, READY_LABEL, REPORTER)).await;

    let genuine = shop.github.make_ready(ISSUE);
    assert_eq!([genuine.send().await, genuine.send().await], [Some(202), Some(200)]);
    shop.run_ends(1, "succeeded");
    // No signature covers the delivery's id.
    send(genuine.with_header("x-github-delivery", Some("replayed"))).await;
    send(shop.github.comment(ISSUE, "/caf-cancel", WRITER)).await;
    shop.hears(ISSUE, "nothing to cancel");
    assert_eq!((shop.runs().len(), shop.told(ISSUE).len()), (1, 2));
    assert_eq!(shop.agents.order(), PIPELINE);
}

#[tokio::test]
async fn polling_alone_finds_tickets_and_commands_each_once() {
    let mut shop = shop();
    shop.set("polling.intervalMs", 200).env("GITHUB_WEBHOOK_SECRET", "").env("LINEAR_WEBHOOK_SECRET", "");
    shop.services.long_ago(|| [shop.github.make_ready(1), shop.linear.make_ready(2)]);
    let caf = shop.up();
    let_polls_pass(&shop);
    assert_eq!(shop.github.make_ready(ISSUE).send().await, Some(401));
    shop.run_ends(1, "succeeded");

    // All this happens while CAF is down.
    caf.signal(Signal::TERM).with_code(0);
    shop.github.edit_issue(ISSUE, "Still labelled", "And edited.");
    shop.github.comment(shop.the_pull().number, "/caf-review", WRITER);
    shop.linear.make_ready(8);
    let _caf = shop.up();
    shop.run_ends(2, "succeeded");
    shop.settled("SHOP-8", "succeeded");
    let_polls_pass(&shop);

    assert_eq!((shop.github.pulls().len(), shop.github.reviews().len()), (2, 1));
    assert_eq!((shop.agents.order().len(), shop.agents.calls_of(Reviewer).len()), (9, 3));
    assert_eq!(shop.told(ISSUE).len(), 1);
}

#[tokio::test]
async fn what_the_kill_switch_turned_away_stays_so() {
    let mut shop = shop();
    shop.set("polling.intervalMs", 200);
    let caf = shop.up();
    let_polls_pass(&shop);
    caf.signal(Signal::TERM).with_code(0);

    let caf = shop.env("ENABLE_PIPELINE_TRIGGER", "false").up();
    let turned_away = [shop.github.make_ready(1), shop.linear.make_ready(2)];
    for webhook in turned_away {
        assert_eq!(webhook.send().await, Some(200));
    }
    shop.services.wait_for_real_time().await;
    caf.signal(Signal::TERM).with_code(0);

    let _caf = shop.env("ENABLE_PIPELINE_TRIGGER", "true").up();
    let_polls_pass(&shop);
    shop.github.make_ready(ISSUE);
    shop.run_ends(1, "succeeded");
    assert_eq!((shop.runs().len(), shop.agents.order()), (1, PIPELINE.into()));
}

#[tokio::test]
async fn the_kill_switch_finishes_what_has_begun_and_holds_what_is_queued() {
    let mut shop = shop();
    shop.agents.script(Planner, [Turn::plan().held()]);
    let caf = shop.up();
    file_issue(&shop).await;
    shop.agents.called(Planner, 1).await;
    send(shop.github.make_ready(8)).await;
    shop.settled("SHOP-8", "queued");
    caf.signal(Signal::TERM).with_code(0);

    let _caf = shop.env("ENABLE_PIPELINE_TRIGGER", "false").up();
    shop.agents.release();
    shop.run_ends(1, "succeeded");
    assert_says(shop.settled("SHOP-8", "parked")["reason"].as_str().unwrap(), &["ENABLE_PIPELINE_TRIGGER"]);
    assert!(shop.agents.calls().iter().all(|call| call.key.as_ref().is_some_and(|key| key.as_str() == KEY)));
    shop.caf(&["cancel", "SHOP-8"]).with_code(0);
    shop.settled("SHOP-8", "cancelled");
}
