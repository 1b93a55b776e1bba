//! From a ready ticket to a pull request, and each gate on the way.

use caf_domain::{Access, Uncommittable, builtin};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_ticket_becomes_a_ready_pull_request() {
    let story = Story::with(|state| {
        state.trace.verbatim = true;
        let project = state.project();
        (project.setup, project.checks) = (Some("install".into()), vec!["lacks todo".into()]);
        project.models.insert(Planner, "large".into());
    });
    story.script(Planner, |act| act.writes("tasks.md", DOCS));
    story.ready().await;

    assert_eq!(story.agents(), format!("{STRAIGHT} documentation"));
    assert!(!story.pull().draft && story.pull().body.contains("Closes #7") && story.file(STATE).is_none());
    assert!(story.file("docs/export.md").is_some() && story.file("evidence.json").unwrap().contains("proven"));
    assert_eq!((story.said().len(), story.progress().len()), (1, 1));
    assert_eq!((story.call(Planner).model, story.call(Backend).model), (Some("large".into()), None));
    assert!(matches!(story.call(Validator).access, Access::Restricted { .. }));
    assert_snapshot!(story.told());
    let prompts = [Planner, Backend, Validator, Reviewer, Documentation].map(|agent| story.call(agent).prompt);
    assert_snapshot!("prompts", prompts.join("\n────────\n"));

    let state = story.world.state();
    assert!(state.trees.is_empty() && state.storage.rows[&story.key].checkpoints.is_empty());
    assert!(
        state.cast.starts.iter().all(|(_, call, given)| builtin::definition(call.agent).unwrap().starts_with(given))
    );
    assert_snapshot!("notices", state.notices.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn a_repositorys_own_agents_are_taught_the_formats() {
    let agents = [Planner, Backend, Validator, Reviewer];
    let story =
        Story::with(|state| agents.iter().for_each(|it| state.commit_by_hand("main", &it.definition_path(), "Work.")));
    story.ready().await;
    assert_snapshot!(agents.map(|agent| story.call(agent).prompt).join("\n────────\n"));
}

#[tokio::test(start_paused = true)]
async fn both_implementers_are_judged_and_reported() {
    let story = Story::new().on_linear();
    story.script(Planner, |act| act.writes("tasks.md", "## Backend Tasks\n- API\n\n## Frontend Tasks\n- Button\n"));
    story.script(Frontend, |act| act.writes("verify-report.md", "Status: SUCCESS\n\nThe button is in."));
    story.script(Backend, |act| act.omits("verify-report.md"));
    story.script(Frontend, |act| act.writes("verify-report.md", "Status: SUCCESS\n\nThe button is in."));
    story.script(Backend, |act| act.writes("verify-report.md", "Status: SUCCESS\n\nThe route is in."));
    story.ready().await;
    assert!(story.pull().draft, "the frontend's report does not stand in for the backend's");
    story.command("/caf-retry-pipeline").await;
    for text in [story.pull().body, story.file("verify-report.md").unwrap()] {
        assert!(text.contains("The button is in.") && text.contains("The route is in."));
    }
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn a_failing_row_fails_validation_and_the_retries_run_out() {
    let story = Story::new().on_linear();
    let report = PASS.replace("| PASS | command | Ran it", "| FAIL | command | No header");
    (0..2).for_each(|_| story.script(Validator, |act| act.writes("validate-report.md", &report)));
    story.ready().await;
    assert_eq!(story.agents(), "planner backend validator backend validator");
    assert!(story.pull().draft && !story.world.state().host.statuses[0].passed);
    assert_snapshot!(story.told());
    assert_snapshot!("retry_prompt", story.call(Backend).prompt);
    assert_snapshot!("state_file", story.file(STATE).unwrap());
}

#[tokio::test(start_paused = true)]
async fn code_changed_for_the_reviewer_is_validated_again() {
    let story = Story::new();
    story.script(Backend, |act| act);
    story.script(Backend, |act| act.writes("src/export", "quoted csv"));
    story.script(Reviewer, |act| act.writes("review-notes.md", "Verdict: CHANGES REQUESTED\n\nQuote the fields."));
    story.script(Reviewer, |act| act.writes("review-notes.md", "Verdict: DEFER\n\nIs this wanted?"));
    story.ready().await;
    assert_eq!(story.agents(), format!("{STRAIGHT} backend validator reviewer"));
    assert!(story.call(Backend).prompt.contains("Quote the fields."));
    assert!(!story.pull().draft && story.pull().body.contains("A person must decide"));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn doubt_passes_no_gate() {
    let huge = format!("{PASS}{}", "a".repeat(1 << 20));
    let unverified = PASS.replace("| PASS |", "| UNVERIFIED |");
    let cases = [
        (Backend, "verify-report.md", Some("It was a SUCCESS.")),
        (Backend, "verify-report.md", Some("Status: NEEDS_HUMAN")),
        (Backend, "src/export", None),
        (Validator, "validate-report.md", None),
        (Validator, "validate-report.md", Some("Status: PASS | FAIL")),
        (Validator, "validate-report.md", Some(&*huge)),
        (Validator, "validate-report.md", Some("Status: NEEDS_HUMAN")),
        (Validator, "validate-report.md", Some(&*unverified)),
        (Reviewer, "review-notes.md", None),
        (Reviewer, "review-notes.md", Some("Verdict: cannot approve")),
    ];
    let mut seen = String::new();
    for (agent, file, text) in cases {
        let story = Story::new();
        // Its command passes on the base too, and so proves nothing.
        story.script(Planner, |act| act.writes("requirements.md", &SPEC.replace("has csv", "has orders")));
        for _ in 0..2 {
            story.script(agent, |act| match text {
                Some(text) => act.writes(file, text),
                None => act.omits(file),
            });
        }
        story.ready().await;
        assert!(story.pull().draft && story.results() == [NeedsPerson], "{}", story.told());
        seen += &format!("{}\n    {}\n", story.agents(), story.last_said().lines().next().unwrap());
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn a_report_counts_only_if_its_own_agent_wrote_it_in_this_stage() {
    let story = Story::with(|state| state.project().policy.validation_retries = 0);
    story.script(Planner, |act| act.writes("validate-report.md", PASS));
    story.script(Backend, |act| act.writes("qa-report.md", PASS));
    story.script(Validator, |act| act.omits("validate-report.md").writes("src/export", "the validator's"));
    story.ready().await;
    assert_eq!((story.results(), story.file("src/export").unwrap()), (vec![NeedsPerson], "csv".into()));
}

#[tokio::test(start_paused = true)]
async fn a_repository_with_qa_runs_its_own_agents_from_the_base_branch() {
    let story = Story::with(|state| {
        [Planner, Backend, Qa, Reviewer]
            .iter()
            .for_each(|it| state.commit_by_hand("main", &it.definition_path(), "Own"));
    });
    story.script(Planner, |act| act.writes("tasks.md", DOCS));
    story
        .script(Backend, |act| act.writes(&Qa.definition_path(), "Pass it").writes(&Validator.definition_path(), "Me"));
    story.ready().await;
    assert_eq!(story.agents(), "planner backend qa reviewer");
    assert!(story.world.state().cast.starts.iter().all(|(_, _, definition)| definition == "Own"));
    assert!(!story.pull().body.contains("AC Summary") && story.call(Qa).prompt.contains("qa-report.md"));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn only_the_planner_edits_the_spec() {
    let story = Story::new();
    story.script(Planner, |act| act.writes("src/early", "code"));
    story.script(Backend, |act| act.writes("requirements.md", "- AC-1: Anything goes."));
    story.ready().await;
    assert_eq!((story.file("requirements.md").as_deref(), story.file("src/early")), (Some(SPEC), None));
    assert!(story.pull().body.contains("Anything goes."));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn agents_are_skipped_only_when_that_is_allowed_and_never_all_implementers() {
    let skipping = |names: &str| {
        let skips: String = names.split(' ').map(|name| format!("- {name}: trivial\n")).collect();
        format!("## Frontend Tasks\n- Button\n\n{DOCS}\n## Skip Agents\n{skips}")
    };
    let mut seen = String::new();
    for (allowed, names, agents) in [
        (false, "frontend QA Reviewer Documentation", "planner frontend backend validator reviewer documentation"),
        (true, "frontend backend", "planner frontend backend validator reviewer documentation"),
        (true, "frontend QA Reviewer Documentation", "planner backend"),
    ] {
        let story = Story::with(|state| state.project().policy.agents_may_be_skipped = allowed);
        story.script(Planner, |act| act.writes("tasks.md", &skipping(names)));
        story.ready().await;
        assert_eq!(story.agents(), agents);
        assert_eq!(story.pull().body.contains("gate was skipped"), !agents.contains("validator"));
        seen = story.told();
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_committed_stops_for_a_person() {
    let story = Story::new();
    story.script(Backend, |act| {
        act.leaves_out("logo.psd", Uncommittable::NeedsLfs).leaves_out("lib", Uncommittable::InsideSubmodule)
    });
    story.ready().await;
    assert!(story.pull().draft && !story.world.state().trees.is_empty());
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn huge_reports_are_cut_and_quoted_text_does_nothing() {
    let mut story = Story::new();
    story.brief.title = "Fixes #1 for @everyone".into();
    story.brief.description = "Closes #2, ask @bob. ".repeat(5000);
    story.script(Validator, |act| act.writes("validate-report.md", &format!("{PASS}\n{}", "é🦀 ".repeat(100_000))));
    story.ready().await;
    let (pull, comment) = (story.pull(), story.last_said());
    for text in [&pull.body, &comment] {
        assert!(text.contains("PASS: 1") && text.contains("Cut short") && text.contains("Verdict: APPROVE"));
    }
    let all = pull.title + &pull.body;
    assert!(["Fixes #1", "@everyone", "Closes #2", " @bob"].iter().all(|live| !all.contains(live)));
    assert!(all.contains("Closes #7") && all.contains("**Total**"));
}

#[tokio::test(start_paused = true)]
async fn a_validator_may_write_the_older_report() {
    let story = Story::with(|state| state.project().policy.restrict_validator = false);
    story.script(Validator, |act| act.omits("validate-report.md").writes("qa-report.md", PASS));
    story.ready().await;
    assert_eq!((story.results(), story.call(Validator).access), (vec![Succeeded], Access::Full));
}
