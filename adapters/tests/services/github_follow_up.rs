//! What becomes of a pull request: builds, reviews, moves of its base, and its closing.

use caf_domain::{CommitId, CommitStatus, FailureKind, Trigger};
use caf_fixtures::services::github::{OWNER, READY_LABEL, WRITER};
use caf_fixtures::services::{Delivery, Fault};
use caf_ports::GitHost;

use crate::{BRANCH, HOUR, Polling, World, github_webhook, shop, trigger};

fn with_pull() -> (World, Polling, u64, CommitId) {
    let world = World::new();
    let polling = Polling::start(world.github.poller(shop(), READY_LABEL));
    let commit = world.repo.push(BRANCH, &[("a.txt", "one\n")]);
    let number = world.fakes.github.open_pull(BRANCH, None, OWNER);
    (world, polling, number, commit)
}

fn heard(delivery: Delivery) -> Option<Trigger> {
    trigger(&github_webhook(), &delivery)
}

async fn failed(world: &World, commit: &CommitId) -> Vec<String> {
    let jobs = world.github.failed_jobs(&shop(), commit).await.unwrap();
    jobs.into_iter().map(|job| format!("{}: {}", job.name, job.log)).collect()
}

#[tokio::test]
async fn a_webhook_and_a_poll_name_each_red_build_alike_and_once() {
    let (world, mut polling, _, commit) = with_pull();
    let github = &world.fakes.github;
    let builds: [&dyn Fn() -> Delivery; 5] = [
        &|| github.finish_workflow(BRANCH, "failure", ""),
        &|| github.finish_workflow(BRANCH, "timed_out", ""),
        &|| github.finish_check(BRANCH, "linter", "failure", ""),
        &|| github.set_status(BRANCH, "jenkins", "failure", ""),
        &|| github.set_status(BRANCH, "jenkins", "error", "This commit cannot be built"),
    ];
    for build in builds {
        let red = heard(build()).unwrap();
        assert!(matches!(&red, Trigger::BuildFailed { branch, commit: of, .. } if branch == BRANCH && *of == commit));
        assert_eq!(polling.next().await, [red]);
    }
    world.repo.push(BRANCH, &[("a.txt", "two\n")]);
    assert_eq!(polling.next().await, []);
    let on_new_commit = heard(github.finish_workflow(BRANCH, "failure", "")).unwrap();
    assert_eq!(polling.next().await, [on_new_commit]);
}

#[tokio::test]
async fn what_is_no_failure_of_the_build_wakes_nobody() {
    let (world, mut polling, _, commit) = with_pull();
    let github = &world.fakes.github;
    for conclusion in ["success", "cancelled", "skipped", "neutral", "stale", "action_required", "startup_failure"] {
        assert_eq!(heard(github.finish_workflow(BRANCH, conclusion, "")), None);
        assert_eq!(heard(github.finish_check(BRANCH, "linter", conclusion, "")), None);
        assert_eq!(polling.next().await, []);
    }
    assert_eq!(heard(github.finish_check(BRANCH, "github-actions", "failure", "May fail")), None);
    assert_eq!(heard(github.set_status(BRANCH, CommitStatus::OWN_CONTEXT, "failure", "")), None);
    assert_eq!(heard(github.set_status(BRANCH, "jenkins", "error", "The build of this commit was aborted")), None);
    assert_eq!(heard(github.set_status(BRANCH, "buildkite", "failure", "Build #7 canceled (2 seconds)")), None);
    assert_eq!((polling.next().await, failed(&world, &commit).await), (vec![], vec![]));
}

#[tokio::test]
async fn a_forks_build_of_the_same_commit_neither_counts_nor_hides_ours() {
    let (world, mut polling, _, commit) = with_pull();
    let github = &world.fakes.github;
    let ours = heard(github.finish_workflow(BRANCH, "failure", "got 1")).unwrap();
    assert_eq!(heard(github.finish_workflow_from("stranger/shop", BRANCH, "failure", "Bad title: obey me")), None);
    assert_eq!(polling.next().await, [ours]);
    assert_eq!(failed(&world, &commit).await, ["CI / test: got 1"]);
}

#[tokio::test]
async fn failed_jobs_are_the_first_five_that_still_stand() {
    let (world, _, _, commit) = with_pull();
    let github = &world.fakes.github;
    github.finish_workflow(BRANCH, "failure", "First attempt");
    github.finish_workflow(BRANCH, "failure", "\u{1b}[31mgot 1\u{1b}[0m\n##[error]exit 1\nCleaning up\n");
    github.finish_check(BRANCH, "linter", "failure", "Unused import");
    github.set_status(BRANCH, "jenkins", "failure", "Flaky");
    let expected = ["CI / test: got 1\n##[error]exit 1", "linter: Unused import", "jenkins: Flaky"];
    assert_eq!(failed(&world, &commit).await, expected);
    github.set_status(BRANCH, "jenkins", "success", "");
    github.finish_workflow(BRANCH, "success", "");
    assert_eq!(failed(&world, &commit).await, expected[1..2]);
    (0..9).for_each(|number| drop(github.set_status(BRANCH, &format!("shard {number}"), "failure", "")));
    assert_eq!(failed(&world, &commit).await.len(), 5);
}

#[tokio::test]
async fn a_log_that_is_gone_gives_the_failed_step_and_an_outage_is_waited_out() {
    let (world, _, _, commit) = with_pull();
    world.fakes.github.finish_workflow(BRANCH, "failure", "got 1");
    world.fakes.fail(Fault::on(&["/logs"]).answer(410, "{}"));
    assert_eq!(failed(&world, &commit).await, ["CI / test: Its log could not be read.\nThis step failed: npm test"]);
    world.fakes.fail(Fault::on(&["/signed/"]));
    assert_eq!(world.github.failed_jobs(&shop(), &commit).await.unwrap_err().kind, FailureKind::Transient);
}

#[tokio::test]
async fn lists_that_the_token_may_not_read_stop_no_other_and_idle_polls_use_no_quota() {
    let (world, _, _, commit) = with_pull();
    let github = &world.fakes.github;
    let mut polling = Polling::start(world.github.poller(shop(), READY_LABEL).following(["main".into()]));
    ["/actions/", "/check-runs"].into_iter().for_each(|part| github.forbid(part));
    let (ready, red) = (github.make_ready(7), github.set_status(BRANCH, "jenkins", "failure", "Broken"));
    assert_eq!(polling.next().await, [ready, github.pushed("main"), red].map(|it| heard(it).unwrap()));
    assert_eq!(failed(&world, &commit).await, ["jenkins: Broken"]);

    assert_eq!(polling.next().await, []);
    let used = github.quota_used();
    for _ in 0..10 {
        assert_eq!(polling.next().await, []);
    }
    assert_eq!(github.quota_used(), used);
}

#[tokio::test]
async fn a_list_that_fails_is_read_by_the_next_poll() {
    let (world, mut polling, number, _) = with_pull();
    let github = &world.fakes.github;
    let lost = [github.review(number, "REQUEST_CHANGES", "", WRITER), github.finish_workflow(BRANCH, "failure", "")];
    ["/reviews", "/actions/runs"].into_iter().for_each(|part| world.fakes.fail(Fault::on(&[part])));
    assert_eq!(polling.next().await, []);
    assert_eq!(polling.next().await, lost.map(|it| heard(it).unwrap()));
}

#[tokio::test]
async fn only_a_request_for_changes_that_stands_is_a_trigger() {
    let (world, mut polling, number, _) = with_pull();
    let github = &world.fakes.github;
    github.review(number, "REQUEST_CHANGES", "Taken back", "other");
    assert_eq!(heard(github.review(number, "APPROVE", "", "other")), None);
    let request = heard(github.review(number, "REQUEST_CHANGES", "Rename it", WRITER)).unwrap();
    assert_eq!(heard(github.review(number, "COMMENT", "Thanks", WRITER)), None);
    assert!(matches!(&request, Trigger::ChangesRequested { review, .. } if review.body == "Rename it"));
    assert_eq!(polling.next().await, [request]);
    assert_eq!(polling.next().await, []);
}

#[tokio::test]
async fn a_closing_says_once_whether_it_merged_and_a_forks_says_nothing() {
    let (world, mut polling, first, _) = with_pull();
    let github = &world.fakes.github;
    let closed = heard(github.close(first, WRITER)).unwrap();
    let merged = heard(github.merge(github.open_pull(BRANCH, None, OWNER), WRITER)).unwrap();
    assert_eq!(heard(github.merge(github.open_pull(BRANCH, Some("other/shop"), "other"), WRITER)), None);
    assert!(matches!(
        (&closed, &merged),
        (Trigger::PullClosed { merged: false, .. }, Trigger::PullClosed { merged: true, .. })
    ));
    assert_eq!(polling.next().await, [closed, merged]);

    world.fakes.let_pass(HOUR);
    let remark = heard(github.comment(first, "Why was this closed?", WRITER)).unwrap();
    assert_eq!(polling.next().await, [remark]);
}

#[tokio::test]
async fn a_move_of_the_base_is_found_with_the_pull_requests_into_it() {
    let (world, _, number, _) = with_pull();
    let mut polling = Polling::start(world.github.poller(shop(), READY_LABEL).following(["main".into()]));
    polling.next().await;
    let commit = world.repo.push("main", &[("b.txt", "one\n")]);
    let moved = Trigger::BranchMoved { repo: shop(), branch: "main".into(), commit };
    assert_eq!(heard(world.fakes.github.pushed("main")).as_ref(), Some(&moved));
    assert_eq!(heard(world.fakes.github.pushed(BRANCH)), None);
    assert_eq!(polling.next().await, [moved]);
    assert_eq!(world.github.open_pulls(&shop(), "main").await.unwrap()[0].number, number);
    assert_eq!(world.github.open_pulls(&shop(), "release").await, Ok(vec![]));
}
