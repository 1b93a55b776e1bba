//! Notes to a ticket's agents while it runs.

use caf_domain::{EventKind, StageName};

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
