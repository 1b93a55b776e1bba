//! Notes to a ticket's agents while it runs.

use caf_domain::{EventKind, Note, StageName, Timestamp};

use crate::prelude::*;

const NOTE: &str = "/caf-steer Use semicolons.";

fn starts(story: &Story) -> String {
    story.world.state().cast.starts.iter().map(|(_, call, _)| &call.agent.name()[4..]).collect::<Vec<_>>().join(" ")
}

#[tokio::test(start_paused = true)]
async fn a_note_reaches_a_working_planner_or_implementer_in_its_own_conversation() {
    for (agent, nth) in [(Planner, 1), (Backend, 2)] {
        let story = Story::new();
        story.script(agent, Act::awaits_note);
        story.ready();
        story.during_agent(nth).await;
        story.on_ticket(STRANGER, "/caf-steer Add a pony.");
        let asked = tokio::time::Instant::now();
        story.on_ticket(WRITER, NOTE);
        story.world.until("it starts again", |state| state.cast.starts.len() > nth).await;
        assert!(asked.elapsed() < Duration::from_secs(5), "{:?}", asked.elapsed());
        story.quiet().await;

        assert_eq!((story.agents(), story.results()), (STRAIGHT.into(), vec![Succeeded]));
        assert_has(&story.call(agent).reminder.unwrap(), &["Use semicolons.", "finish the same task"], &["pony"]);
        assert_has(&story.call(Reviewer).prompt, &["Use semicolons."], &["pony"]);
        assert!(story.events().contains(&EventKind::NoteGiven { text: "Use semicolons.".into() }));
    }
}

#[tokio::test(start_paused = true)]
async fn a_gate_agent_finishes_and_then_the_work_goes_back_with_no_retry_spent() {
    let story = Story::with(|state| state.project().policy.validation_retries = 0);
    story.script(Validator, |act| act.writes("validate-report.md", &PASS.replace("PASS", "FAIL")));
    story.ready();
    story.during_agent(3).await;
    story.on_ticket(WRITER, NOTE).await;
    assert_eq!(starts(&story), "planner backend validator backend validator reviewer");
    assert_has(&story.call(Backend).prompt, &["Use semicolons.", "did not pass the validation"], &[]);
    assert_eq!(story.results(), [Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_note_at_any_moment_is_heeded_by_an_agent_that_writes() {
    for delay in (0..6000).step_by(150) {
        let story = Story::new();
        story.ready();
        story.world.until("the run begins", |state| !state.cast.starts.is_empty()).await;
        sleep(Duration::from_millis(delay)).await;
        story.on_ticket(WRITER, NOTE).await;
        if story.last_said().contains("keeps your note") {
            story.on_ticket(WRITER, "/caf-retry-pipeline").await;
        }
        assert_has(&story.call(Backend).prompt, &["Use semicolons."], &[]);
        assert_eq!(story.results().last(), Some(&Succeeded), "after {delay} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_note_during_publishing_starts_another_run() {
    let story = Story::new();
    story.ready();
    let is_publishing = |event: &caf_domain::Event| event.kind == EventKind::StageEntered { stage: StageName::Publish };
    story.world.fail("push", 1, Failure::transient("Down"));
    story
        .world
        .until("it publishes", |state| state.storage.rows.values().any(|row| row.events.iter().any(is_publishing)))
        .await;
    story.on_ticket(WRITER, NOTE).await;
    assert_eq!(
        (story.agents(), story.results()),
        (format!("{STRAIGHT} backend validator reviewer"), vec![Succeeded; 2])
    );
}

#[tokio::test(start_paused = true)]
async fn a_note_with_no_words_or_with_nobody_to_hear_it_is_answered() {
    let story = stopped(Story::new()).await;
    story.command("/caf-steer").await;
    story.command(NOTE).await;
    assert_snapshot!(story.told());
    story.command("/caf-retry-pipeline").await;
    assert_has(&story.call(Backend).prompt, &["Use semicolons."], &[]);
}

#[tokio::test(start_paused = true)]
async fn a_note_during_the_second_implementer_reaches_the_first_too() {
    let story = Story::new();
    story.script(Planner, |act| {
        act.writes("tasks.md", "## Frontend Tasks\n- [ ] A button.\n## Backend Tasks\n- [ ] CSV.\n")
    });
    story.ready();
    story.during_agent(3).await;
    story.on_ticket(WRITER, "/caf-steer Make the button red.").await;
    assert_eq!(story.agents(), "planner frontend backend frontend validator reviewer");
    assert_has(&story.call(Frontend).prompt, &["Make the button red."], &[]);
}

#[tokio::test(start_paused = true)]
async fn a_note_that_makes_a_criterion_wrong_goes_through_the_planner_once() {
    const PROPOSAL: &str = "Status: NEEDS_HUMAN\n\n## Proposed Spec Changes\n- AC-1 should expect semicolons.\n";
    for (proposals, rest, result) in [(1, " validator reviewer", Succeeded), (2, "", NeedsPerson)] {
        let story = finished(Story::new()).await;
        story.script(Planner, |act| act.writes("requirements.md", &SPEC.replace("has csv", "has semicolons")));
        for _ in 0..proposals {
            story.script(Backend, |act| act.writes("src/export", "semicolons").writes("verify-report.md", PROPOSAL));
        }
        story.script(Backend, |act| act.writes("src/export", "semicolons"));
        story.command("/caf-retry-pipeline Use semicolons.").await;
        assert_eq!(story.agents(), format!("{STRAIGHT} backend planner backend{rest}"));
        assert_has(&story.call(Planner).prompt, &["Use semicolons.", "proposes changes to the spec"], &[]);
        assert_eq!(story.results(), [Succeeded, result]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_that_changed_no_code_says_so() {
    let story = finished(Story::new()).await;
    story.command("/caf-retry-pipeline Add a header.").await;
    assert_has(&story.last_said(), &["changed no code"], &[]);
}

#[tokio::test(start_paused = true)]
async fn a_request_for_a_change_does_not_resume_a_cancelled_review() {
    let story = finished(Story::new()).await;
    story.command("/caf-review");
    story.during_agent(5).await;
    story.command("/caf-cancel").await;
    story.command("/caf-retry-pipeline Add a header.").await;
    assert_has(&story.call(Backend).prompt, &["Add a header."], &[]);
}

#[tokio::test(start_paused = true)]
async fn starting_over_forgets_the_notes_on_the_old_work() {
    let story = finished(Story::new()).await;
    story.shell(Request::Resume(Note::new("Use semicolons.", Timestamp(0)))).await;
    story.change_pull(|pull| pull.open = false);
    story.delete_branch();
    story.ready().await;
    assert_eq!(story.agents().matches("planner").count(), 2);
    assert_has(&story.call(Planner).prompt, &[], &["semicolons"]);
}
