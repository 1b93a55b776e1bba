//! CAF runs the checks and criteria itself.

use crate::prelude::*;

const NEW: &str = "tests/export.test.js";
const NAMES_ROWS: &str = "Status: SUCCESS\n\n- AC-1: automated-test — tests/export.test.js::rows\n";

fn spec(criteria: &[&str]) -> String {
    let line = |(verify, number)| format!("- AC-{number}: Thing {number}. Verify: {verify}\n");
    format!("Status: DRAFT\n\n{}", criteria.iter().zip(1..).map(line).collect::<String>())
}

#[tokio::test(start_paused = true)]
async fn a_false_claim_goes_back_without_paying_a_validator() {
    let story = Story::new();
    (0..2).for_each(|_| story.script(Backend, |act| act.writes("src/export", "xml")));
    story.ready().await;
    assert_eq!(story.agents(), "planner backend backend");
    assert!(story.call(Backend).prompt.contains("No file has csv.") && story.pull().body.contains("FAIL: 1"));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn the_pull_request_says_whose_word_each_result_is() {
    let story = with_suite("\"old\": has orders\n\"red\": has refunds\n");
    let criteria = [
        "automated test",
        "command: has orders | expect: \"ok\"",
        "command: missing | expect: exit 0",
        "command: has csv | expect: looks right",
        "manual",
    ];
    story.script(Planner, |act| act.writes("requirements.md", &spec(&criteria)));
    story.script(Backend, |act| act.writes(NEW, "\"rows\": has csv\n").writes("verify-report.md", NAMES_ROWS));
    story.ready().await;
    assert!(!story.pull().draft && story.pull().body.contains("(1 proven"), "{}", story.pull().body);
    assert_snapshot!(story.told());
    assert_snapshot!("validator_prompt", story.call(Validator).prompt);
}

#[tokio::test(start_paused = true)]
async fn only_a_test_that_ran_on_both_sides_each_time_is_proven() {
    let mut seen = String::new();
    for test in [
        "rows\": has csv",
        "rows\": has orders",
        "rows\": skip",
        "rows\": flaky coin",
        "rows\": connect",
        "all rows\": has csv",
    ] {
        let story = with_suite("\"saves\": connect\n");
        story.script(Planner, |act| act.writes("requirements.md", &spec(&["automated test"])));
        (0..2).for_each(|_| {
            story.script(Backend, |act| act.writes(NEW, &format!("\"{test}\n")).writes("verify-report.md", NAMES_ROWS));
        });
        story.ready().await;
        let row = story.pull().body.lines().find(|line| line.starts_with("| **AC-1")).unwrap().to_owned();
        seen += &format!("\"{test}\n  {}, draft: {}\n  {row}\n", story.agents(), story.pull().draft);
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn the_validators_doubt_outranks_a_proof() {
    let story = Story::new();
    let doubt = PASS.replace("| PASS |", "| UNVERIFIED |");
    (0..2).for_each(|_| story.script(Validator, |act| act.writes("validate-report.md", &doubt)));
    story.ready().await;
    assert!(story.pull().draft && story.pull().body.contains("PASS: 0 · FAIL: 0 · UNVERIFIED: 1"));
}

#[tokio::test(start_paused = true)]
async fn a_missing_report_is_asked_of_its_own_author() {
    let story = Story::new();
    story.script(Validator, |act| act.omits("validate-report.md").amends("validate-report.md", PASS));
    story.ready().await;
    assert_eq!((story.agents(), story.results()), (STRAIGHT.into(), vec![Succeeded]));
    assert!(story.call(Validator).reminder.unwrap().contains("validate-report.md"));
}

#[tokio::test(start_paused = true)]
async fn only_manual_criteria_ask_for_a_look_and_suggest_no_retry() {
    let story = Story::new();
    story.script(Planner, |act| act.writes("requirements.md", &spec(&["manual"])));
    story.script(Validator, |act| act.writes("validate-report.md", &PASS.replace("| PASS |", "| UNVERIFIED |")));
    story.ready().await;
    assert!(story.pull().draft && !(story.pull().body + &story.last_said()).contains("retry"));
    assert_snapshot!(story.told());
}

#[tokio::test(start_paused = true)]
async fn with_the_sandbox_off_a_spec_runs_only_admitted_commands() {
    let story = Story::with(|state| {
        let policy = &mut state.project().policy;
        (policy.sandboxed, policy.allowed_commands) = (false, vec!["has *".into()]);
    });
    let criteria = ["command: has csv | expect: exit 0", "command: lacks xml | expect: exit 0"];
    story.script(Planner, |act| act.writes("requirements.md", &spec(&criteria)));
    story.ready().await;
    let trace = story.told();
    assert!(trace.contains("run `has csv`") && !trace.contains("run `lacks xml`"));
}

#[tokio::test(start_paused = true)]
async fn documentation_that_breaks_a_check_or_crashes_is_dropped() {
    let mut seen = String::new();
    for crashes in [0, 3] {
        let story = Story::with(|state| state.project().checks = vec!["lacks todo".into()]);
        story.script(Planner, |act| act.writes("tasks.md", DOCS));
        story.script(Documentation, |act| {
            act.writes("docs/export.md", "todo").first_ends(vec![AgentEnd::TimedOut; crashes])
        });
        story.ready().await;
        assert!(!story.pull().draft && story.file("docs/export.md").is_none());
        seen += story.last_said().lines().find(|line| line.starts_with("Documentation")).unwrap();
        seen += "\n";
    }
    assert_snapshot!(seen);
}

#[tokio::test(start_paused = true)]
async fn the_documentation_agent_gets_no_code_past_the_gates() {
    let story = Story::new();
    story.script(Planner, |act| act.writes("tasks.md", DOCS));
    story.script(Documentation, |act| act.writes("src/export", "csv, unjudged").writes("docs/conf.py", "run()"));
    story.ready().await;
    assert!(!story.pull().draft && story.file("docs/export.md").is_some());
    assert_eq!((story.file("src/export").unwrap(), story.file("docs/conf.py")), ("csv".into(), None));
    assert!(story.pull().body.contains("Its changes to `docs/conf.py`, `src/export` were undone"));
}
