//! What passes on the base must pass on the change.

use crate::prelude::*;

const TESTS: &str = "\"lists\": has orders\n\"is plain\": lacks xml\n\"refunds\": has refunds\n";
const SENT_BACK: &str = "planner backend backend";

/// The implementer does the same twice.
async fn insisting(story: Story, change: impl Fn(&mut Act) -> &mut Act) -> Story {
    (0..2).for_each(|_| story.script(Backend, &change));
    story.ready().await;
    story
}

fn top(story: &Story) -> String {
    story.pull().body.split("## AC Summary").next().unwrap().into()
}

#[tokio::test(start_paused = true)]
async fn a_red_test_on_the_base_excuses_only_itself() {
    let sound = insisting(with_suite(TESTS), |act| act).await;
    assert_eq!(sound.agents(), STRAIGHT);
    let broken = insisting(with_suite(TESTS), |act| act.writes("src/export", "csv xml")).await;
    assert_eq!(broken.agents(), SENT_BACK);
    assert!(broken.call(Backend).prompt.contains("src/export has xml."));
    assert_snapshot!(top(&sound) + &top(&broken));
}

#[tokio::test(start_paused = true)]
async fn a_crash_on_both_sides_is_said_to_hide_tests() {
    let story = insisting(with_suite("\"lists\": has orders\n\"saves\": crash\n"), |act| act).await;
    assert!(top(&story).contains("**Some tests never ran:** `tests/shop.test.js::saves`"), "{}", top(&story));
}

#[tokio::test(start_paused = true)]
async fn a_flaky_test_fails_no_sound_change() {
    let story = insisting(with_suite("\"toss\": flaky coin\n"), |act| act).await;
    assert_eq!(story.agents(), STRAIGHT);
    assert!(top(&story).contains("**Flaky:** `tests/shop.test.js::toss`"), "{}", top(&story));
}

#[tokio::test(start_paused = true)]
async fn a_test_that_is_weakened_skipped_or_deleted_needs_a_reason() {
    let mut seen = String::new();
    for line in ["\"is plain\": has orders\n", "\"is plain\": skip\n", ""] {
        let tests = TESTS.replace("\"is plain\": lacks xml\n", line);
        let silent =
            insisting(with_suite(TESTS), |act| act.writes("src/export", "csv xml").writes(SUITE, &tests)).await;
        assert_eq!(silent.agents(), SENT_BACK);

        let report = format!("{SUCCESS}\n## Changed Tests\n- `{SUITE}::is plain`: XML is now wanted\n");
        let open = insisting(with_suite(TESTS), |act| {
            act.writes("src/export", "csv xml").writes(SUITE, &tests).writes("verify-report.md", &report)
        })
        .await;
        assert_eq!(open.agents(), STRAIGHT);
        assert!([Validator, Reviewer].iter().all(|agent| open.call(*agent).prompt.contains("XML is now wanted")));
        seen += &top(&open);
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn a_test_that_only_moved_is_no_finding() {
    let story = insisting(with_suite("\"lists\": has orders\n"), |act| {
        act.writes(SUITE, "").writes("tests/orders.test.js", "\"lists\": has orders\n")
    })
    .await;
    assert_eq!(story.agents(), STRAIGHT);
    assert!(!top(&story).contains('⚠'), "{}", top(&story));
}

#[tokio::test(start_paused = true)]
async fn a_red_linter_is_excused_only_if_it_says_nothing_new() {
    for (export, agents) in [("csv", STRAIGHT), ("csv of orders", SENT_BACK)] {
        let story = Story::with(|state| state.project().checks = vec!["lacks orders".into()]);
        assert_eq!(insisting(story, |act| act.writes("src/export", export)).await.agents(), agents);
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_that_rewrites_tracked_files_has_not_passed() {
    let story = Story::with(|state| state.project().checks = vec!["tidy".into()]);
    let story = insisting(story, |act| act.writes("src/export", "csv  ")).await;
    assert_eq!((story.agents(), story.file("src/export")), (SENT_BACK.into(), Some("csv  ".into())));
    assert_snapshot!(top(&story));
}

#[tokio::test(start_paused = true)]
async fn the_saved_ticket_does_not_grow_with_the_suite() {
    let size = async |tests: usize| {
        let suite: String =
            (0..tests).map(|n| format!("\"{n:05} a\": has refunds\n\"{n:05} b\": lacks xml\n")).collect();
        let story = insisting(with_suite(&suite), |act| act.writes("src/export", "csv xml")).await;
        serde_json::to_string(&story.world.state().storage.rows[&story.key].ticket).unwrap().len()
    };
    let (small, large) = (size(100).await, size(900).await);
    assert!(large < small + 100, "{small} and {large} bytes");
}
