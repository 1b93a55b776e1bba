//! What agents spend while they run: many at once, and those that never report it.

use caf_domain::{Cost, EventKind};

use crate::prelude::*;

fn dollars(dollars: f64) -> Usd {
    Usd::from_dollars(dollars)
}

fn many(world: &World, count: u64) -> Vec<Story> {
    (1..=count).map(|number| Story::of(world, number)).collect()
}

fn costs(story: &Story) -> Vec<Cost> {
    let cost = |event| if let EventKind::AgentEnded { cost, .. } = event { Some(cost) } else { None };
    story.events().into_iter().filter_map(cost).collect()
}

#[tokio::test(start_paused = true)]
async fn agents_that_run_at_once_overshoot_the_day_by_a_reply_each_at_most() {
    let world = World::new(|state| state.settings.concurrency = 5);
    Process::start(&world, 1);
    let stories = many(&world, 10);
    for story in &stories {
        story.script(Planner, |act| act.burns(0.75));
        story.ready();
    }
    sleep(Duration::from_mins(3)).await;
    let billed = world.state().cast.billed;
    assert!((dollars(200.0)..=dollars(207.5)).contains(&billed), "{billed}");
    assert_eq!(world.state().spent(), billed);
    assert!(stories.iter().all(|story| story.last_said().contains("budget.perDayUsd") && story.results().is_empty()));
}

#[tokio::test(start_paused = true)]
async fn fifty_tickets_that_the_day_can_pay_for_all_run_at_once() {
    let world = World::new(|state| state.settings.concurrency = 50);
    let stories = many(&world, 50);
    for story in &stories {
        story.script(Planner, |act| act.costs(0.5));
        story.ready();
    }
    sleep(Duration::from_secs(10)).await;
    assert!(stories.iter().all(|story| story.results() == [Succeeded] && story.call(Planner).budget == dollars(50.0)));
}

#[tokio::test(start_paused = true)]
async fn an_estimate_gives_way_to_the_report_and_stops_no_agent_that_runs_alone() {
    let story = Story::with(|state| {
        (state.project().policy.day_budget, state.cast.overestimate) = (dollars(60.0), dollars(5.0));
    });
    story.script(Planner, |act| act.burns(5.0));
    story.ready().await;
    assert_eq!(costs(&story), [Cost { usd: dollars(50.0), estimated: false }]);
    assert_eq!(story.world.state().spent(), dollars(50.0));
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_killed_again_and_again_spends_the_tickets_budget() {
    let story = Story::with(|state| state.project().policy.attempts = 100);
    story.script(Backend, |act| act.burns(7.0).is_killed());
    story.ready().await;
    let estimates = [21.0, 21.0, 7.0].map(|usd| Cost { usd: dollars(usd), estimated: true });
    assert_eq!((&costs(&story)[1..], story.world.state().spent()), (&estimates[..], dollars(50.0)));
    assert!(story.last_said().contains("budget.perTicketUsd") && story.pull().body.contains("$50.00 (estimate)"));
}

#[tokio::test(start_paused = true)]
async fn what_an_agent_spent_before_its_worker_was_lost_counts() {
    for fault in [Fault::Crash, Fault::LoseMachine, Fault::Freeze] {
        let story = Story::new();
        story.script(Planner, |act| act.burns(10.0));
        story.ready();
        story.world.until("three replies are counted", |state| state.spent() == dollars(30.0)).await;
        story.world.strike(fault);
        story.quiet().await;
        let expected = [Cost { usd: dollars(30.0), estimated: true }, Cost { usd: dollars(20.0), estimated: false }];
        assert_eq!((costs(&story), story.call(Planner).budget), (expected.into(), dollars(20.0)), "{fault:?}");
    }
}
