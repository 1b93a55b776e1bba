//! Going on with a stopped ticket.

use caf_domain::NewPull;

use crate::prelude::*;

const RETRY: &str = "/caf-retry-pipeline";

#[tokio::test(start_paused = true)]
async fn a_resume_skips_the_planner_and_sees_what_people_pushed() {
    let story = stopped(Story::new().on_linear()).await;
    story.push("src/by-hand", "mine");
    story.ready().await;
    let prompt = story.call(Backend).prompt;
    assert_has(
        prompt.split("The change so far").next().unwrap(),
        &["Which delimiter?", "src/by-hand"],
        &["src/export"],
    );
    assert_eq!(story.agents(), "planner backend backend validator reviewer");
    assert!(!story.pull().draft && story.file(STATE).is_none() && story.file("src/by-hand").is_some());
    assert_snapshot!(story.told());
    assert_snapshot!("resume_prompt", prompt);
}

#[tokio::test(start_paused = true)]
async fn gate_retries_start_afresh_until_the_resumes_are_spent() {
    let story = Story::with(|state| state.project().policy.resumes = 1);
    (0..4).for_each(|_| story.script(Reviewer, |act| act.writes("review-notes.md", "Verdict: CHANGES REQUESTED")));
    let story = finished(story).await;
    story.command(RETRY).await;
    story.command(RETRY).await;
    assert_eq!((story.agents().matches("reviewer").count(), story.results().len()), (4, 2));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_resume_with_nothing_to_go_on_from_is_told_so() {
    let story = finished(Story::new()).await;
    story.ready().await;
    story.clone().on_linear().ready().await;
    story.world.fail("remote_state", 1, Failure::transient("502"));
    story.command(RETRY);
    sleep(Duration::from_millis(100)).await;
    story.change_pull(|pull| pull.open = false);
    story.quiet().await;
    story.change_pull(|pull| pull.open = true);
    story.delete_branch();
    story.command(RETRY).await;
    assert_eq!(story.agents(), STRAIGHT);
    assert_snapshot!(story.told());

    story.change_pull(|pull| pull.open = false);
    story.ready().await;
    assert_eq!(story.agents(), format!("{STRAIGHT} {STRAIGHT}"));
}

#[tokio::test(start_paused = true)]
async fn a_branch_that_the_store_never_saw_resumes_from_its_state_file() {
    let story = Story::new();
    story.shell(Request::Retry { pull: None }).await;
    let caf_domain::EventKind::TurnedAway { reason } = &story.events()[0] else { panic!("it was not turned away") };
    assert_snapshot!("unknown_ticket", reason);

    for (path, text) in
        [("requirements.md", SPEC), ("tasks.md", TASKS), ("qa-report.md", "No header."), (STATE, "{oops")]
    {
        story.push(path, text);
    }
    let new = NewPull::new(&story.key.branch(), "main", "ABC-7: Export orders", "Old").with_draft(true);
    story.world.state().add_pull(&project().repo, new);
    story.cut();
    story.command(RETRY).await;
    assert_eq!(story.agents(), "");
    story.push(
        STATE,
        "\u{feff}{\"orchestrationRetryCount\": 1, \"lastFailedGate\": \"qa\", \"lastKnownCommitSha\": null}",
    );
    story.command(RETRY).await;
    assert!(story.agents() == "backend validator reviewer" && story.call(Backend).prompt.contains("No header."));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_review_that_failed_does_not_stand_in_for_the_stopped_pipeline() {
    let story = stopped(Story::new()).await;
    story.script(Reviewer, |act| act.first_ends([AgentEnd::ModelNotFound { message: "No such model".into() }]));
    story.command("/caf-review").await;
    assert_snapshot!(story.told());
    story.command(RETRY).await;
    assert_eq!(story.agents(), "planner backend reviewer backend validator reviewer");
}

/// Cancels while CAF checks the documentation, which breaks the project's check.
async fn cancelled_with_bad_documentation(meanwhile: impl Fn(&Story)) -> Story {
    let story = Story::with(|state| state.project().checks = vec!["lacks secret".into()]);
    story.script(Planner, |act| act.writes("tasks.md", DOCS));
    story.script(Documentation, |act| act.writes("docs/export.md", "secret").hangs());
    story.script(Documentation, |act| act.omits("docs/export.md"));
    story.ready();
    story.during_agent(5).await;
    meanwhile(&story);
    story.on_ticket(WRITER, "/caf-cancel").await;
    assert_eq!(story.file("docs/export.md").unwrap(), "secret");
    story
}

#[tokio::test(start_paused = true)]
async fn documentation_that_a_cancel_pushed_is_dropped_by_a_new_commit() {
    let story = cancelled_with_bad_documentation(|_| {}).await;
    story.ready().await;
    assert_eq!(story.agents(), format!("{STRAIGHT} documentation documentation"));
    assert_eq!((story.pull().draft, story.file(STATE), story.file("docs/export.md")), (false, None, None));
}

#[tokio::test(start_paused = true)]
async fn commits_that_a_cancel_merged_in_pass_the_gates_and_are_never_dropped_as_documentation() {
    let story = cancelled_with_bad_documentation(|story| story.push("src/by-hand", "mine")).await;
    story.script(Backend, |act| act.writes("docs/export.md", "How to export"));
    story.ready().await;
    assert_eq!(story.agents(), format!("{STRAIGHT} documentation backend validator reviewer documentation"));
    assert_eq!((story.pull().draft, story.file("src/by-hand").unwrap()), (false, "mine".into()));
}
