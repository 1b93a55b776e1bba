//! The branch moves under a run, or will not take its work.

use caf_domain::Agent::{Backend, Reviewer, Validator};
use caf_domain::CommitId;
use caf_fixtures::agents::{Turn, install};
use caf_fixtures::deployment::Deployment;
use caf_fixtures::repo::git;
use caf_fixtures::services::github::WRITER;

use crate::support::*;

async fn push_during_the_review(shop: &Deployment, path: &str) -> CommitId {
    shop.agents.script(Reviewer, [Turn::review("APPROVE").held()]);
    file_issue(shop).await;
    shop.agents.called(Reviewer, 1).await;
    let theirs = shop.repo.push(BRANCH, &[(path, "by hand\n")]);
    shop.agents.release();
    theirs
}

#[tokio::test]
async fn a_persons_push_is_kept_and_the_whole_is_validated_again() {
    let shop = shop();
    shop.agents.script(Validator, [Turn::validate("PASS").then("ls")]);
    let _caf = shop.up();
    let theirs = push_during_the_review(&shop, "theirs.txt").await;
    shop.run_ends(1, "succeeded");

    git(&shop.repo.remote(), &["merge-base", "--is-ancestor", theirs.as_str(), BRANCH]);
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n");
    assert_says(shop.agents.calls_of(Validator)[1].output.as_ref().unwrap(), &["theirs.txt", "greeting.txt"]);
    assert!(!shop.the_pull().draft);
}

#[tokio::test]
async fn a_conflicting_push_sends_the_work_to_a_side_branch() {
    let shop = shop();
    let _caf = shop.up();
    let theirs = push_during_the_review(&shop, "greeting.txt").await;
    shop.run_ends(1, "needs-person");

    assert_eq!(shop.repo.head(BRANCH), Some(theirs));
    let side = git(&shop.repo.remote(), &["branch", "--format=%(refname:short)", "--list", &format!("{BRANCH}-*")]);
    assert_eq!(shop.repo.file(&side, "greeting.txt").unwrap(), "hello\n");
    assert_says(&only(shop.told(ISSUE)), &["conflict", "greeting.txt", &side]);
    assert!(shop.github.pulls().iter().all(|pull| pull.draft));
}

#[tokio::test]
async fn a_refused_push_is_retried_from_the_shell_with_no_agent_and_no_checkout() {
    let shop = shop();
    let rule = shop.repo.remote().join("hooks/pre-receive");
    install(&rule, "#!/bin/sh\necho 'error: GH006: Protected branch update failed' >&2; exit 1");
    let mut caf = shop.up();
    file_issue(&shop).await;
    shop.run_ends(1, "failed");
    assert_says(&only(shop.told(ISSUE)), &["The branch is protected", "CAF holds all the work"]);
    assert_says(&shop.caf(&["runs", "--failed"]).stdout, &[KEY]);

    caf.kill();
    std::fs::rename(shop.path("work"), shop.path("lost")).unwrap();
    std::fs::remove_file(rule).unwrap();
    shop.caf(&["retry", KEY]).with_code(0);
    let _caf = shop.up();
    shop.run_ends(2, "succeeded");
    assert_eq!(shop.agents.order(), PIPELINE);
    assert_eq!(shop.on_branch("greeting.txt").unwrap(), "hello\n");
    assert!(!shop.the_pull().draft);
}

/// The commit that adds `passwords.txt` is taken off the base while the reviewer works.
async fn purge_during_the_review(shop: &Deployment) {
    let clean = shop.repo.head("main").unwrap();
    shop.repo.push("main", &[("passwords.txt", "made-up\n")]);
    shop.agents.script(Reviewer, [Turn::review("APPROVE").held()]);
    file_issue(shop).await;
    shop.agents.called(Reviewer, 1).await;
    git(&shop.repo.remote(), &["update-ref", "refs/heads/main", clean.as_str()]);
    shop.agents.release();
}

fn has_passwords(shop: &Deployment) -> bool {
    git(&shop.repo.remote(), &["log", "--all", "--name-only"]).contains("passwords.txt")
}

#[tokio::test]
async fn work_is_replayed_on_a_rewritten_base_and_judged_again() {
    let shop = shop();
    let _caf = shop.up();
    purge_during_the_review(&shop).await;
    shop.run_ends(1, "succeeded");
    assert!(!has_passwords(&shop) && shop.on_branch("greeting.txt").is_some());
    assert_eq!(shop.agents.order(), [&PIPELINE[..], &[Validator, Reviewer]].concat());
}

#[tokio::test]
async fn work_that_needs_a_purged_file_is_not_pushed_and_a_new_label_starts_over() {
    let shop = shop();
    shop.agents.script(Backend, [Turn::implement("echo more >> passwords.txt"), Turn::usual(Backend)]);
    let _caf = shop.up();
    purge_during_the_review(&shop).await;
    shop.run_ends(1, "needs-person");
    assert_says(&only(shop.told(ISSUE)), &["force-push", "passwords.txt", "add it again"]);
    assert_eq!(shop.repo.head(BRANCH), None);

    file_issue(&shop).await;
    shop.run_ends(2, "succeeded");
    assert!(!has_passwords(&shop));
}

#[tokio::test]
async fn a_pull_request_that_is_closed_during_a_run_is_not_replaced() {
    for (is_webhook_lost, state) in [(false, "cancelled"), (true, "needs-person")] {
        let shop = shop();
        let gives_up = Turn::usual(Backend).writing("verify-report.md", "Status: NEEDS_HUMAN");
        shop.agents.script(Backend, [gives_up, Turn::usual(Backend).held()]);
        let _caf = shop.up();
        file_issue(&shop).await;
        shop.run_ends(1, "needs-person");
        shop.caf(&["retry", KEY]).with_code(0);
        shop.agents.called(Backend, 2).await;

        let closing = shop.github.close(shop.the_pull().number, WRITER);
        if is_webhook_lost {
            shop.agents.release();
        } else {
            git(&shop.repo.remote(), &["branch", "-D", BRANCH]);
            send(closing).await;
        }
        shop.run_ends(2, state);
        assert_eq!((shop.github.pulls().len(), shop.repo.head(BRANCH).is_some()), (1, is_webhook_lost));
    }
}
