//! The base is tried before an implementer is paid.

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_check_that_cannot_start_or_end_stops_the_run_and_blames_the_set_up() {
    let mut seen = String::new();
    for (check, breaks_set_up) in [("vitest run", None), ("hang", None), ("has orders", Some("base"))] {
        let story = Story::with(|state| {
            state.cast.breaks_set_up = breaks_set_up;
            (state.project().setup, state.project().checks) = (Some("install".into()), vec![check.into()]);
        });
        story.ready().await;
        assert!(!story.agents().contains("backend"), "{check}");
        assert_eq!(story.results(), [Failed]);
        seen += &format!("{}\n\n", story.last_said());
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn the_implementer_is_told_how_the_base_stands() {
    let story = with_suite("\"old\": has orders\n\"red\": has refunds\n");
    story.ready().await;
    assert_snapshot!(story.call(Backend).prompt);
}

#[tokio::test(start_paused = true)]
async fn the_implementer_waits_a_minute_at_most() {
    let story = Story::with(|state| state.project().checks = vec!["slow 600 has orders".into()]);
    story.ready();
    sleep(Duration::from_secs(90)).await;
    assert_eq!(story.agents(), "planner backend");
    story.quiet().await;
    assert_eq!(story.results(), [Succeeded]);
}

#[tokio::test(start_paused = true)]
async fn a_check_that_never_ends_stops_the_run_as_soon_as_that_is_known() {
    let story = Story::with(|state| state.project().checks = vec!["slow 300 hang".into()]);
    story.script(Backend, Act::hangs);
    story.ready();
    sleep(Duration::from_secs(400)).await;
    assert_eq!(story.results(), [Failed]);
    assert!(story.last_said().contains("verify.timeoutMs"), "{}", story.last_said());
}

#[tokio::test(start_paused = true)]
async fn the_checks_run_once_for_each_base_commit() {
    let first = Story::with(|state| state.project().checks = vec!["has orders".into()]);
    first.ready().await;
    assert!(first.told().contains("run `has orders` on the base"));
    first.cut();
    let second = Story::of(&first.world, 8);
    second.ready().await;
    let trace = second.told();
    let before_the_change = trace.split("caf-backend finished").next().unwrap();
    assert!(
        before_the_change.contains("On the base, `has orders` passes") && !before_the_change.contains("run `"),
        "{trace}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_set_up_that_only_the_change_breaks_goes_back_to_the_implementer() {
    let story = Story::with(|state| state.project().setup = Some("install".into()));
    story.script(Backend, |act| act.writes("src/export", "csv, uninstallable"));
    story.ready().await;
    assert_eq!(story.agents(), "planner backend backend validator reviewer");
    assert!(story.call(Backend).prompt.contains("The registry is away."));
}
