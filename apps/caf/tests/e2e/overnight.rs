//! Stops under load, the line, and what nobody was told.

use std::time::Duration;

use caf_domain::Agent::{Backend, Planner, Reviewer};
use caf_fixtures::agents::{Turn, install};
use caf_fixtures::services::Fault;
use caf_fixtures::services::github::{READER, WRITER};

use crate::support::*;

#[tokio::test]
async fn a_stop_needs_no_answer_from_github_and_waits_behind_no_flood() {
    for (engine, is_closing) in [(Engine::Sqlite, false), (Engine::Sqlite, true), (Engine::RedisQueue, false)] {
        let mut shop = shop();
        let _redis = engine.install(&mut shop).await;
        shop.agents.script(Backend, [Midway::turn()]);
        let _caf = shop.up();
        file_issue(&shop).await;
        let midway = Midway::reached(&shop).await;

        shop.services.fail(Fault::on(&["/api/v3/"]).delay(Duration::from_hours(1)).times(usize::MAX));
        for number in 0..100 {
            send(shop.github.comment(ISSUE, "/caf-cancel", &format!("stranger-{number}"))).await;
        }
        assert!(midway.is_running());
        send(if is_closing {
            shop.github.close(ISSUE, WRITER)
        } else {
            shop.github.comment(ISSUE, "/caf-cancel", WRITER)
        })
        .await;
        eventually("the agent's end", || !midway.is_running());
    }
}

#[tokio::test]
async fn a_member_who_may_only_read_cancels_nothing() {
    let shop = shop();
    shop.agents.script(Backend, [Turn::usual(Backend).held()]);
    let caf = shop.up();
    file_issue(&shop).await;
    shop.agents.called(Backend, 1).await;
    send(shop.github.comment(ISSUE, "/caf-cancel", READER)).await;
    eventually("the refusal", || caf.output().contains("no write permission"));
    shop.agents.release();
    shop.run_ends(1, "succeeded");
}

#[tokio::test]
async fn each_waiting_ticket_is_listed_with_its_place() {
    for engine in [Engine::Sqlite, Engine::RedisStore] {
        let mut shop = shop();
        let _redis = engine.install(&mut shop).await;
        shop.agents.script(Planner, [Turn::plan().held()]);
        let _caf = shop.up();
        file_issue(&shop).await;
        shop.agents.called(Planner, 1).await;
        for (number, place) in [(9, 1), (8, 2)] {
            send(shop.github.make_ready(number)).await;
            let is_listed = |run: &serde_json::Value| run["key"] == format!("SHOP-{number}") && run["place"] == place;
            eventually("its place", || shop.runs().iter().any(is_listed));
        }
        assert_says(&shop.caf(&["runs"]).stdout, &["no free worker, place 2 in line"]);
    }
}

#[tokio::test]
async fn an_outcome_that_is_refused_for_good_is_shown_as_undelivered() {
    let shop = shop();
    let locked = Fault::on(&["POST", "/issues/7/comments"]).answer(403, r#"{"message": "Issue is locked"}"#);
    shop.services.fail(locked.times(usize::MAX));
    let _caf = shop.up();
    file_issue(&shop).await;
    assert_says(shop.run_ends(1, "succeeded")["undelivered"].as_str().unwrap(), &["locked"]);
    assert_says(&shop.caf(&["runs"]).stdout, &["comment undelivered"]);
}

#[tokio::test]
async fn a_workflow_that_changed_on_the_base_needs_no_permission() {
    let shop = shop();
    let as_github = r#"#!/bin/sh
read old new name
git diff --quiet main $new -- .github/workflows && exit
echo 'refusing to allow a Personal Access Token to create or update workflow without `workflow` scope' >&2; exit 1"#;
    shop.agents.script(Reviewer, [Turn::review("APPROVE").held()]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.agents.called(Reviewer, 1).await;
    shop.repo.push("main", &[(".github/workflows/ci.yml", "on: push\n")]);
    install(&shop.repo.remote().join("hooks/pre-receive"), as_github);
    shop.agents.release();
    shop.run_ends(1, "succeeded");
    assert!(shop.on_branch(".github/workflows/ci.yml").is_some() && shop.on_branch("greeting.txt").is_some());
}
