//! `caf doctor`, and `caf retry` for the tickets that it lists.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use caf_fixtures::deployment::{Deployment, MODEL_KEY};
use caf_fixtures::model_api::ModelApi;
use caf_fixtures::redis::RedisServer;
use caf_fixtures::services::github::{APP_ID, OWNER};
use caf_fixtures::services::jira::Status;
use caf_fixtures::services::{Fault, JIRA_API_TOKEN, JIRA_EMAIL};

use crate::support::{CAF, Ended, masks};

/// Its model is a gateway on loopback, so that no credential is tried anywhere else.
async fn deployment() -> (Deployment, ModelApi) {
    let (mut shop, model) = (Deployment::new(CAF), ModelApi::start().await);
    shop.set("openai.useOpenai", true).set("openai.baseUrl", model.url()).env("OPENAI_API_KEY", MODEL_KEY);
    std::fs::set_permissions(shop.path(".env"), PermissionsExt::from_mode(0o600)).unwrap();
    (shop, model)
}

fn snapshot(name: &str, ended: &Ended) {
    let mut masks = masks();
    masks.add_filter(r"127\.0\.0\.1:\d+", "[fake]");
    masks.add_filter(r"(?m)^\w+ +(git|sandbox|limits): .*$|^\w+ +(disk): .*GiB.*$", "[this machine's $1$2]");
    masks.add_filter(r"(?m)^ +fatal: .*$", "      [what git said]");
    masks.bind(|| insta::assert_snapshot!(name, ended));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_lists_only_the_tickets_that_nobody_started_and_retry_starts_one() {
    let (shop, _model) = deployment().await;
    (1..=3).for_each(|number| drop(shop.github.make_ready(number)));
    drop(shop.linear.make_ready(20));
    shop.repo.push("ai-agent/SHOP-2", &[("work", "begun")]);
    shop.repo.push("ai-agent/SHOP-3", &[("work", "done")]);
    drop(shop.github.close(shop.github.open_pull("ai-agent/SHOP-3", None, OWNER), OWNER));
    caf_fixtures::repo::git(&shop.repo.remote(), &["branch", "-D", "ai-agent/SHOP-3"]);

    snapshot("healthy", &shop.caf(&["doctor"]).with_code(0));
    assert_eq!(shop.agents.order(), []);
    assert!(shop.repo.head("ai-agent/dry-run").is_none());

    assert!(shop.caf(&["retry", "SHOP-9"]).with_code(1).stderr.contains("no tracker has it marked ready"));
    shop.caf(&["retry", "shop-1"]).with_code(0);
    assert!(!shop.caf(&["doctor"]).stdout.contains("SHOP-1:"));
    let _worker = shop.worker();
    shop.settled("SHOP-1", "succeeded");
    assert!(shop.github.pulls().iter().any(|pull| pull.body.contains("Closes #1")));

    drop(shop.github.make_ready(20));
    assert!(shop.caf(&["retry", "SHOP-20"]).with_code(1).stderr.contains("in both github and linear"));
    drop(shop.github.close(20, OWNER));
    shop.caf(&["retry", "SHOP-20"]).with_code(0);
    shop.settled("SHOP-20", "succeeded");
    assert!(!shop.linear.said(20).is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_failure_has_its_cure() {
    let (mut shop, _model) = deployment().await;
    for name in ["GITHUB_TOKEN", "LINEAR_API_KEY", "OPENAI_API_KEY"] {
        shop.env(name, "a-revoked-credential");
    }
    shop.set("claude.command", "no-claude").set("projects.shop.verify.checks", ["no-such-tool test", "CI=1 sh x"]);
    shop.set("db.path", ".env/caf.sqlite").env("ENABLE_PIPELINE_TRIGGER", "0");
    caf_fixtures::repo::write(&shop.path("work/shop"), "persistent-shop/repo/.git/config", "");
    std::fs::set_permissions(shop.path(".env"), PermissionsExt::from_mode(0o644)).unwrap();
    snapshot("broken", &shop.caf(&["doctor"]).with_code(1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_missing_label_or_state_is_named() {
    let (mut shop, _model) = deployment().await;
    shop.set("github.readyLabel", "no such label");
    assert!(shop.caf(&["doctor"]).with_code(0).stdout.contains("warn  github:acme/shop: acme/shop has no label"));
    shop.set("linear.readyStateId", "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c");
    assert!(shop.caf(&["doctor"]).with_code(1).stdout.contains("FAIL  linear: The Linear team SHOP lacks"));
    shop.set("linear.readyStateId", ());
    assert!(shop.caf(&["doctor"]).with_code(1).stdout.contains("FAIL  github:acme/shop: acme/shop has no label"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redis_that_can_lose_the_store_fails() {
    let ((mut shop, _model), redis) = (deployment().await, RedisServer::start().await);
    shop.env("REDIS_URL", &redis.url());
    assert!(shop.caf(&["doctor"]).with_code(0).stdout.contains("ok    redis"));

    let url = redis.url().replace("//:", "//default:");
    for setting in [["appendonly", "no"], ["maxmemory-policy", "allkeys-lru"]] {
        let mut set = std::process::Command::new("redis-cli");
        assert_eq!(set.args(["-u", &url, "config", "set"]).args(setting).output().unwrap().stdout, b"OK\n");
    }
    assert_eq!(shop.caf(&["doctor"]).with_code(0).stdout.matches("warn  redis").count(), 2);
    shop.set("store.engine", "redis");
    assert_eq!(shop.caf(&["doctor"]).with_code(1).stdout.matches("FAIL  redis").count(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn offline_it_says_what_is_out_of_reach() {
    let (mut shop, _model) = deployment().await;
    // The deployment's own port, on which nothing listens yet.
    let silent = shop.url("");
    shop.set("openai.baseUrl", &silent).set("github.apiUrl", &silent).set("linear.apiUrl", &silent);
    shop.set("projects.shop.repoCloneUrl", format!("{silent}/acme/shop.git"));
    let report = shop.caf(&["doctor"]).with_code(1).stdout;
    assert_eq!(report.matches("Check the address, the network").count(), 3, "{report}");
    assert!(report.contains("The server is out of reach"), "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_that_may_only_read_fails() {
    let (shop, _model) = deployment().await;
    shop.services.fail(Fault::on(&["git-receive-pack"]).answer(403, "Write access to repository not granted."));
    let report = shop.caf(&["doctor"]).with_code(1).stdout;
    assert!(report.contains("Give it read and write permission"), "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn jira_and_a_github_app_are_tried_too() {
    let (mut shop, _model) = deployment().await;
    let key = shop.github.install_app(Duration::from_hours(1));
    shop.env("GITHUB_TOKEN", "").env("GITHUB_APP_ID", APP_ID).env("GITHUB_APP_PRIVATE_KEY", &key);
    let site = shop.services.jira_site_url();
    shop.set("jira.siteUrl", site).env("JIRA_EMAIL", JIRA_EMAIL).env("JIRA_API_TOKEN", JIRA_API_TOKEN);
    shop.set("jira.readyStatus", Status::Ready.name());
    drop(shop.services.jira.make_ready(5));
    assert!(shop.caf(&["doctor"]).with_code(0).stdout.contains("`caf retry SHOP-5`"));
    assert!(shop.caf(&["retry", "SHOP-5"]).with_code(0).stderr.contains("Asked SHOP-5 to start"));

    shop.set("jira.readyStatus", "No such status").env("GITHUB_APP_ID", "1");
    let report = shop.caf(&["doctor"]).with_code(1).stdout;
    assert!(report.contains("has no open status"), "{report}");
    for subject in ["project shop", "github:acme/shop", "jira"] {
        assert!(report.contains(&format!("FAIL  {subject}: ")), "{report}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_or_emptied_database_is_not_taken_for_a_good_one() {
    let (shop, _model) = deployment().await;
    shop.caf(&["db", "migrate"]).with_code(0);
    shop.caf(&["doctor"]).with_code(0);
    let path = shop.path("data/caf-dashboard.sqlite");
    let checkpoint = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA wal_checkpoint(TRUNCATE)')";
    assert!(std::process::Command::new("python3").args(["-c", checkpoint]).arg(&path).status().unwrap().success());
    let mut bytes = std::fs::read(&path).unwrap();
    let length = bytes.len();
    bytes[length - 4096..].fill(0xff);
    for (content, words) in [(bytes, "Restore it from a backup"), (Vec::new(), "was in use, and is now empty")] {
        std::fs::write(&path, content).unwrap();
        let said = shop.caf(&["doctor"]).with_code(1).stdout;
        assert!(said.contains("FAIL  store") && said.contains(words), "{said}");
    }
    std::fs::remove_file(path).unwrap();
    shop.caf(&["doctor"]).with_code(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_that_cannot_read_what_a_poll_reads_is_found() {
    let (mut shop, _model) = deployment().await;
    shop.set("linear.readyStateId", ());
    let refusal = serde_json::json!({"message": "Resource not accessible by personal access token"});
    shop.services.fail(Fault::on(&["/pulls/comments"]).answer(403, refusal));
    let said = shop.caf(&["doctor"]).with_code(1).stdout;
    assert!(said.contains("FAIL  github:acme/shop: GitHub refused to list the repository's review comments"), "{said}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_that_cannot_open_a_pull_request_or_comment_fails() {
    for (path, words) in [("/pulls", "open a pull request"), ("/issues", "write to issues")] {
        let (mut shop, _model) = deployment().await;
        shop.set("linear.readyStateId", ());
        shop.github.forbid_writes(path);
        let report = shop.caf(&["doctor"]).with_code(1).stdout;
        assert!(report.contains(words) && shop.github.pulls().is_empty(), "{report}");
    }
}
