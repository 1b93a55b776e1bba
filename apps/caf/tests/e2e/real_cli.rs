//! A whole ticket with the real `claude` CLI and CAF's built-in agents, on a scripted model.

use caf_fixtures::agents::TASKS;
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_fixtures::process::Running;
use caf_fixtures::repo::{Repo, as_person, git, write};
use serde_json::json;
use tempfile::TempDir;

const SECRET: &str = "made-up-credential-of-the-model";
const SPEC: &str = "Status: DRAFT\n\n## Acceptance Criteria\n- AC-1: It greets. Verify: command: grep hello greeting.txt | expect: exit 0\n";
const TABLE: &str = "| AC | Status | Evidence kind | Evidence |\n|---|---|---|---|\n| AC-1 | PASS | command | ran it |";

async fn model() -> ModelApi {
    let api = ModelApi::start().await;
    let report = |name: &str, text: &str| Reply::write(&format!(".caf/tasks/LOCAL-1/{name}"), text);
    let work =
        Reply::bash("echo hello > greeting.txt; cat /proc/*/environ ~/.claude/.cred* | tr '\\0' '\\n' > seen.txt");
    api.script("You are the planner", [report("requirements.md", SPEC), report("tasks.md", TASKS)]);
    api.script("You are the backend", [work, report("verify-report.md", "Status: SUCCESS\n")]);
    api.script("You are the validator", [report("validate-report.md", &format!("Status: PASS\n\n{TABLE}\n"))]);
    api.script("You are the reviewer", [report("review-notes.md", "Verdict: APPROVE\n")]);
    api
}

/// `file` of the person's home holds the credential, and the model must get it as this `header`.
async fn completes_a_ticket(file: &str, credential: &str, header: (&str, &str)) {
    let (api, repo, home) = (model().await, Repo::new(), TempDir::new().unwrap());
    let (checkout, config) = (repo.person(), home.path().join("caf.config.yaml"));
    let project = json!({
        "ticketPrefix": "SHOP", "repoCloneUrl": "/srv/acme/shop", "baseBranch": "main", "workspaceDir": "/unused",
        "passEnv": ["ANTHROPIC_BASE_URL"],
    });
    std::fs::write(&config, json!({"projects": {"shop": project}, "claude": {"command": real_claude()}}).to_string())
        .unwrap();
    write(home.path(), file, credential);
    let dotenv = std::fs::read_to_string(home.path().join(".env")).unwrap_or_default();
    write(home.path(), ".env", format!("{dotenv}\nANTHROPIC_BASE_URL={}\n", api.url()));

    let mut caf = as_person(env!("CARGO_BIN_EXE_caf"), &checkout);
    caf.env("HOME", home.path()).args(["run", "Greet the visitor", "--config"]).arg(config);
    let pull = Running::start(&mut caf).end().with_code(0).stdout;
    assert!(pull.contains("PASS: 1") && pull.contains("| 20.0k | 0% | 2.0k |"), "{pull}");

    let requests = api.requests();
    assert_eq!(requests.len(), 10);
    assert!(requests.iter().all(|request| request.headers[header.0] == header.1));
    let seen = git(&checkout, &["show", "ai-agent/LOCAL-1:seen.txt"]);
    assert!(seen.contains("caf-stand-in") && !seen.contains(SECRET), "{seen}");
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_key() {
    completes_a_ticket(".env", &format!("ANTHROPIC_API_KEY={SECRET}"), ("x-api-key", SECRET)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_token() {
    let variable = format!("CLAUDE_CODE_OAUTH_TOKEN={SECRET}");
    completes_a_ticket(".env", &variable, ("authorization", &format!("Bearer {SECRET}"))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn with_a_login() {
    let login = json!({"claudeAiOauth": {"accessToken": SECRET, "scopes": ["user:inference"]}}).to_string();
    completes_a_ticket(".claude/.credentials.json", &login, ("authorization", &format!("Bearer {SECRET}"))).await;
}
