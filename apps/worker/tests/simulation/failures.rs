//! Limits, budgets, outages, crashes and cancelling.

use caf_domain::EventKind;

use crate::prelude::*;

const RETRY: Request = Request::Retry { pull: None };

fn alerts(story: &Story) -> usize {
    story.world.state().notices.iter().filter(|notice| notice.starts_with('⏳')).count()
}

#[tokio::test(start_paused = true)]
async fn a_usage_limit_holds_every_ticket_until_it_resets_and_spends_no_attempt() {
    let story = Story::with(|state| state.project().policy.attempts = 1);
    let (other, reset) = (Story::of(&story.world, 8), story.world.state().now() + Duration::from_hours(5));
    story
        .script(Backend, |act| act.first_ends([Some(reset), None].map(|resets_at| AgentEnd::UsageLimit { resets_at })));
    story.ready();
    sleep(Duration::from_secs(10)).await;
    other.ready();
    sleep(Duration::from_secs(10)).await;
    assert_eq!((story.agents().as_str(), other.agents().as_str()), ("planner backend", ""));
    assert_snapshot!(story.told() + &other.progress().concat());
    story.world.skip(Duration::from_hours(5));
    story.quiet().await;
    other.quiet().await;
    assert_eq!([story.agents(), other.agents()], [STRAIGHT; 2]);
    assert_eq!((story.said().len(), alerts(&story)), (2, 1));
    let state = story.world.state();
    assert_eq!(state.spent(), state.cast.billed, "a conversation that goes on is not counted again");
}

#[tokio::test(start_paused = true)]
async fn a_refused_account_is_retried_with_one_comment_and_one_alert() {
    let story = Story::new();
    story.script(Planner, |act| act.first_ends(vec![AgentEnd::AccountRefused { message: "Invalid key".into() }; 8]));
    story.ready().await;
    assert_eq!((story.results(), story.said().len(), alerts(&story)), (vec![Succeeded], 2, 1));
    assert_snapshot!(story.said()[0]);
}

#[tokio::test(start_paused = true)]
async fn a_spent_budget_stops_like_a_gate_and_a_retry_goes_on_with_a_fresh_one() {
    let story = Story::new();
    story.script(Validator, |act| act.costs(60.0));
    story.ready().await;
    assert_eq!(story.call(Validator).budget, Usd::from_dollars(48.0));
    assert!(story.pull().draft && story.file("src/export").is_some());
    assert_snapshot!(story.told());
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.agents(), "planner backend validator validator reviewer");
    assert_eq!((story.call(Validator).budget, story.pull().draft), (Usd::from_dollars(50.0), false));
}

#[tokio::test(start_paused = true)]
async fn a_spent_day_parks_the_run_until_the_next() {
    let story = Story::with(|state| state.project().policy.day_budget = Usd::from_dollars(2.5));
    story.ready();
    sleep(Duration::from_secs(30)).await;
    assert_eq!(story.world.state().spent(), Usd::from_dollars(2.5));
    assert_snapshot!(story.told());
    story.world.skip(Duration::from_hours(15));
    story.quiet().await;
    assert_eq!((story.agents().as_str(), story.results()), (STRAIGHT, vec![Succeeded]));
}

#[tokio::test(start_paused = true)]
async fn crashes_spend_attempts_and_a_retry_repeats_only_that_stage() {
    let story = Story::new();
    let crashed = || AgentEnd::Crashed { message: format!("panic near {CREDENTIAL}") };
    story.script(Validator, |act| act.first_ends([crashed(), AgentEnd::TimedOut, crashed()]));
    story.script(Validator, |act| act.first_ends([AgentEnd::ModelNotFound { message: "No such model".into() }]));
    story.ready().await;
    story.shell(RETRY).await;
    assert_snapshot!(story.told());
    story.shell(RETRY).await;
    assert_eq!(story.agents(), "planner backend validator validator validator reviewer");
    assert_eq!(story.results(), [Failed, Failed, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_long_outage_repeats_no_agent_and_raises_one_alert() {
    let story = Story::new();
    story.world.fail("push", 10, Failure::transient("Bad credentials"));
    story.world.fail("post", 8, Failure::transient("502"));
    story.ready().await;
    let waits = story.world.state().storage.rows[&story.key]
        .events
        .iter()
        .filter_map(|event| match event.kind {
            EventKind::Parked { until, .. } => Some(until.since(event.at).as_secs()),
            _ => None,
        })
        .collect::<Vec<_>>();
    assert_eq!(waits, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]);
    assert_eq!((story.agents().as_str(), story.said().len(), alerts(&story)), (STRAIGHT, 1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_ticket_that_cannot_start_or_be_set_up_stops_unpaid() {
    let story = Story::with(|state| {
        (state.project().setup, state.cast.breaks_set_up) = (Some("install".into()), Some(""));
    });
    story.world.fail("remote_state", 1, Failure::refused("The repository has no branch main."));
    story.ready().await;
    story.shell(RETRY).await;
    assert_eq!((story.agents().as_str(), story.results()), ("", vec![Failed, Failed]));
    assert_snapshot!(story.told());
    story.world.state().cast.breaks_set_up = None;
    story.shell(RETRY).await;
    assert_eq!(story.agents(), STRAIGHT);
}

#[tokio::test(start_paused = true)]
async fn every_way_to_cancel_stops_the_agent_and_pushes_its_work() {
    let ways: [fn(&Story); 3] = [
        |story| _ = story.shell(Request::Cancel { from: None }),
        |story| _ = story.close_ticket(),
        |story| _ = story.on_ticket(WRITER, "/caf-cancel"),
    ];
    let mut seen = String::new();
    for cancel in ways {
        let story = Story::new();
        story.ready();
        story.during_agent(2).await;
        cancel(&story);
        story.quiet().await;
        assert!(story.events().iter().any(|it| matches!(it, EventKind::AgentEnded { end: AgentEnd::Interrupted, .. })));
        assert!(story.results() == [Cancelled] && story.file("src/export").is_some() && story.pulls().is_empty());
        seen = story.told();
    }
    let story = Story::new();
    story.world.fail("remote_state", 1, Failure::transient("502"));
    story.ready();
    sleep(Duration::from_millis(100)).await;
    story.on_ticket(WRITER, "/caf-cancel").await;
    assert_eq!(story.agents(), "");
    assert_snapshot!(seen + &story.told());
}

#[tokio::test(start_paused = true)]
async fn a_step_that_keeps_killing_its_worker_stops_the_run() {
    let story = Story::new();
    story.ready();
    for starts in 2..7 {
        story.world.until("the agent starts", |state| state.cast.starts.len() == starts).await;
        story.world.strike(Fault::Crash);
    }
    story.quiet().await;
    assert_eq!((story.results(), story.world.state().cast.starts.len()), (vec![Failed], 6));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_deploy_hands_the_run_back_and_spends_no_attempt() {
    let story = Story::with(|state| state.project().policy.attempts = 1);
    story.ready();
    for starts in 2..9 {
        story.world.until("the agent starts", |state| state.cast.starts.len() == starts).await;
        story.world.strike(Fault::Deploy);
    }
    story.quiet().await;
    assert_eq!((story.agents().as_str(), story.results()), (STRAIGHT, vec![Succeeded]));
    assert_eq!(story.world.state().storage.rows[&story.key].takeovers, 0);
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_that_failed_is_tried_again_and_work_with_none_is_reported_lost() {
    let mut seen = String::new();
    for (failures, result) in [(1, Succeeded), (usize::MAX, Failed)] {
        let story = Story::new();
        story.world.fail("bundle", failures, Failure::crashed("The disk is full."));
        story.ready();
        story.during_agent(2).await;
        story.world.strike(Fault::LoseMachine);
        story.quiet().await;
        assert_eq!(story.results(), [result]);
        seen = story.told();
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_request_is_taken_for_a_cancel_and_blocks_no_later_one() {
    let story = Story::new();
    story.ready();
    story.during_agent(2).await;
    story.shell(Request::Unreadable).await;
    assert_snapshot!(story.told());
    story.shell(RETRY).await;
    story.shell(Request::Unreadable).await;
    assert_eq!((story.results(), story.said().len()), (vec![Cancelled, Succeeded], 4));
}

#[tokio::test(start_paused = true)]
async fn a_ticket_that_is_deleted_mid_run_stops_and_keeps_its_work_though_nobody_can_be_told() {
    let story = Story::new();
    story.ready();
    story.during_agent(2).await;
    for call in ["post", "find", "edit", "list", "show_phase", "blockers", "attachments"] {
        story.world.fail(call, usize::MAX, Failure::refused("This issue was deleted."));
    }
    story.close_ticket().await;
    assert!(story.results() == [Cancelled] && story.file("src/export").is_some() && story.said().is_empty());
    assert!(story.events().iter().any(|event| matches!(event, EventKind::CommentLost { .. })));
    story.shell(RETRY).await;
    assert!(story.results() == [Cancelled, Succeeded] && !story.pull().draft);
}

#[tokio::test(start_paused = true)]
async fn a_trackers_outage_holds_up_no_comment_on_the_pull_request() {
    let story = Story::with(|state| state.host.tracker_down = Some(caf_domain::TrackerName::LINEAR)).on_linear();
    story.ready();
    story.world.until("the pull request is open", |state| !state.host.pulls.is_empty()).await;
    sleep(Duration::from_mins(1)).await;
    story.command("/caf-fix-review");
    sleep(Duration::from_secs(10)).await;
    assert_eq!(story.said(), ["There is nothing to fix: no writer's review comment is open."]);

    story.world.state().host.tracker_down = None;
    story.quiet().await;
    assert!(story.last_said().contains("is ready for review"));
}
