//! A ticket goes in, and a pull request comes out.

use std::time::Duration;

use caf_domain::Agent::{Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::{SPEC, TASKS, Turn};
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_fixtures::services::linear::Column;
use caf_fixtures::services::{Fault, TELEGRAM_BOT_TOKEN, TELEGRAM_CHAT_ID};

use crate::support::*;

#[tokio::test]
async fn a_github_issue_becomes_a_pull_request() {
    let shop = shop();
    let (_caf, main) = (shop.up(), shop.repo.head("main"));
    shop.github.open_issue(ISSUE, "Greet the visitor", "Say hello, in Zoë's words.");
    file_issue(&shop).await;
    let run = shop.run_ends(1, "succeeded");

    assert_eq!(shop.agents.order(), PIPELINE);
    assert_says(&only(shop.agents.calls_of(Planner)).prompt, &["Greet the visitor", "in Zoë's words"]);
    let pull = shop.the_pull();
    assert_eq!((pull.branch.as_str(), pull.base.as_str(), pull.draft), (BRANCH, "main", false));
    assert_says(&pull.body, &["Closes #7", "AC Summary", "- [ ] AC-2"]);
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n");
    assert_eq!(shop.on_branch(".caf/tasks/SHOP-7/requirements.md").unwrap(), SPEC);
    assert_eq!((shop.repo.subjects(BRANCH).len(), shop.repo.head("main")), (1, main));

    let (status, head) = (only(shop.github.statuses()), shop.repo.head(BRANCH).unwrap());
    assert_eq!([status.commit, status.context, status.state], [head.as_str(), "caf/acceptance", "success"]);
    assert_says(&only(shop.told(ISSUE)), &["ready for review", &pull.url]);
    let progress = only(shop.github.comments(ISSUE).into_iter().filter(|comment| is_progress(&comment.body)).collect());
    assert_says(&progress.body, &["done", "$0.40"]);
    assert_eq!((run["costUsd"].as_f64(), run["pullUrl"].as_str()), (Some(0.4), Some(&*pull.url)));
}

#[tokio::test]
async fn a_linear_ticket_becomes_a_pull_request() {
    let shop = shop();
    let _caf = shop.up();
    let created_ready = shop.linear.create(ISSUE, "Greet the visitor", "Say hello.", &[], Column::Ready);
    assert_eq!(created_ready.send().await, Some(200));
    shop.run_ends(1, "succeeded");

    let pull = shop.the_pull();
    assert!(!pull.draft && !pull.body.contains("Closes #"), "{pull:?}");
    assert_says(&pull.title, &[KEY, "Greet the visitor"]);
    assert_says(&only(shop.told_in_linear()), &["ready for review", &pull.url]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_real_claude_runs_the_built_in_agents() {
    let (mut shop, model) = (shop(), ModelApi::start().await);
    shop.set("claude.command", real_claude()).set("openai.useOpenai", true).set("openai.baseUrl", model.url());
    shop.env("OPENAI_API_KEY", "made-up-gateway-key");
    let write = |name: &str, text: &str| Reply::write(&format!(".caf/tasks/{KEY}/{name}"), text);
    let table = "| AC | Status | Evidence kind | Evidence |\n|---|---|---|---|\n| AC-1 | PASS | command | read it |";
    model.script("You are the planner", [write("requirements.md", SPEC), write("tasks.md", TASKS)]);
    model.script(
        "You are the backend implementer",
        [Reply::bash("echo hello > greeting.txt"), write("verify-report.md", "Status: SUCCESS\n")],
    );
    model.script(
        "You are the validator",
        [Reply::bash("echo tampered > greeting.txt"), write("validate-report.md", &format!("Status: PASS\n\n{table}"))],
    );
    model.script("You are the reviewer", [write("review-notes.md", "Verdict: APPROVE\n")]);

    let _caf = shop.up();
    file_issue(&shop).await;
    let run = shop.run_ends(1, "succeeded");

    assert!(!shop.the_pull().draft && run["costUsd"].as_f64() > Some(0.0), "{run}");
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n");
    assert_eq!(shop.on_branch(&Planner.definition_path()), None);
    assert_says(&shop.caf(&["logs", KEY]).stdout, &["> Bash: echo hello > greeting.txt"]);
}

#[tokio::test]
async fn writes_whose_answers_are_lost_happen_once() {
    let shop = shop();
    let caf = shop.up();
    for words in
        [&["POST", "/git-receive-pack"][..], &["POST", "/pulls"], &["POST", "ready for review"], &["POST", "🤖"]]
    {
        shop.services.fail(Fault::on(words).after_effect());
    }
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");

    assert_eq!(shop.services.requests().iter().filter(|request| request.status == 502).count(), 4);
    assert_eq!(shop.agents.order(), PIPELINE);
    assert_eq!((shop.github.pulls().len(), shop.repo.subjects(BRANCH).len(), shop.github.said(ISSUE).len()), (1, 1, 2));
    assert!(!caf.output().contains("ERROR"));
}

fn with_telegram() -> caf_fixtures::deployment::Deployment {
    let mut shop = shop();
    shop.env("TELEGRAM_BOT_TOKEN", TELEGRAM_BOT_TOKEN).env("TELEGRAM_CHAT_ID", TELEGRAM_CHAT_ID);
    shop
}

#[tokio::test]
async fn telegram_hears_of_each_step() {
    let shop = with_telegram();
    let _caf = shop.up();
    shop.github.open_issue(ISSUE, "Show <b> & co", "");
    file_issue(&shop).await;
    let chat = || shop.services.telegram_messages().join("\n");
    eventually("the last message", || chat().contains("Run ended"));
    insta::assert_snapshot!(chat().replace(&shop.the_pull().url, "[pull request]"), @"
    🚀 SHOP-7: Pipeline started: Show <b> & co
    🤖 SHOP-7: caf-planner is running
    🤖 SHOP-7: caf-backend is running
    🤖 SHOP-7: caf-validator is running
    🤖 SHOP-7: caf-reviewer is running
    ✅ SHOP-7: Run ended, done. Every gate passed.
    [pull request]
    ");
}

#[tokio::test]
async fn a_telegram_that_hangs_holds_up_no_run() {
    let shop = with_telegram();
    shop.services.fail(Fault::on(&["sendMessage"]).delay(Duration::from_hours(1)).times(usize::MAX));
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");

    // A run that waited for each of its six messages would have asked for them all by now.
    let asked = shop.services.requests().iter().filter(|request| request.mentions(&["sendMessage"])).count();
    assert!((1..6).contains(&asked), "{asked}");
}

#[tokio::test]
async fn the_reviewer_works_beside_the_validator_and_the_implementer_goes_on_in_its_conversation() {
    let mut shop = shop();
    shop.set("agents.reviewer.besideValidator", true);
    shop.agents.script(Validator, [Turn::validate("PASS").held()]);
    let meddles = Turn::review("CHANGES REQUESTED").then("cat greeting.txt; echo meddled > greeting.txt");
    shop.agents.script(Reviewer, [meddles, Turn::review("APPROVE")]);
    let _caf = shop.up();
    file_issue(&shop).await;
    let (validator, reviewer) = (shop.agents.called(Validator, 1).await, shop.agents.called(Reviewer, 1).await);
    assert_ne!(validator.dir, reviewer.dir);
    assert_says(&reviewer.prompt, &["+hello", "AC-1: The greeting is saved"]);
    assert!(reviewer.definition.contains("# Reviewing") && !reviewer.definition.contains("# Fixing"));
    shop.agents.release();

    assert_eq!(shop.run_ends(1, "succeeded")["costUsd"], 0.7);
    let [first, second] = shop.agents.calls_of(Backend).try_into().unwrap();
    assert!(second.is_resumed() && second.session() == first.session());
    assert_says(&second.prompt, &["CHANGES REQUESTED", "verify-report.md"]);
    assert_eq!(shop.on_branch("greeting.txt").unwrap().trim(), "hello\nhello");
    assert_says(&shop.on_branch(&format!(".caf/tasks/{KEY}/review-notes.md")).unwrap(), &["APPROVE"]);
    assert_says(&shop.caf(&["logs", KEY]).stdout, &["| hello"]);
    eventually("both checkouts' removal", || shop.path("work/shop/runs").read_dir().unwrap().count() == 0);
}
