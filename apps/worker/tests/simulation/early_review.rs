//! The built-in reviewer works beside the validator.

use caf_domain::{Agent, EventKind, Runner};

use crate::prelude::*;

fn story() -> Story {
    Story::with(|state| state.project().policy.reviews_early = true)
}

/// `+` for each start of a gate agent, and how each attempt ended.
fn gates(story: &Story) -> String {
    let line = |event| match event {
        EventKind::AgentStarted { agent: agent @ (Validator | Reviewer), .. } => Some(format!("+{agent:?}")),
        EventKind::AgentEnded { agent: agent @ (Validator | Reviewer), end, .. } => {
            Some(format!("{agent:?}:{}", format!("{end:?}").split(' ').next().unwrap()))
        }
        _ => None,
    };
    story.events().into_iter().filter_map(line).collect::<Vec<_>>().join(" ")
}

async fn has_ended(story: &Story, agent: Agent) {
    let is_its_end =
        |event: &caf_domain::Event| matches!(event.kind, EventKind::AgentEnded { agent: it, .. } if it == agent);
    story
        .world
        .until("it ends", |state| state.storage.rows.values().any(|row| row.events.iter().any(is_its_end)))
        .await;
}

#[tokio::test(start_paused = true)]
async fn whichever_ends_first_both_verdicts_count() {
    for (quick, slow) in [(Validator, Reviewer), (Reviewer, Validator)] {
        let story = story();
        story.script(slow, Act::is_slow);
        story.ready().await;
        assert_eq!(gates(&story), format!("+Validator +Reviewer {quick:?}:Succeeded {slow:?}:Succeeded"));
        assert_eq!((story.results(), story.file("review-notes.md").unwrap()), (vec![Succeeded], APPROVE.into()));
        assert_has(&story.pull().body, &["**approved**", "Two agents at once", "**$4.00**"], &[]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_validation_stops_the_reviewer() {
    let story = story();
    story.script(Validator, |act| act.writes("validate-report.md", "Status: FAIL"));
    story.script(Reviewer, Act::hangs);
    story.ready().await;
    let first_round = "+Validator +Reviewer Validator:Succeeded Reviewer:Interrupted +Validator +Reviewer";
    assert!(gates(&story).starts_with(first_round), "{}", gates(&story));
    assert_eq!(story.results(), [Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn requested_changes_go_back_and_an_approval_of_earlier_code_does_not_count() {
    let story = story();
    story.script(Validator, |act| act.is_slow().writes("validate-report.md", "Status: FAIL"));
    story.script(Reviewer, |act| act);
    story.script(Reviewer, |act| act.writes("review-notes.md", "Verdict: CHANGES REQUESTED\n\nQuote the fields."));
    story.ready().await;
    assert_has(&story.call(Backend).prompt, &["Quote the fields."], &[]);
    assert_eq!((story.agents().matches("reviewer").count(), story.results()), (3, vec![Succeeded]));
}

#[tokio::test(start_paused = true)]
async fn a_repositorys_own_reviewer_keeps_its_turn() {
    let story = Story::with(|state| {
        state.project().policy.reviews_early = true;
        state.commit_by_hand("main", &Reviewer.definition_path(), "Review it.");
    });
    story.ready().await;
    assert_eq!(gates(&story), "+Validator Validator:Succeeded +Reviewer Reviewer:Succeeded");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_stops_both_and_a_retry_repeats_only_the_unfinished_one() {
    for (done, unfinished) in [(Validator, Reviewer), (Reviewer, Validator)] {
        let story = story();
        story.script(unfinished, Act::hangs);
        story.ready();
        has_ended(&story, done).await;
        story.on_ticket(WRITER, "/caf-cancel").await;
        story.on_ticket(WRITER, "/caf-retry-pipeline").await;
        let rest = format!("{done:?}:Succeeded {unfinished:?}:Interrupted +{unfinished:?} {unfinished:?}:Succeeded");
        assert_eq!(gates(&story), format!("+Validator +Reviewer {rest}"));
        assert_eq!(story.results(), [Cancelled, Succeeded]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_two_share_what_is_left_of_the_budget() {
    let story = story();
    story.script(Validator, |act| act.burns(1.0));
    story.script(Reviewer, |act| act.burns(1.0));
    story.ready().await;
    assert_eq!((story.results(), story.world.state().cast.billed), (vec![NeedsPerson], Usd::from_dollars(50.0)));
}

#[tokio::test(start_paused = true)]
async fn unclear_notes_are_asked_for_in_the_same_conversation_and_a_crash_is_made_up_for() {
    let story = story();
    story.script(Reviewer, |act| act.writes("review-notes.md", "Hmm.").amends("review-notes.md", APPROVE));
    story.ready().await;
    assert_eq!((story.agents().matches("reviewer").count(), story.results()), (1, vec![Succeeded]));
    assert_has(&story.call(Reviewer).reminder.unwrap(), &["review-notes.md"], &[]);

    let story = self::story();
    story.script(Reviewer, |act| act.first_ends([AgentEnd::TimedOut]));
    story.ready().await;
    assert!(gates(&story).ends_with("+Reviewer Reviewer:Succeeded") && story.results() == [Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_usage_limit_holds_back_only_its_own_runners_agents() {
    let story = Story::with(|state| {
        state.project().policy.reviews_early = true;
        state.project().set_runner(Reviewer, Runner::Codex);
    });
    let (other, reset) = (Story::of(&story.world, 8), story.world.state().now() + Duration::from_hours(5));
    let limit = AgentEnd::UsageLimit { resets_at: Some(reset) };
    story.script(Reviewer, |act| act.first_ends([limit.clone(), limit]));
    story.ready();
    sleep(Duration::from_mins(1)).await;
    other.ready();
    sleep(Duration::from_mins(1)).await;
    assert_eq!(other.agents(), "planner backend validator");

    story.world.skip(Duration::from_hours(5));
    other.quiet().await;
    assert_eq!((other.results(), other.call(Reviewer).runner), (vec![Succeeded], Runner::Codex));
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_given_another_runner_does_not_wait_for_the_first() {
    let story = story();
    let resets_at = Some(story.world.state().now() + Duration::from_hours(100));
    story.script(Validator, |act| act.first_ends([AgentEnd::UsageLimit { resets_at }]));
    story.ready();
    sleep(Duration::from_mins(1)).await;
    assert_eq!(story.results(), []);

    story.world.state().project().set_runner(Validator, Runner::Codex);
    story.world.strike(Fault::Deploy);
    sleep(Duration::from_mins(1)).await;
    story.ready();
    sleep(Duration::from_mins(1)).await;
    assert_eq!(story.results(), [Succeeded]);
}
