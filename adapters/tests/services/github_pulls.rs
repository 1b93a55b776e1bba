use caf_domain::{FailureKind, NewReview, PullRequest, ReviewKind, Submitted, UniqueId};
use caf_fixtures::services::Fault;
use caf_fixtures::services::github::{FORMER_REPO, WRITER};
use caf_ports::GitHost;
use serde_json::json;

use crate::{BRANCH, World, new_pull, shop};

async fn with_draft() -> (World, PullRequest) {
    let world = World::new();
    world.repo.push(BRANCH, &[("export.txt", "row\n")]);
    let pull = world.github.open_pull(&shop(), &new_pull(true)).await.unwrap();
    (world, pull)
}

#[tokio::test]
async fn a_forks_branch_of_the_same_name_is_not_ours() {
    let world = World::new();
    let number = world.fakes.github.open_pull(BRANCH, Some("stranger/shop"), "stranger");
    world.fakes.github.open_pull(BRANCH, Some("acme/shop-fork"), WRITER);
    assert_eq!(world.github.find_pull(&shop(), BRANCH).await, Ok(None));
    assert_eq!(world.github.pull(&shop(), number).await.unwrap().head_repo, "stranger/shop".parse().ok());
}

#[tokio::test]
async fn a_pull_request_is_found_by_a_former_name_or_in_other_letters() {
    let (world, opened) = with_draft().await;
    assert_eq!(opened.url, world.fakes.github.pulls()[0].url);
    for name in [FORMER_REPO, "ACME/Shop"] {
        let found = world.github.find_pull(&name.parse().unwrap(), BRANCH).await.unwrap().unwrap();
        assert_eq!((found.number, found.head_repo), (opened.number, name.parse().ok()));
    }
}

#[tokio::test]
async fn a_refused_pull_request_names_its_cause() {
    let world = World::new();
    let refusal = async || {
        let failure = world.github.open_pull(&shop(), &new_pull(true)).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Refused);
        failure
    };
    insta::assert_snapshot!(refusal().await, @"GitHub refused to open a pull request: Validation Failed: head is invalid. Check that the branch still exists.");
    world.repo.push(BRANCH, &[("export.txt", "row\n")]);
    world.fakes.github.forbid_drafts();
    insta::assert_snapshot!(refusal().await, @"GitHub refused to open a pull request: Draft pull requests are not supported in this repository. Open the pull request from its branch by hand, or move the repository to a plan that has drafts.");
}

#[tokio::test]
async fn graphql_errors_count_although_they_come_with_a_200() {
    let (world, pull) = with_draft().await;
    let fail_with = async |error| {
        let body = json!({"data": {"markPullRequestReadyForReview": null}, "errors": [error]});
        world.fakes.fail(Fault::on(&["/api/graphql"]).answer(200, body));
        world.github.set_draft(&shop(), &pull, false).await.unwrap_err()
    };
    let forbidden = fail_with(json!({"type": "FORBIDDEN", "message": "Resource not accessible by integration"})).await;
    assert!(forbidden.kind == FailureKind::Refused && forbidden.message.contains("Contents"), "{forbidden:?}");
    assert_eq!(
        fail_with(json!({"message": "Something went wrong while executing"})).await.kind,
        FailureKind::Transient
    );
    let limited = fail_with(json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded"})).await;
    assert!(matches!(limited.kind, FailureKind::Limited { until: Some(_) }));
    assert_eq!(world.github.set_draft(&shop(), &pull, false).await, Err(limited));
    assert_eq!(world.github.pull(&shop(), pull.number).await, Ok(pull), "REST has a quota of its own");
}

#[tokio::test]
async fn ones_own_pull_request_takes_only_a_commenting_review() {
    let (world, own) = with_draft().await;
    let (id, by_hand) = (UniqueId::derive("review"), world.fakes.github.open_pull("by-hand", None, WRITER));
    let submit = async |number, kind| {
        let review = NewReview { commit: own.head_commit.clone(), kind, body: "Verdict".into() };
        world.github.submit_review(&shop(), number, id, &review).await.unwrap()
    };
    for kind in [ReviewKind::Approve, ReviewKind::RequestChanges] {
        assert_eq!(submit(own.number, kind).await, Submitted::OwnPullRequest);
        assert_eq!(submit(by_hand, kind).await, Submitted::Posted);
    }
    assert_eq!(submit(own.number, ReviewKind::Comment).await, Submitted::Posted);

    let reviews = world.fakes.github.reviews();
    assert_eq!(
        reviews.iter().map(|review| &review.event).collect::<Vec<_>>(),
        ["APPROVE", "REQUEST_CHANGES", "COMMENT"]
    );
    assert!(reviews.iter().all(|review| review.commit == own.head_commit.as_str()));
}

#[tokio::test]
async fn every_thread_is_read_to_its_last_comment() {
    let (world, pull) = with_draft().await;
    let github = &world.fakes.github;
    let roots: Vec<u64> =
        (0..120).map(|n| github.comment_inline(pull.number, &format!("{n}.txt"), "Why?", WRITER)).collect();
    (0..110).for_each(|n| drop(github.reply(roots[1], &format!("Reply {n}"), WRITER)));
    github.resolve(roots[0]);
    github.resolve(roots[119]);

    let threads = world.github.review_threads(&shop(), pull.number).await.unwrap();
    assert_eq!(threads.iter().map(|thread| thread.root.0.parse().unwrap()).collect::<Vec<u64>>(), roots);
    assert_eq!(
        threads.iter().filter(|thread| thread.resolved).map(|thread| &thread.path).collect::<Vec<_>>(),
        ["0.txt", "119.txt"]
    );
    let long = &threads[1];
    assert_eq!((long.line, long.diff_hunk.as_str()), (Some(1), "@@ -0,0 +1 @@\n+row"));
    assert_eq!(
        (long.comments.len(), &long.comments[0].id, long.comments[110].body.as_str()),
        (111, &long.root, "Reply 109")
    );
}

#[tokio::test]
async fn a_branchs_former_tip_is_told_from_its_pushes() {
    let world = World::new();
    let commit = |digit: u8| digit.to_string().repeat(40);
    let time = |second: u8| format!("2030-01-02T09:00:{second}Z");
    let push = |before, second| json!({"before": commit(before), "timestamp": time(second)});
    let tip_at = async |second| world.github.former_tip(&shop(), BRANCH, time(second).parse().unwrap()).await.unwrap();
    for (second, tip) in [(31, None), (30, Some(3)), (21, Some(3)), (11, Some(2))] {
        let pushes = json!([push(3, 30), push(2, 20), push(1, 10)]);
        world.fakes.fail(Fault::on(&["GET", "/activity"]).answer(200, pushes));
        assert_eq!(tip_at(second).await.map(|tip| tip.to_string()), tip.map(commit), "{second}");
    }
    world.fakes.fail(Fault::on(&["GET", "/activity"]).answer(404, json!({"message": "Not Found"})));
    assert_eq!(tip_at(11).await, None);
}
