//! An operator clears what waits, from the dashboard and the shell, and is told of it in Slack.

use caf_domain::Agent::{Backend, Planner};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::services::github::WRITER;
use caf_fixtures::services::{Fault, GITHUB_TOKEN};
use serde_json::{Value, json};

use crate::support::*;

const PASSWORD: &str = "a-long-password";

struct Session<'a> {
    shop: &'a Deployment,
    cookie: String,
}

impl<'a> Session<'a> {
    async fn open(shop: &'a Deployment) -> Self {
        let login = reqwest::Client::new().post(shop.url("/dashboard/login"));
        let login = login.json(&json!({"username": "admin", "password": PASSWORD})).send().await.unwrap();
        Self { shop, cookie: login.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().into() }
    }

    async fn get(&self, what: &str) -> Value {
        let request = reqwest::Client::new().get(self.shop.url(&format!("/api/pipelines/{what}?id=acme/shop:{KEY}")));
        request.header("cookie", &self.cookie).send().await.unwrap().json().await.unwrap()
    }

    async fn act(&self, action: &str, body: Value) -> u16 {
        let url = self.shop.url(&format!("/api/pipelines/run?id=acme/shop:{KEY}&action={action}"));
        let request = reqwest::Client::new().post(url).header("cookie", &self.cookie).json(&body);
        request.send().await.unwrap().status().as_u16()
    }
}

fn with_dashboard() -> Deployment {
    let mut shop = shop();
    shop.set("dashboard", json!({"enabled": true, "basicAuthUser": "admin"}));
    shop.env("DASHBOARD_BASIC_AUTH_PASSWORD", PASSWORD);
    shop
}

async fn file_gated_issue(shop: &Deployment) {
    shop.github.open_issue(ISSUE, "Greet the visitor", "");
    send(shop.github.label(ISSUE, "spec-approval", WRITER)).await;
    file_issue(shop).await;
    shop.run_ends(1, "needs-approval");
}

#[tokio::test]
async fn a_spec_is_turned_down_and_then_approved_as_it_was_shown() {
    let shop = with_dashboard();
    let _caf = shop.up();
    file_gated_issue(&shop).await;
    let session = Session::open(&shop).await;
    let first = session.get("run").await["run"]["commit"].clone();
    let longer = format!("{}- AC-9: It is polite. Verify: manual\n", caf_fixtures::agents::SPEC);
    shop.agents.script(Planner, [Turn::plan_with(&longer, caf_fixtures::agents::TASKS)]);

    assert_eq!(session.act("answer", json!({"text": " "})).await, 400);
    assert_eq!(session.act("steer", json!({"text": "Be polite"})).await, 409);
    assert_eq!(session.act("answer", json!({"text": "Be polite, @ann"})).await, 202);
    shop.run_ends(2, "needs-approval");
    assert_says(&shop.agents.calls_of(Planner)[1].prompt, &["Be polite, @ann"]);
    assert!(!shop.hears(ISSUE, "> Be polite").contains("@ann"));

    assert_eq!(session.act("answer", json!({"text": "Of the first spec", "attempt": 1})).await, 409);
    assert_eq!(session.act("approve", json!({})).await, 400);
    assert_eq!(session.act("approve", json!({"commit": first})).await, 409);
    let shown = session.get("run").await["run"]["commit"].clone();
    assert_eq!(session.act("approve", json!({"commit": shown})).await, 202);
    shop.hears(ISSUE, &format!("asked to approve the spec as it stands in {}", shown.as_str().unwrap()));
    eventually("the implementer", || !shop.agents.calls_of(Backend).is_empty());
}

#[tokio::test]
async fn a_spec_that_was_edited_on_its_branch_is_not_approved_from_the_shell() {
    let shop = shop();
    let _caf = shop.up();
    file_gated_issue(&shop).await;
    shop.repo.push(BRANCH, &[("unseen.txt", "Nobody was shown this.")]);
    shop.caf(&["approve", KEY]).with_code(0);
    shop.hears(shop.the_pull().number, "Not approved");
    assert_eq!(shop.agents.order(), [Planner]);
    assert_says(&shop.caf(&["approve", KEY]).with_code(1).stderr, &["on its pull request"]);
}

#[tokio::test]
async fn slack_hears_the_question_and_the_end_and_the_shell_answers() {
    let mut shop = shop();
    let url = shop.services.slack_webhook_url();
    shop.env("SLACK_WEBHOOK_URL", &url);
    let draft = "Status: NEEDS_CLARIFICATION\n\n## Open Questions\n- Q-1 [BLOCKING] Which language, <!channel>?\n";
    shop.agents.script(Planner, [Turn::sh("").writing("requirements.md", draft), Turn::plan()]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "needs-answers");
    assert_says(&shop.caf(&["approve", KEY]).with_code(1).stderr, &["is not waiting for approval"]);

    shop.caf(&["answer", KEY, "In Welsh"]).with_code(0);
    shop.run_ends(2, "succeeded");
    assert_says(&shop.agents.calls_of(Planner)[1].prompt, &["In Welsh"]);
    eventually("both messages", || shop.services.slack_messages().len() >= 2);
    let [asked, ready]: [String; 2] = shop.services.slack_messages().try_into().unwrap();
    assert_says(&asked, &["SHOP-7", "/issues/7\nQ-1: Which language, <!channel>?"]);
    assert_says(&ready, &["✅ SHOP-7", &shop.the_pull().url]);
}

#[tokio::test]
async fn a_slack_that_hangs_holds_up_no_run() {
    let mut shop = shop();
    let url = shop.services.slack_webhook_url();
    shop.env("SLACK_WEBHOOK_URL", &url);
    shop.services.fail(Fault::on(&["/slack/"]).delay(std::time::Duration::from_hours(1)).times(usize::MAX));
    let _caf = shop.up();
    file_gated_issue(&shop).await;
    eventually("the message", || shop.services.requests().iter().any(|request| request.mentions(&["/slack/"])));
    shop.caf(&["approve", KEY]).with_code(0);
    shop.run_ends(2, "succeeded");
}

#[tokio::test]
async fn a_runs_page_has_the_diff_and_each_test_on_both_sides() {
    let shop = with_dashboard();
    let test = |name: &str| format!("require('node:test')('{name}', () => {{}});\n");
    let manifest = r#"{"name": "shop", "scripts": {"test": "node --test"}}"#;
    shop.repo.push("main", &[("package.json", manifest), ("test/old.test.js", &test("old"))]);
    let work = format!("echo hello > greeting.txt; seq 1500 > long.txt; echo \"{}\" > test/new.test.js", test("new"));
    shop.agents.script(Backend, [Turn::implement(work)]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "succeeded");

    let session = Session::open(&shop).await;
    let (page, diff) = (session.get("run").await, session.get("diff").await);
    assert_eq!([&page["hasDiff"], &diff["hasMore"], &page["evidence"]["isOutdated"]], [true, true, false]);
    assert!(diff["text"].as_str().unwrap().contains("+hello\n"), "{diff}");
    let new = json!({"name": "test/new.test.js::new", "onChange": "passed", "onBase": null});
    let old = json!({"name": "test/old.test.js::old", "onChange": "passed", "onBase": "passed"});
    assert_eq!(session.get("tests").await, json!({"tests": [new, old], "hasMore": false}));
}

#[tokio::test]
async fn a_credential_in_the_work_is_masked_in_its_diff() {
    let shop = with_dashboard();
    shop.agents.script(Backend, [Turn::implement(format!("echo hello > greeting.txt; echo {GITHUB_TOKEN} > key.txt"))]);
    let _caf = shop.up();
    file_issue(&shop).await;
    shop.hears(ISSUE, "key.txt");
    let diff = Session::open(&shop).await.get("diff").await.to_string();
    assert!(diff.contains("key.txt") && !diff.contains(GITHUB_TOKEN), "{diff}");
}
