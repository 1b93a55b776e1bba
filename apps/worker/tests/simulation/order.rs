//! Who is served first, and that a stop waits for nobody.

use caf_domain::{EventKind, Project, TicketKey, Timestamp};

use crate::prelude::*;

/// The tickets in the order of their agents' starts, without repeats in a row.
fn served(world: &World) -> String {
    let mut keys: Vec<_> = world.state().cast.starts.iter().map(|(key, ..)| key.to_string()).collect();
    keys.dedup();
    keys.join(" ")
}

async fn file(world: &World, numbers: impl IntoIterator<Item = u64>) -> Vec<Story> {
    let mut stories = Vec::new();
    for number in numbers {
        stories.push(Story::of(world, number));
        stories.last().unwrap().ready();
        sleep(Duration::from_millis(10)).await;
    }
    stories
}

async fn all_quiet(stories: &[Story]) {
    for story in stories {
        story.quiet().await;
    }
}

fn ended_at(story: &Story) -> Timestamp {
    let state = story.world.state();
    state.storage.rows[&story.key]
        .events
        .iter()
        .rfind(|event| matches!(event.kind, EventKind::RunEnded { .. }))
        .unwrap()
        .at
}

#[tokio::test(start_paused = true)]
async fn a_command_goes_before_new_tickets() {
    let gated = finished(Story::new().gated()).await;
    let others = file(&gated.world, 1..=3).await;
    gated.command("/caf-approve-spec");
    all_quiet(&others).await;
    assert_eq!(served(&gated.world), "ABC-7 ABC-1 ABC-7 ABC-2 ABC-3");
}

#[tokio::test(start_paused = true)]
async fn begun_work_goes_first_after_a_restart() {
    let world = World::new(|_| {});
    let stories = file(&world, [9, 1, 2]).await;
    stories[0].during_agent(2).await;
    world.strike(Fault::Deploy);
    all_quiet(&stories).await;
    // The new worker is free before the old one has let go.
    assert!(["ABC-9 ABC-1 ABC-2", "ABC-9 ABC-1 ABC-9 ABC-2"].contains(&&*served(&world)), "{}", served(&world));
}

#[tokio::test(start_paused = true)]
async fn publishing_waits_for_no_slot() {
    let world = World::new(|_| {});
    world.fail("open_pull", 1, Failure::transient("HTTP 502"));
    let stories = file(&world, 1..=3).await;
    all_quiet(&stories).await;
    assert!(ended_at(&stories[0]) + Duration::from_secs(1) < ended_at(&stories[1]));
}

#[tokio::test(start_paused = true)]
async fn projects_take_turns() {
    let world = World::new(|state| {
        let mut other: Project = project();
        (other.name, other.prefix) = ("other".into(), "XYZ".parse().unwrap());
        state.settings.projects.0.push(other);
    });
    let mut stories = file(&world, 1..=3).await;
    let mut late = Story::of(&world, 4);
    late.key = "XYZ-4".parse::<TicketKey>().unwrap();
    stories.push(late.on_linear());
    stories[3].ready();
    all_quiet(&stories).await;
    assert_eq!(served(&world), "ABC-1 XYZ-4 ABC-2 ABC-3");
}

#[tokio::test(start_paused = true)]
async fn a_queued_ticket_is_cancelled_at_once() {
    let world = World::new(|_| {});
    let stories = file(&world, 1..=2).await;
    stories[1].on_ticket(WRITER, "/caf-cancel").await;
    assert!(stories[0].results().is_empty() && stories[1].last_said().contains("cancelled"), "{}", stories[1].told());
    all_quiet(&stories).await;
    assert_eq!(served(&world), "ABC-1");
}

#[tokio::test(start_paused = true)]
async fn a_strangers_flood_costs_few_lookups() {
    let story = Story::new();
    (0..600).for_each(|_| _ = story.on_ticket(STRANGER, "/caf-cancel"));
    story.quiet().await;
    let lookups = story.world.state().faults.calls.iter().filter(|(name, _)| *name == "is_writer").count();
    assert!((1..=8).contains(&lookups), "{lookups}");
}
