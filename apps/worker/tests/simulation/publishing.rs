//! What can come between finished work and its pull request.

use crate::prelude::*;

async fn pushing_meanwhile(path: &str, text: &str) -> Story {
    let story = Story::new();
    story.ready();
    story.during_agent(4).await;
    story.cut();
    story.push(path, text);
    story.quiet().await;
    story
}

#[tokio::test(start_paused = true)]
async fn commits_pushed_meanwhile_are_kept_and_validated() {
    let story = pushing_meanwhile("src/by-hand", "mine").await;
    assert_eq!(story.agents(), format!("{STRAIGHT} validator reviewer"));
    assert!(story.file("src/by-hand").is_some() && story.file("src/export").is_some());
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_criterion_changed_meanwhile_is_not_shown_with_the_old_result() {
    let story = stopped(Story::new()).await;
    story.command("/caf-retry-pipeline");
    story.during_agent(5).await;
    story.push("requirements.md", &SPEC.replace("csv", "xml"));
    story.quiet().await;
    assert!(story.pull().draft && story.pull().body.contains("FAIL: 1"), "{}", story.told());
}

#[tokio::test(start_paused = true)]
async fn on_a_conflict_our_commits_go_to_a_side_branch() {
    let story = pushing_meanwhile("src/export", "mine").await;
    assert!(story.file("src/export").unwrap() == "mine" && story.pulls().is_empty());
    assert_eq!(story.world.state().graph.branches.len(), 3);
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_refused_push_or_pull_request_keeps_the_work_for_any_machine() {
    let mut seen = String::new();
    for (call, why) in [("push", "The token lacks the workflow scope."), ("open_pull", "Pull requests are disabled.")] {
        let story = Story::new();
        story.world.fail(call, 1, Failure::refused(why));
        story.ready().await;
        seen += &(story.last_said() + "\n────────\n");
        story.world.strike(Fault::LoseMachine);
        story.ready().await;
        assert_eq!((story.agents().as_str(), story.results()), (STRAIGHT, vec![Failed, Succeeded]));
        assert!(!story.pull().draft);
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn a_refused_status_or_comment_fails_nothing_and_a_refused_switch_is_told() {
    let story = Story::new();
    story.world.fail("post", usize::MAX, Failure::refused("The issue is locked."));
    let story = stopped(story).await;
    assert!(story.events().iter().any(|event| matches!(event, caf_domain::EventKind::CommentLost { .. })));
    story.world.fail("post", 0, Failure::refused(""));
    story.world.fail("set_status", 1, Failure::refused("403"));
    story.world.fail("set_draft", 1, Failure::refused("The token may not do that."));
    story.command("/caf-retry-pipeline").await;
    assert!(story.pull().draft && story.results() == [NeedsPerson, Succeeded]);
    assert_snapshot!(story.last_said());
}

#[tokio::test(start_paused = true)]
async fn work_that_holds_a_credential_is_not_pushed_until_it_is_taken_out() {
    let story = stopped(Story::new()).await;
    story.script(Backend, |act| act.writes("src/export", &format!("csv {CREDENTIAL}")));
    story.command("/caf-retry-pipeline").await;
    story.command("/caf-fix-review").await;
    assert_eq!(story.file("src/export").unwrap(), "csv");
    assert_snapshot!(story.told());
    story.command("/caf-retry-pipeline").await;
    assert!(story.call(Backend).prompt.contains("credentials is in `src/export`") && !story.pull().draft);
}

#[tokio::test(start_paused = true)]
async fn a_pull_request_opened_by_hand_during_an_outage_gets_the_run_s_body_and_state() {
    let story = Story::new();
    story.script(Backend, |act| act.writes("verify-report.md", "Status: NEEDS_HUMAN"));
    story.world.fail("open_pull", 1, Failure::transient("502"));
    story.ready();
    story.world.until("the work is pushed", |state| state.graph.branches.len() == 2).await;
    let new = caf_domain::NewPull::new(&story.key.branch(), "main", "Mine", "");
    story.world.state().add_pull(&project().repo, new);
    story.quiet().await;
    assert!(story.pull().draft && story.pull().body.contains("NEEDS_HUMAN") && story.pulls().len() == 1);
}

#[tokio::test(start_paused = true)]
async fn a_change_too_large_to_push_goes_back_to_the_implementer() {
    let story = Story::new();
    story.script(Backend, |act| act.writes("src/export", "csv, 120 MB"));
    story.ready().await;
    assert!(story.last_said().contains("To have the agent remove it") && story.pulls().is_empty());
    story.ready().await;
    assert!(story.call(Backend).prompt.contains("Large files detected"));
    assert_eq!(story.agents(), format!("{STRAIGHT} backend validator reviewer"));
    assert_eq!(story.results(), [NeedsPerson, Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn work_that_never_reached_a_branch_can_be_given_up() {
    let ways: [fn(&Story); 2] = [|story| _ = story.close_ticket(), |story| _ = story.on_ticket(WRITER, "/caf-cancel")];
    for (give_up, changes_mind) in ways.into_iter().flat_map(|way| [(way, false), (way, true)]) {
        let story = Story::new();
        story.world.fail("push", 1, Failure::refused("The token lacks the workflow scope."));
        story.ready().await;
        give_up(&story);
        story.quiet().await;
        assert!(story.last_said().contains("is set aside"));
        if changes_mind { story.shell(Request::Retry { pull: None }) } else { story.ready() }.await;
        assert_eq!(story.agents(), if changes_mind { STRAIGHT.into() } else { format!("{STRAIGHT} {STRAIGHT}") });
        assert!(story.results() == [Failed, Succeeded] && story.world.state().trees.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_spec_that_a_person_edits_during_documentation_is_judged_once_more() {
    let story = Story::new().gated();
    story.script(Planner, |act| act.writes("tasks.md", DOCS));
    story.ready().await;
    story.command("/caf-approve-spec");
    story.during_agent(5).await;
    story.push("requirements.md", &format!("{}\nBe quick.\n", story.file("requirements.md").unwrap()));
    story.quiet().await;
    assert_eq!(story.agents(), format!("{STRAIGHT} documentation validator reviewer"));
    assert!(!story.pull().draft);
}
