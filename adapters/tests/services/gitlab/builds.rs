//! Red pipelines: what triggers, and what the implementers read.

use caf_domain::{CommitId, CommitStatus, FailedJob, Redactor, Trigger};
use caf_fixtures::services::Fault;
use caf_fixtures::services::gitlab::Job;
use caf_ports::GitHost;

use super::{World, all_lists, heard, shop};
use crate::{BRANCH, Polling};

async fn with_pull() -> (World, CommitId) {
    let world = World::new();
    let head = world.open_pull().await.head_commit;
    (world, head)
}

async fn failed_names(world: &World, commit: &CommitId) -> Vec<String> {
    world.gitlab.failed_jobs(&shop(), commit).await.unwrap().into_iter().map(|job| job.name).collect()
}

#[tokio::test]
async fn a_webhook_and_a_poll_report_each_kind_of_red_pipeline_alike() {
    let (world, _) = with_pull().await;
    let (mut polling, red) = (Polling::start(world.poller()), [Job::failed("test", "no")]);
    let mut same = async |delivery| assert_eq!(all_lists(&mut polling).await, [heard(&delivery).unwrap()]);
    same(world.fake.set_status(BRANCH, "jenkins", "failed", "2 tests failed")).await;
    same(world.fake.finish_pipeline(BRANCH, &red)).await;
    same(world.fake.retry_jobs(BRANCH, &red)).await;
    same(world.fake.finish_merge_request_pipeline(1, &red)).await;
    let [child, parent] = world.fake.finish_child_pipeline(BRANCH, &red);
    assert_eq!(heard(&child), None);
    same(parent).await;
}

#[tokio::test]
async fn cafs_own_status_reddens_a_pipeline_but_is_no_red_build() {
    let (world, commit) = with_pull().await;
    let mut polling = Polling::start(world.poller());
    let green = [Job::passed("test"), Job::failed("lint", "").allowed_to_fail()];
    assert_eq!(heard(&world.fake.finish_pipeline(BRANCH, &green)), None);
    let context = CommitStatus::OWN_CONTEXT.into();
    let status = CommitStatus { commit: commit.clone(), context, passed: false, description: "0 of 1".into() };
    world.gitlab.set_status(&shop(), &status).await.unwrap();
    assert_eq!(all_lists(&mut polling).await, []);
    assert_eq!(failed_names(&world, &commit).await, [""; 0]);
}

#[tokio::test]
async fn merged_results_count_for_the_head() {
    let (world, head) = with_pull().await;
    let mut polling = Polling::start(world.poller());
    world.fake.finish_merged_results_pipeline(1, &[Job::failed("test", "no")]);
    let found = all_lists(&mut polling).await;
    assert!(matches!(&found[..], [Trigger::BuildFailed { commit, .. }] if *commit == head), "{found:?}");
    assert_eq!(failed_names(&world, &head).await, ["test"]);
}

#[tokio::test]
async fn only_what_is_failing_now_is_listed_and_at_most_five() {
    let (world, head) = with_pull().await;
    let jobs = [Job::failed("flaky", ""), Job::failed("lint", "").allowed_to_fail(), Job::new("slow", "canceled", "")];
    world.fake.finish_pipeline(BRANCH, &jobs);
    world.fake.retry_jobs(BRANCH, &[Job::passed("flaky"), Job::failed("test", "")]);
    world.fake.set_status(BRANCH, "jenkins", "failed", "");
    assert_eq!(failed_names(&world, &head).await, ["test", "jenkins"]);
    world.fake.finish_child_pipeline(BRANCH, &[Job::failed("in-child", "")]);
    assert_eq!(failed_names(&world, &head).await, ["in-child"]);
    world.fake.finish_pipeline(BRANCH, &["a", "b", "c", "d", "e", "f"].map(|name| Job::failed(name, "")));
    assert_eq!(failed_names(&world, &head).await.len(), 5);
    world.fake.finish_pipeline(BRANCH, &[Job::passed("test")]);
    assert_eq!(failed_names(&world, &head).await, [""; 0]);
}

#[tokio::test]
async fn a_log_keeps_its_end_without_marks_or_credentials() {
    const SECRET: &str = "QWERTYUIOPASDFGHJKLZXCVBNM";
    let (world, head) = with_pull().await;
    let gitlab = world.gitlab.clone().with_redactor(Redactor::new([SECRET.to_owned()]));
    let log = async || gitlab.failed_jobs(&shop(), &head).await.unwrap().remove(0).log;
    let output = "row\n".repeat(9000) + SECRET + "\n2030-01-02T03:04:05.678901Z 01E \x1b[31mexpected 3 rows\x1b[0m";
    world.fake.finish_pipeline(BRANCH, &[Job::failed("test", &output)]);
    let kept = log().await;
    assert!(kept.ends_with("\nexpected 3 rows\nERROR: Job failed: exit code 1"), "{kept}");
    assert!(kept.len() <= FailedJob::LOG_BYTES && !kept.contains(SECRET));

    world.fakes.fail(Fault::on(&["/trace"]));
    assert!(gitlab.failed_jobs(&shop(), &head).await.is_err());
    world.fake.forbid("/trace");
    assert_eq!(log().await, "Its log could not be read. GitLab says: script_failure");
}
