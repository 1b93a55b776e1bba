//! Whole tickets with the real `codex` CLI and CAF's built-in agents, on a scripted model.

use caf_domain::Agent::{Backend, Planner, Validator};
use caf_fixtures::agents::TASKS;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::model_api::{ModelApi, Reply, real_codex};
use caf_fixtures::process::Signal;
use serde_json::json;

use crate::support::*;

const SECRET: &str = "made-up-credential-of-codex";
const MODEL: &str = "gpt-6.1-sol";
const SPEC: &str = "Status: DRAFT\n\n## Acceptance Criteria\n- AC-1: It greets. Verify: command: grep hello greeting.txt | expect: exit 0\n";
const TABLE: &str = "| AC | Status | Evidence kind | Evidence |\n|---|---|---|---|\n| AC-1 | PASS | command | ran it |";
const BACKEND: &str = "You are the backend";

fn report(name: &str, text: &str) -> Reply {
    Reply::write(&format!(".caf/tasks/{KEY}/{name}"), text)
}

async fn with_codex() -> (Deployment, ModelApi) {
    let (mut shop, api) = (shop(), ModelApi::start().await);
    api.script("You are the planner", [report("requirements.md", SPEC), report("tasks.md", TASKS)]);
    api.script("You are the validator", [report("validate-report.md", &format!("Status: PASS\n\n{TABLE}\n"))]);
    api.script("You are the reviewer", [report("review-notes.md", "Verdict: APPROVE\n")]);
    shop.set("codex", json!({"command": real_codex(), "baseUrl": api.responses_url(), "model": MODEL}));
    shop.set("budget.prices", json!({MODEL: {"input": 10, "cachedInput": 1, "output": 50}}));
    shop.env("CODEX_API_KEY", SECRET);
    (shop, api)
}

#[tokio::test(flavor = "multi_thread")]
async fn alone_it_finishes_a_ticket_through_a_kill_and_a_resume() {
    let (mut shop, api) = with_codex().await;
    shop.set("agents.runner", "codex").set("queue.leaseMs", 3000).set("claude.command", "/no/claude");
    shop.env("ANTHROPIC_API_KEY", "");
    let half = Reply::bash("echo half >> draft.txt; cat /proc/*/environ | tr '\\0' '\\n' > seen.txt");
    api.script(BACKEND, [half.clone(), Reply::Stalled("Next".into())]);
    let caf = shop.up();
    file_issue(&shop).await;
    let of_backend = || api.requests().into_iter().filter(|it| it.body.to_string().contains(BACKEND));
    eventually("the backend's second request", || of_backend().count() >= 2);
    caf.signal(Signal::KILL);

    api.script(
        BACKEND,
        [half, Reply::bash("echo hello > greeting.txt"), report("verify-report.md", "Status: SUCCESS\n")],
    );
    let _caf = shop.up();
    shop.run_ends(1, "succeeded");
    // A conversation that began again would have written this line twice.
    assert_eq!(shop.on_branch("draft.txt").unwrap(), "half\n");
    let seen = shop.on_branch("seen.txt").unwrap();
    assert!(seen.contains("PATH=") && !seen.contains(SECRET), "{seen}");
    assert!(api.requests().iter().all(|request| request.headers["authorization"] == format!("Bearer {SECRET}")));
    assert_says(&shop.the_pull().body, &["PASS: 1", MODEL]);
    assert_eq!(shop.agents.order(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_reviews_what_claude_wrote() {
    let (mut shop, api) = with_codex().await;
    shop.set("projects.shop.agents.runners.caf-reviewer", "codex");
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");
    assert_eq!((shop.agents.order(), api.requests().len()), (vec![Planner, Backend, Validator], 2));
    assert_says(&shop.the_pull().body, &[MODEL]);
}
