use std::sync::Arc;

use caf_adapters::local::Local;
use caf_domain::{CommitStatus, FailureKind, NewReview, PullRequest, ReviewKind, Submitted, Thread, UniqueId};
use caf_fixtures::repo::Repo;
use caf_ports::GitHost;

use crate::{BRANCH, new_pull, shop};

fn host() -> (Local, Arc<Repo>) {
    let repo = Arc::new(Repo::new());
    let branches = repo.clone();
    (Local::new(move |branch| branches.head(branch)), repo)
}

#[tokio::test]
async fn a_pull_request_needs_its_branch_and_follows_it() {
    let (local, repo) = host();
    assert_eq!(local.open_pull(&shop(), &new_pull(true)).await.unwrap_err().kind, FailureKind::Refused);
    assert_eq!(local.find_pull(&shop(), BRANCH).await, Ok(None));

    let first = repo.push(BRANCH, &[("export.txt", "one\n")]);
    let opened = local.open_pull(&shop(), &new_pull(true)).await.unwrap();
    assert_eq!((opened.url.as_str(), &opened.head_commit, opened.draft), (BRANCH, &first, true));
    assert_eq!(local.open_pull(&shop(), &new_pull(true)).await.unwrap_err().kind, FailureKind::Transient);

    let head_commit = repo.push(BRANCH, &[("export.txt", "two\n")]);
    local.set_body(&shop(), opened.number, "Second").await.unwrap();
    local.set_draft(&shop(), &opened, false).await.unwrap();
    let expected = PullRequest { head_commit, body: "Second".into(), draft: false, ..opened };
    assert_eq!(local.pull(&shop(), expected.number).await.as_ref(), Ok(&expected));
    assert_eq!(local.find_pull(&shop(), BRANCH).await.unwrap().as_ref(), Some(&expected));
    assert_eq!(local.pull_request(), Some(expected));
}

#[tokio::test]
async fn the_caller_reads_cafs_reviews_and_status_but_not_its_own_words() {
    let (local, repo) = host();
    let (commit, id) = (repo.push(BRANCH, &[("export.txt", "one\n")]), UniqueId::derive("review"));
    let number = local.open_pull(&shop(), &new_pull(false)).await.unwrap().number;
    local.say(Thread::Issue(Local::issue(&"LOCAL-1".parse().unwrap())), "An answer");

    assert_eq!(local.has_review(&shop(), number, id).await, Ok(false));
    let review = NewReview { commit: commit.clone(), kind: ReviewKind::Approve, body: "Verdict: APPROVE".into() };
    assert_eq!(local.submit_review(&shop(), number, id, &review).await, Ok(Submitted::Posted));
    assert_eq!(local.has_review(&shop(), number, id).await, Ok(true));
    assert_eq!(local.said().into_iter().map(|comment| comment.body).collect::<Vec<_>>(), [review.body]);

    let status = CommitStatus { commit, context: "caf/acceptance".into(), passed: true, description: "2 of 2".into() };
    local.set_status(&shop(), &status).await.unwrap();
    assert_eq!(local.status(), Some(status));
}
