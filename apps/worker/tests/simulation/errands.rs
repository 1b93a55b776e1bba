//! What CAF does unasked: red builds, conflicts with the base branch, blockers, attachments and the ticket's state.

use caf_domain::{Blocker, Event, FailedJob, TicketPhase, Timestamp, Trigger, text};

use crate::prelude::*;

async fn build_fails(story: &Story) {
    let commit = {
        let mut state = story.world.state();
        state.host.failed_jobs = vec![FailedJob { name: "lint".into(), url: None, log: "Line too long".into() }];
        state.graph.branches[&story.key.branch()].clone()
    };
    let build = story.world.state().now().to_string();
    story.send(Trigger::BuildFailed { repo: project().repo, branch: story.key.branch(), commit, build }).await;
}

#[tokio::test(start_paused = true)]
async fn a_red_build_is_fixed_through_every_gate_until_the_limit() {
    let story = finished(Story::with(|state| state.project().policy.build_fixes = 1)).await;
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    for _ in 0..3 {
        build_fails(&story).await;
    }
    assert_eq!((story.agents(), story.said().len()), (format!("{STRAIGHT} backend validator reviewer"), 3));
    assert!(story.call(Backend).prompt.contains("Line too long") && !story.pull().draft);
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_build_fix_that_was_cut_short_still_passes_the_gates() {
    let story = finished(Story::new()).await;
    story.script(Backend, |act| act.writes("src/export", "short csv").omits("verify-report.md").costs(60.0));
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    build_fails(&story).await;
    assert!(story.pull().draft);
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend backend validator reviewer"));
    assert!(!story.pull().draft && story.file(STATE).is_none());
    use TicketPhase::*;
    assert_eq!(story.world.state().host.phases, [InProgress, InReview, NeedsPerson, InReview]);
    story.told();
}

#[tokio::test(start_paused = true)]
async fn a_conflict_with_the_base_is_resolved_with_no_marker_left() {
    let story = finished(Story::new()).await;
    story.world.state().commit_by_hand("main", "src/export", "json");
    story.script(Backend, |act| act.omits("src/export"));
    story.script(Backend, |act| act.writes("src/export", "csv and json"));
    story.shell(Request::Rejoin).await;
    story.shell(Request::Rejoin).await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend backend validator reviewer"));
    assert!(!story.pull().draft && story.file("src/export").unwrap() == "csv and json");
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn markers_that_a_failed_merge_left_do_not_pass_on_a_resume() {
    let story = finished(Story::with(|state| state.project().policy.validation_retries = 0)).await;
    story.world.state().commit_by_hand("main", "src/export", "json");
    (0..2).for_each(|_| story.script(Backend, |act| act.omits("src/export")));
    story.script(Backend, |act| act.writes("src/export", "csv and json"));
    story.shell(Request::Rejoin).await;
    story.command("/caf-retry-pipeline").await;
    assert!(story.pull().draft && story.file("src/export").unwrap().contains("<<<<<<<"));
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.results(), [Succeeded, NeedsPerson, NeedsPerson, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_move_and_a_refusal_are_in_the_history_as_plain_text() {
    let story = Story::new();
    story.world.fail("show_phase", 1, Failure::refused("No such state."));
    let story = finished(story).await;
    story.world.fail("remote_state", 1, Failure::refused("No such repository."));
    story.command("/caf-review").await;
    let lines: Vec<_> =
        story.events().into_iter().filter_map(|kind| text::activity(&Event { at: Timestamp(0), kind })).collect();
    assert!(lines.contains(&"The ticket was not updated. No such state.".into()), "{lines:#?}");
    let refusal = "could not start. No such repository. No agent ran. Next: mend the cause and ask again.";
    assert!(lines.last().unwrap().ends_with(refusal), "{lines:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_blocked_ticket_waits_unpaid_and_starts_when_its_blocker_closes() {
    let story = Story::new();
    let blocker = Story::of(&story.world, 6);
    story.world.state().host.blockers = vec![Blocker { issue: blocker.brief.issue.clone(), name: "ABC-6".into() }];
    story.ready();
    sleep(Duration::from_mins(3)).await;
    assert_eq!(story.agents(), "");
    assert_snapshot!(story.told());
    story.world.state().host.blockers.clear();
    blocker.close_ticket();
    sleep(Duration::from_secs(10)).await;
    assert_eq!(story.agents(), STRAIGHT);
}

#[tokio::test(start_paused = true)]
async fn attachments_follow_the_run_to_another_machine_and_a_missing_one_is_named() {
    let story = Story::new();
    story.world.state().host.attachments = vec![("mock.png", Ok(vec![1])), ("film.mov", Err("it is too large".into()))];
    story.ready();
    story.during_agent(2).await;
    story.world.strike(Fault::LoseMachine);
    story.during_agent(4).await;
    let attached: Vec<_> = story.world.state().trees.values().filter(|tree| tree.has_attachments).map(drop).collect();
    story.quiet().await;
    assert_eq!(attached.len(), 2);
    assert!(
        story.call(Backend).prompt.contains("mock.png") && story.pull().body.contains("`film.mov`: it is too large")
    );
}
