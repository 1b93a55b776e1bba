//! Cancels, usage limits and budgets.

use std::time::{Duration, UNIX_EPOCH};

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_domain::Timestamp;
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::services::github::WRITER;
use caf_fixtures::services::linear::{Actor, Column};
use caf_ports::{Clock, SystemClock};

use crate::support::*;

/// `cancel` acts while the backend of the ticket that `file` makes ready is midway.
async fn cancelled(file: impl AsyncFnOnce(&Deployment), cancel: impl AsyncFnOnce(&Deployment)) -> Deployment {
    let shop = shop();
    shop.agents.script(Backend, [Midway::turn(), Turn::usual(Backend)]);
    let _caf = shop.up();
    file(&shop).await;
    let agent = Midway::reached(&shop).await;
    cancel(&shop).await;
    shop.run_ends(1, "cancelled");

    assert!(!agent.is_running());
    assert_eq!(shop.on_branch("draft.txt").unwrap(), "half\n");
    assert_eq!((shop.agents.order(), shop.github.pulls().len()), (vec![Planner, Backend], 0));
    shop
}

#[tokio::test]
async fn a_comment_cancels() {
    let shop = cancelled(file_issue, async |shop| send(shop.github.comment(ISSUE, "/caf-cancel", WRITER)).await).await;
    assert_says(&only(shop.told(ISSUE)), &["cancelled", BRANCH]);
}

#[tokio::test]
async fn closing_the_issue_cancels() {
    let shop = cancelled(file_issue, async |shop| send(shop.github.close(ISSUE, WRITER)).await).await;
    assert_says(&only(shop.told(ISSUE)), &["cancelled", BRANCH]);
}

#[tokio::test]
async fn cancelling_the_linear_ticket_cancels() {
    let file = async |shop: &Deployment| send(shop.linear.make_ready(ISSUE)).await;
    let shop = cancelled(file, async |shop| send(shop.linear.move_to(ISSUE, Column::Canceled, Actor::Member)).await);
    assert_says(&only(shop.await.told_in_linear()), &["cancelled", BRANCH]);
}

#[tokio::test]
async fn the_shell_cancels_and_goes_on_again() {
    let shop = cancelled(file_issue, async |shop| drop(shop.caf(&["cancel", KEY]).with_code(0))).await;
    let _caf = shop.up();
    shop.caf(&["retry", KEY]).with_code(0);
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.agents.order(), [Planner, Backend, Backend, Validator, Reviewer]);
    assert_eq!(shop.on_branch("draft.txt").unwrap(), "half\n");
}

#[tokio::test]
async fn a_usage_limit_holds_every_agent_until_it_resets() {
    let mut shop = shop();
    shop.set("queue.jobAttempts", 1);
    let reset = std::sync::Arc::new(std::sync::OnceLock::new());
    let named = reset.clone();
    shop.agents.script_with(Backend, move |_, _| {
        let soon = Timestamp((SystemClock.now().0 / 1000 + 4) * 1000);
        if named.set(soon).is_ok() { Turn::usage_limit(soon) } else { Turn::usual(Backend) }
    });
    let _caf = shop.up();
    file_issue(&shop).await;
    assert_says(&shop.hears(ISSUE, "is paused"), &["usage limit"]);
    send(shop.github.make_ready(8)).await;
    shop.run_ends(1, "succeeded");
    shop.hears(8, "ready for review");

    let (reset, calls) = (UNIX_EPOCH + Duration::from_millis(reset.get().unwrap().0 as u64), shop.agents.calls());
    assert_eq!((calls.len(), shop.told(ISSUE).len()), (9, 2));
    assert!(calls[2..].iter().all(|call| call.at >= reset));
}

#[tokio::test]
async fn a_spent_ticket_budget_keeps_the_work_and_a_retry_grants_another() {
    let mut shop = shop();
    shop.set("budget.perTicketUsd", 1);
    shop.agents.script(Planner, [Turn::plan().cost(0.75)]);
    shop.agents.script(Backend, [Turn::sh("echo half > draft.txt").cost(0.25).out_of_budget(), Turn::usual(Backend)]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-person");
    assert_says(&only(shop.told(ISSUE)), &["budget.perTicketUsd"]);
    assert!(shop.the_pull().draft && shop.on_branch("draft.txt").is_some());

    send(shop.github.comment(shop.the_pull().number, "/caf-retry-pipeline", WRITER)).await;
    assert_eq!(shop.run_ends(2, "succeeded")["costUsd"], 1.3);
    let calls = shop.agents.calls();
    let budgets: Vec<f64> = calls.iter().map(|call| call.flag("--max-budget-usd").unwrap().parse().unwrap()).collect();
    assert_eq!(budgets, [1.0, 0.25, 1.0, 0.9, 0.8]);
}

#[tokio::test]
async fn a_spent_day_budget_parks_every_ticket_even_after_a_restart() {
    let mut shop = shop();
    shop.set("budget.perDayUsd", 0.1);
    let mut caf = shop.up();
    file_issue(&shop).await;
    shop.hears(ISSUE, "budget.perDayUsd");
    caf.kill();

    let _caf = shop.up();
    send(shop.github.make_ready(8)).await;
    shop.hears(8, "budget.perDayUsd");
    shop.settled("SHOP-8", "parked");
    assert_eq!(shop.agents.order(), [Planner]);
}
