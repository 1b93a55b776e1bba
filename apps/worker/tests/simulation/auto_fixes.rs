//! What CAF does unasked: red builds, conflicts with the base branch, blockers, attachments and the ticket's state.

use caf_domain::{Blocker, Event, TicketPhase, Timestamp, text};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_red_build_is_fixed_through_every_gate_until_the_limit() {
    let story = finished(Story::with(|state| state.project().policy.build_fixes = 1)).await;
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    for _ in 0..3 {
        story.build_fails().await;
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
    story.build_fails().await;
    assert!(story.pull().draft);
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend backend validator reviewer"));
    assert!(!story.pull().draft && story.file(STATE).is_none());
    use TicketPhase::*;
    assert_eq!(story.world.state().host.phases, [InProgress, InReview, NeedsPerson, InReview]);
}

#[tokio::test(start_paused = true)]
async fn a_conflict_with_the_base_is_resolved_with_no_marker_left() {
    let story = finished(Story::new()).await;
    story.world.state().commit_by_hand("main", "src/export", "json");
    story.script(Backend, |act| act.omits("src/export"));
    story.script(Backend, |act| act.writes("src/export", "csv and json"));
    story.shell(Request::ResolveConflict).await;
    story.shell(Request::ResolveConflict).await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend backend validator reviewer"));
    assert!(!story.pull().draft && story.file("src/export").unwrap() == "csv and json");
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn markers_that_a_failed_merge_left_do_not_pass_on_a_resume() {
    let story = finished(Story::with(|state| state.project().policy.validation_retries = 0)).await;
    story.world.state().commit_by_hand("main", "src/export", "json");
    (0..2).for_each(|_| story.script(Backend, |act| act.omits("src/export").writes("src/other", "half done")));
    story.script(Backend, |act| act.writes("src/export", "csv and json"));
    story.shell(Request::ResolveConflict).await;
    story.command("/caf-retry-pipeline").await;
    assert!(story.pull().draft && story.file("src/export").unwrap().contains("<<<<<<<"));
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.results(), [Succeeded, NeedsPerson, NeedsPerson, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_build_fix_keeps_what_people_wrote_in_the_description_and_their_draft() {
    let story = finished(Story::new()).await;
    story.change_pull(|pull| pull.body += "\n\nDeploy after Friday.");
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    story.build_fails();
    story.during_agent(5).await;
    story.change_pull(|pull| pull.draft = true);
    story.quiet().await;
    assert_eq!(story.results(), [Succeeded, Succeeded]);
    assert!(story.pull().draft && story.pull().body.ends_with("Deploy after Friday."), "{}", story.pull().body);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_build_fix_is_a_draft_until_a_retry_finishes_it() {
    let story = finished(Story::new()).await;
    story.change_pull(|pull| pull.body += "\n\nDeploy after Friday.");
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    story.script(Validator, |act| act.hangs());
    story.build_fails();
    story.during_agent(6).await;
    story.command("/caf-cancel").await;
    let stopped = story.pull();
    assert!(stopped.draft && stopped.body.contains("This is a Draft") && stopped.body.ends_with("after Friday."));
    assert_eq!(story.file("src/export").unwrap(), "short csv");

    story.change_pull(|pull| pull.body += " Or Monday.");
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend validator validator reviewer"));
    let done = story.pull();
    assert!(!done.draft && !done.body.contains("This is a Draft") && done.body.ends_with("after Friday. Or Monday."));
    assert_eq!(story.file(STATE), None);
}

#[tokio::test(start_paused = true)]
async fn a_fix_of_comments_does_not_make_an_unreviewed_build_fix_ready() {
    let story = finished(Story::with(|state| state.project().policy.review_retries = 0)).await;
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    story.script(Reviewer, |act| act.writes("review-notes.md", "Verdict: CHANGES REQUESTED"));
    story.build_fails().await;
    comment_to_fix(&story);
    story.command("/caf-fix-review").await;
    assert_eq!(story.results(), [Succeeded, NeedsPerson, Succeeded]);
    assert!(story.pull().draft && story.pull().body.contains("This is a Draft"), "{}", story.pull().body);
}

#[tokio::test(start_paused = true)]
async fn a_build_fix_that_stopped_with_no_change_can_be_retried() {
    let story = finished(Story::new()).await;
    story.script(Backend, |act| act.writes("verify-report.md", "Status: NEEDS_HUMAN"));
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    story.build_fails().await;
    assert!(!story.pull().draft && story.last_said().contains("/caf-retry-pipeline"));
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.results(), [Succeeded, NeedsPerson, Succeeded]);
    assert!(story.call(Backend).prompt.contains("Line too long"));
}

/// Reviews the pull request, and has the next fix deal with that.
fn comment_to_fix(story: &Story) {
    let root = story.inline(WRITER, "Quote the fields.");
    let log = format!("### Comment {root} [INLINE src/export:1]\nStatus: FIXED\nNotes: Quoted.");
    story.script(Reviewer, |act| act.writes("src/export", "quoted csv").writes("fix-review-log.md", &log));
}

#[tokio::test(start_paused = true)]
async fn a_build_fix_that_changed_nothing_does_not_take_a_later_fixs_retry() {
    let story = finished(Story::new()).await;
    story.script(Backend, |act| act.writes("verify-report.md", "Status: NEEDS_HUMAN"));
    story.build_fails().await;
    comment_to_fix(&story);
    story.script(Validator, |act| act.burns(25.0));
    story.command("/caf-fix-review").await;
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend reviewer validator validator"));
    assert!(!story.pull().draft && story.last_said().contains("[FIXED]"));
}

#[tokio::test(start_paused = true)]
async fn a_build_fixs_call_for_a_person_outlasts_a_fix_of_comments() {
    let story = finished(Story::new()).await;
    story.script(Backend, |act| act.writes("src/export", "short csv"));
    story.script(Reviewer, |act| act.writes("review-notes.md", "Verdict: DEFER"));
    story.build_fails().await;
    comment_to_fix(&story);
    story.command("/caf-fix-review").await;
    assert_eq!(story.results(), [Succeeded; 3]);
    assert_eq!(story.pull().body.matches("A person must decide").count(), 1, "{}", story.pull().body);
}

#[tokio::test(start_paused = true)]
async fn peoples_text_and_draft_outlast_every_retry_of_a_failed_build_fix() {
    let story = finished(Story::new()).await;
    story.change_pull(|pull| pull.body += "\n\nDeploy after Friday.");
    for _ in 0..2 {
        story.script(Backend, |act| {
            act.writes("src/export", "short csv").writes("verify-report.md", "Status: NEEDS_HUMAN")
        });
    }
    story.build_fails();
    story.during_agent(5).await;
    story.change_pull(|pull| pull.draft = true);
    story.quiet().await;
    story.command("/caf-retry-pipeline").await;
    story.command("/caf-retry-pipeline").await;
    assert_eq!(story.results(), [Succeeded, NeedsPerson, NeedsPerson, Succeeded]);
    assert!(story.pull().draft && story.pull().body.ends_with("Deploy after Friday."), "{}", story.pull().body);
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_no_agent_touched_is_not_pushed_and_can_be_retried() {
    let story = finished(Story::with(|state| state.project().setup = Some("install".into()))).await;
    story.world.state().cast.breaks_set_up = Some("");
    story.script(Backend, |act| act.writes("src/export", "csv and json"));
    story.base_conflicts().await;
    assert_eq!(story.results(), [Succeeded, Failed]);
    assert!(!story.pull().draft && story.file("src/export").unwrap() == "csv");

    story.world.state().cast.breaks_set_up = None;
    story.command("/caf-retry-pipeline").await;
    assert!(!story.pull().draft && story.file("src/export").unwrap() == "csv and json");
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
    let refusal = "could not start. No such repository. No agent ran. Next: fix the cause and ask again.";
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
