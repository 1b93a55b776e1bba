use caf_adapters::local::Local;
use caf_domain::{NewReview, PullRequest, ReviewKind, Submitted, Thread, UniqueId};
use caf_ports::GitHost;

use crate::git_hosts::LocalHost;
use crate::{BRANCH, new_pull, shop};

#[tokio::test]
async fn the_caller_reads_cafs_pull_request_and_reviews_but_not_its_own_words() {
    let LocalHost { local, repo } = LocalHost::new();
    repo.push(BRANCH, &[("export.txt", "one\n")]);
    let opened = local.open_pull(&shop(), &new_pull(false)).await.unwrap();
    let commit = repo.push(BRANCH, &[("export.txt", "two\n")]);
    assert_eq!(opened.url, BRANCH);
    assert_eq!(local.pull_request(), Some(PullRequest { head_commit: commit.clone(), ..opened.clone() }));

    local.say(Thread::Issue(Local::issue(&"LOCAL-1".parse().unwrap())), "An answer");
    let review = NewReview { commit, kind: ReviewKind::Approve, body: "Verdict: APPROVE".into() };
    let submitted = local.submit_review(&shop(), opened.number, UniqueId::derive("review"), &review).await;
    assert_eq!(submitted, Ok(Submitted::Posted));
    assert_eq!(local.said().into_iter().map(|comment| comment.body).collect::<Vec<_>>(), [review.body]);
}
