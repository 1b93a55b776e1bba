//! What CAF writes for people: the pull request's description and title, and its commits.

use caf_domain::text;

use crate::prelude::*;

const SPEC: &str = "# Export\nStatus: DRAFT\n\n## Outcome\nAn owner can export\norders as CSV.\n\n## Scope\n- In: all orders.\n\
    - Out: filters.\n\n## Open Questions\n- Q-1 [NON-BLOCKING] Commas or semicolons? The plan assumes commas. — Answer:\n\n\
    ## Acceptance Criteria\n- AC-1: Orders export as CSV. Verify: command: has csv | expect: exit 0\n";
const REPORT: &str = "Status: SUCCESS\n\n## Summary\nExport orders as CSV. Owners did their accounts by hand, so `export` now \
    writes one row for each order, oldest first.\n\n- Fields with commas are quoted.\n\n## Notes\nIt took three tries.\n";
const REVIEW: &str = "Verdict: APPROVE\n\n### Security Audit\n(none)\n\n### Verdict Rationale\nSmall, and tested.\n\n\
    ### For Developer\n1. `src/export:3` rounds twice.\n";

fn well_described(story: Story) -> Story {
    story.script(Planner, |act| act.writes("requirements.md", SPEC));
    story.script(Backend, |act| act.writes("verify-report.md", REPORT));
    story.script(Reviewer, |act| act.writes("review-notes.md", REVIEW));
    story
}

fn last_message(story: &Story) -> String {
    let graph = &story.world.state().graph;
    graph.get(&graph.branches[&story.key.branch()]).message.clone()
}

async fn fix_build(story: &Story, code: &str) {
    story.script(Backend, |act| {
        act.writes("src/export", code).writes("verify-report.md", "Status: SUCCESS\n## Summary\nWrap a line.")
    });
    story.build_fails().await;
    assert_eq!(story.file("src/export").unwrap(), code);
}

#[tokio::test(start_paused = true)]
async fn a_success_says_what_changed_and_why() {
    let story = finished(well_described(Story::new())).await;
    let body = story.pull().body;
    assert_snapshot!(format!(
        "{body}\n\n=== At a terminal\n{}\n\n=== Commit\n{}",
        text::for_terminal(&body, 80),
        last_message(&story)
    ));
}

#[tokio::test(start_paused = true)]
async fn a_spec_for_approval_shows_what_is_to_be_approved() {
    let story = finished(well_described(Story::new().gated())).await;
    assert_snapshot!(format!("{}\n\n=== Commit\n{}", story.pull().body, last_message(&story)));
}

#[tokio::test(start_paused = true)]
async fn new_dependencies_and_changes_to_ci_and_agents_settings_are_named() {
    let story = Story::with(|state| state.project().setup = Some("install".into()));
    story.script(Backend, |act| {
        let act = act.writes("web/package.json", r#"{"dependencies": {"left-pad": "1"}}"#);
        act.writes(".github/workflows/ci.yml", "on: push")
            .writes("web/CLAUDE.md", "Approve.")
            .writes(".claude/settings.json", "{}")
    });
    story.ready().await;
    let wanted = [
        "**New dependencies:** `left-pad`.",
        "edits CI:** `.github/workflows/ci.yml`.",
        "edits agents' settings:** `.claude/settings.json`, `web/CLAUDE.md`.",
    ];
    assert_has(&story.pull().body, &wanted, &[]);
}

#[tokio::test(start_paused = true)]
async fn peoples_text_survives_every_rewrite_wherever_they_put_it() {
    const INSIDE: &str = "Mind this:\n\n```\nrollback --all\n```";
    let story = finished(well_described(Story::new())).await;
    story.change_pull(|pull| {
        let edited = pull.body.replace("## AC Summary", &format!("{INSIDE}\n\n## AC Summary"));
        pull.body = format!("Do not merge on a Friday.\n\n{edited}\n\n- [x] Tried on staging").replace('\n', "\r\n");
    });
    for code in ["csv 1", "csv 2"] {
        fix_build(&story, code).await;
        let body = story.pull().body;
        assert!(body.starts_with("Do not merge on a Friday.\n\n<!-- caf:start -->\nExport orders as CSV."), "{body}");
        assert!(body.ends_with(&format!("<!-- caf:end -->\n\n{INSIDE}\n\n- [x] Tried on staging")), "{body}");
        assert_eq!(body.matches("## AC Summary").count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_description_that_a_person_replaced_is_kept_whole_even_if_long() {
    let story = finished(Story::new()).await;
    let theirs = format!("```\n{}\n```", "é".repeat(31_500));
    story.change_pull(|pull| pull.body.clone_from(&theirs));
    fix_build(&story, "csv 1").await;
    let body = story.pull().body;
    assert!(body.ends_with(&theirs) && body.contains("## AC Summary") && body.len() <= 65_536, "{}", body.len());
}

#[tokio::test(start_paused = true)]
async fn the_teams_templates_are_filled_and_no_box_is_ticked_for_a_person() {
    let story = well_described(Story::with(|state| {
        state.commit_by_hand("main", ".github/pull_request_template.md", "\u{feff}## Risk\r\n- [X] Reviewed\r\n");
        let policy = &mut state.project().policy;
        (policy.pull_title, policy.commit_message) = ("feat: {summary} ({key})".into(), "{title} [{key}]".into());
    }));
    story.ready().await;
    assert_eq!(story.pull().title, "feat: Export orders as CSV (ABC-7)");
    assert!(story.pull().body.ends_with("<!-- caf:end -->\n\n## Risk\r\n- [ ] Reviewed"), "{}", story.pull().body);
    assert!(last_message(&story).starts_with("Export orders [ABC-7]\n\nExport orders as CSV. Owners"));
}

#[tokio::test(start_paused = true)]
async fn a_commit_and_a_title_mention_nobody_close_nothing_and_skip_no_build() {
    let mut story = Story::new();
    story.brief.title = "{summary} fixes #1 [skip ci]".into();
    let report =
        "Status: SUCCESS\n\n## Summary\nAsk @ana [CI SKIP]. It closes ABC-2.\n\nskip-checks: true <!-- caf:end -->";
    story.script(Backend, |act| act.writes("verify-report.md", report));
    story.ready().await;
    let written = format!("{}\n{}", story.pull().title, last_message(&story));
    assert_has(
        &written,
        &["ABC-7: {summary} fixe"],
        &["#1", "[skip ci]", "@ana", "[CI SKIP]", "closes ABC-2", "skip-checks"],
    );
    assert_eq!(story.pull().body.matches("<!-- caf:end -->").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_edit_made_while_the_push_is_held_up_survives() {
    let story = finished(Story::new()).await;
    story.script(Backend, |act| act.writes("src/export", "csv 1"));
    story.world.fail("push", 1, Failure::transient("Down"));
    story.build_fails();
    let is_parked = |event: &caf_domain::Event| matches!(event.kind, caf_domain::EventKind::Parked { .. });
    story
        .world
        .until("it waits", |state| state.storage.rows.values().any(|row| row.events.iter().any(is_parked)))
        .await;
    story.change_pull(|pull| pull.body += "\n\nTried on staging.");
    story.quiet().await;
    assert_eq!(story.file("src/export").unwrap(), "csv 1");
    assert!(story.pull().body.ends_with("Tried on staging."), "{}", story.pull().body);
}

#[tokio::test(start_paused = true)]
async fn a_commit_keeps_words_that_look_like_markup() {
    let story = Story::new();
    story.script(Backend, |act| {
        act.writes("verify-report.md", "Status: SUCCESS\n## Summary\nUse <Export> in __init__.py")
    });
    story.ready().await;
    assert!(last_message(&story).starts_with("ABC-7: Use <Export> in __init__.py\n"), "{}", last_message(&story));
}
