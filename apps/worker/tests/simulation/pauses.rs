//! The world moves while CAF does not look.

use crate::prelude::*;

fn starts_of(story: &Story) -> usize {
    story.world.state().cast.starts.len()
}

/// Takes a backup during the second agent, and lets the run end.
async fn backed_up_midway(story: &Story) -> impl FnOnce() {
    story.ready();
    story.during_agent(2).await;
    let backup = story.world.state().storage.clone();
    story.quiet().await;
    story.cut();
    move || {
        story.world.state().storage = backup;
        story.world.strike(Fault::LoseMachine);
    }
}

#[tokio::test(start_paused = true)]
async fn a_restore_does_not_pay_again_for_a_merged_ticket() {
    let story = Story::new();
    let restore = backed_up_midway(&story).await;
    story.change_pull(|pull| pull.open = false);
    story.delete_branch();
    let starts = starts_of(&story);
    restore();
    story.quiet().await;
    assert_eq!((starts_of(&story) - starts, story.results()), (0, vec![Cancelled]));
    assert_eq!((story.pulls().len(), story.file("src/export")), (1, None));
    assert_snapshot!(story.last_said());
}

#[tokio::test(start_paused = true)]
async fn a_restore_leaves_an_open_pull_request_as_it_is() {
    let story = Story::new();
    let restore = backed_up_midway(&story).await;
    let (pull, starts) = (story.pull(), starts_of(&story));
    restore();
    story.quiet().await;
    assert_eq!((starts_of(&story) - starts, story.pulls()), (0, vec![pull]));
    assert_snapshot!(story.last_said());
}

#[tokio::test(start_paused = true)]
async fn a_ticket_that_was_closed_unheard_stops_at_the_next_lease() {
    let story = Story::new();
    story.ready();
    story.during_agent(2).await;
    story.world.state().host.closed_tickets.push(story.brief.issue.clone());
    story.world.strike(Fault::Crash);
    story.quiet().await;
    assert_eq!((story.agents().as_str(), story.results(), story.pulls()), ("planner backend", vec![Cancelled], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_ticket_that_waited_takes_the_base_of_its_first_agents_start() {
    let world = World::new(|_| {});
    let [first, second] = [7, 8].map(|number| Story::of(&world, number));
    first.ready();
    first.during_agent(1).await;
    second.ready();
    first.during_agent(3).await;
    world.state().commit_by_hand("main", "src/later", "new");
    second.quiet().await;
    assert_eq!((first.file("src/later"), second.file("src/later")), (None, Some("new".into())));
}

#[tokio::test(start_paused = true)]
async fn the_run_of_a_removed_project_says_so_and_can_be_cancelled_and_retried() {
    let story = Story::new();
    story.ready();
    story.during_agent(3).await;
    let project = story.world.state().settings.projects.0.remove(0);
    story.world.strike(Fault::Crash);
    story.world.until("it is parked", |state| state.notices.iter().any(|said| said.contains("No project"))).await;
    story.shell(Request::Cancel { from: None }).await;
    assert_eq!(story.results(), [Cancelled]);

    story.world.state().settings.projects.0.push(project);
    story.world.strike(Fault::Crash);
    story.shell(Request::Retry { pull: None }).await;
    assert_eq!((story.agents().as_str(), story.pull().draft), ("planner backend validator validator reviewer", false));
}

#[tokio::test(start_paused = true)]
async fn labelling_again_works_when_our_clock_is_fast() {
    let story = Story::new();
    story.script(Backend, |act| act.writes("verify-report.md", "Status: NEEDS_HUMAN"));
    for _ in 0..2 {
        let mut trigger = story.ready_trigger(WRITER);
        if let caf_domain::Trigger::Ready { at, .. } = &mut trigger {
            *at = at.earlier_by(Duration::from_mins(2));
        }
        story.send(trigger).await;
    }
    assert_eq!(story.results(), [NeedsPerson, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_polled_trigger_outlasts_the_loss_of_the_queue() {
    let story = Story::with(|state| state.settings.poll_interval = Some(Duration::from_secs(60)));
    sleep(Duration::from_secs(1)).await;
    story.world.fail("is_writer", usize::MAX, Failure::transient("HTTP 502"));
    let trigger = story.ready_trigger(WRITER);
    story.world.state().host.feed.push((trigger.at().unwrap(), trigger));
    story.world.until("it is queued", |state| !state.storage.deliveries.is_empty()).await;
    story.world.state().host.feed.clear();
    story.world.state().storage.lose_queue();
    story.world.state().faults.failing.clear();
    story.during_agent(1).await;
    story.quiet().await;
    assert_eq!(story.results(), [Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_rebase_of_the_approved_spec_is_not_taken_for_a_restore() {
    let story = finished(Story::new().gated()).await;
    story.command("/caf-approve-spec");
    story.during_agent(2).await;
    {
        let graph = &mut story.world.state().graph;
        let (tip, main) = (graph.branches[&story.key.branch()].clone(), graph.branches["main"].clone());
        let rebased = graph.add(&[&main], &graph.get(&tip).message.clone(), graph.files(&tip).clone());
        graph.times.insert(rebased.clone(), graph.times[&tip]);
        graph.branches.insert(story.key.branch(), rebased);
    }
    story.world.strike(Fault::Crash);
    story.quiet().await;
    assert_eq!(story.results(), [NeedsApproval, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_pull_request_that_is_closed_while_its_retry_waits_is_not_replaced() {
    for is_heard in [true, false] {
        let story = stopped(Story::new()).await;
        let other = Story::of(&story.world, 8);
        other.script(Planner, |act| act.hangs());
        other.ready();
        other.during_agent(1).await;
        story.shell(Request::Retry { pull: None });
        sleep(Duration::from_secs(2)).await;
        story.change_pull(|pull| pull.open = false);
        if is_heard {
            story.shell(Request::PullClosed { number: story.pull().number, merged: false });
        }
        sleep(Duration::from_mins(1)).await;
        other.shell(Request::Cancel { from: None }).await;
        story.quiet().await;
        assert_eq!((story.agents().as_str(), story.pulls().len()), ("planner backend", 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_on_a_closed_ticket_outlasts_a_pause() {
    let story = stopped(Story::new()).await;
    story.close_ticket().await;
    story.shell(Request::Retry { pull: None });
    story.during_agent(3).await;
    story.world.strike(Fault::Crash);
    story.quiet().await;
    assert_eq!(story.results(), [NeedsPerson, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_is_pushed_while_the_api_is_down() {
    let story = Story::new();
    story.ready();
    story.during_agent(3).await;
    story.world.fail("find_pull", usize::MAX, Failure::transient("HTTP 502"));
    story.shell(Request::Cancel { from: None }).await;
    assert!(story.file("src/export").is_some());
}
