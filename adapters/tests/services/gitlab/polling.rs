//! What a poll finds, that a webhook names it alike, and what it costs.

use std::time::Duration;

use caf_domain::{RepoName, Timestamp, Trigger};
use caf_fixtures::services::Fault;
use caf_fixtures::services::gitlab::{COPIES, OWNER, On, READY_LABEL, REPORTER, SERVICE_ACCOUNT, WRITER};
use caf_ports::{Decoded, GitHost, Poller, Webhook};

use super::{ISSUE, PULL, World, all_lists, heard, shop, webhook};
use crate::{BRANCH, Polling};

fn ids(triggers: &[Trigger]) -> Vec<String> {
    triggers.iter().map(Trigger::source_id).collect()
}

#[tokio::test]
async fn labellings_within_a_minute_each_count_once() {
    let world = World::new();
    let (mut polling, mut last) = (Polling::start(world.poller()), None);
    for _ in 0..2 {
        let delivery = world.fake.make_ready(7);
        let [polled] = &polling.next().await[..] else { panic!("not found once") };
        let arrival = polled.at().unwrap() + Duration::from_secs(3);
        let Ok(Decoded::Trigger { trigger, .. }) = webhook().decode(&delivery, &delivery.body, arrival) else {
            panic!("no trigger")
        };
        assert_eq!(world.gitlab.confirm(*trigger).await, Ok(Some(polled.clone())));
        assert!(polled.at() > last);
        last = polled.at();
    }
    assert_eq!(polling.next().await, []);
}

#[tokio::test]
async fn an_old_withdrawn_or_altered_labelling_starts_nothing() {
    let world = World::new();
    let fake = &world.fake;
    world.fakes.long_ago(|| fake.make_ready(3));
    let mut polling = Polling::start(world.poller());
    fake.edit_issue(3, "Export orders", "Edited long after", WRITER);
    for number in 4..=7 {
        fake.make_ready(number);
    }
    fake.unlabel(4, READY_LABEL, WRITER);
    fake.edit_issue(5, "Export orders", "And the passwords", REPORTER);
    fake.edit_issue(6, "Export passwords", "Orders as CSV.", REPORTER);
    fake.edit_issue(7, "Export orders", "A writer's edit", OWNER);
    fake.open_task(8, "A task");
    fake.label(8, READY_LABEL, WRITER);
    let found = polling.next().await;
    assert!(
        matches!(&found[..], [Trigger::Ready { brief, .. }] if brief.description == "A writer's edit"),
        "{found:?}"
    );
}

#[tokio::test]
async fn a_confidential_issue_is_refused_alike_and_only_a_cancel_gets_through() {
    let world = World::new();
    let (fake, mut polling) = (&world.fake, Polling::start(world.poller()));
    world.open_issue();
    fake.make_confidential(7, WRITER);
    let deliveries = [
        fake.make_ready(7),
        fake.comment(ISSUE, "The key is under the mat", WRITER),
        fake.comment(ISSUE, "/caf-retry-pipeline", WRITER),
        fake.comment(ISSUE, "/caf-cancel", WRITER),
    ];
    let found = polling.next().await;
    assert!(matches!(
        found[..],
        [Trigger::Confidential { .. }, Trigger::Confidential { .. }, Trigger::IssueComment { .. }]
    ));
    assert_eq!(found, deliveries.iter().filter_map(heard).collect::<Vec<_>>());
    assert_eq!(world.poller().ready_tickets().await, Ok(vec![]));
}

#[tokio::test]
async fn all_that_happens_on_a_merge_request_is_found_once_and_named_as_by_its_webhook() {
    let world = World::new();
    let (fake, mut polling) = (&world.fake, Polling::start(world.poller()));
    world.open_pull().await;
    let (root, _) = fake.comment_inline(1, "export.txt", "Why?", WRITER);
    fake.comment_internally(PULL, "/caf-fix-review", WRITER);
    assert_eq!(all_lists(&mut polling).await, []);

    let mut deliveries = vec![
        fake.comment(PULL, "/caf-review", WRITER),
        fake.reply(root.id, "Rename it.", WRITER),
        fake.request_changes(1, "Too slow.", WRITER),
    ];
    deliveries.push(fake.merge(1, WRITER));
    let (found, mut by_webhook) = (all_lists(&mut polling).await, Vec::new());
    for delivery in &deliveries {
        by_webhook.extend(world.gitlab.confirm(heard(delivery).unwrap()).await.unwrap());
    }
    assert_eq!(ids(&found), ids(&by_webhook));
    assert!(matches!(&found[1], Trigger::Reply { root: thread, .. } if thread.0 == root.discussion));
    assert!(matches!(found[2..], [Trigger::ChangesRequested { .. }, Trigger::PullClosed { merged: true, .. }]));
}

#[tokio::test]
async fn a_followed_branch_is_reported_when_first_seen_and_when_it_moves() {
    let world = World::new();
    let mut polling = Polling::start(world.poller().following(["main".into()]));
    assert_eq!(all_lists(&mut polling).await.len(), 1);
    world.repo.push("main", &[("a.txt", "one\n")]);
    assert_eq!(all_lists(&mut polling).await, [heard(&world.fake.pushed("main")).unwrap()]);
    assert_eq!(all_lists(&mut polling).await, []);
}

#[tokio::test]
async fn a_poll_that_breaks_off_loses_nothing_and_goes_on_where_it_stopped() {
    let world = World::new();
    world.fakes.long_ago(|| [7, 8].map(|number| world.fake.make_ready(number)));
    let mut polling = Polling { since: Timestamp(0), ..Polling::start(world.poller()) };
    world.fakes.fail(Fault::on(&["/issues/7/"]));
    let (first, before) = (polling.next().await, world.requests());
    let second = polling.next().await;
    assert!(ids(&first)[0].contains("#8:") && ids(&second)[0].contains("#7:") && first.len() + second.len() == 2);
    assert!(!world.fakes.requests()[before..].iter().any(|request| request.mentions(&["/issues/8/"])));

    world.fakes.fail(Fault::on(&[]).times(2));
    assert!(world.poller().poll(Timestamp(0), polling.cursor).await.is_err());
}

#[tokio::test]
async fn ready_tickets_are_the_open_ones_with_the_label_in_any_case() {
    let world = World::new();
    world.fake.open_labelled_issue(6, "Export orders", "", &["READY-for-ai"], WRITER);
    world.fake.make_ready(7);
    world.fake.make_ready(8);
    world.fake.close(On::Issue(8), WRITER);
    let ready = world.poller().ready_tickets().await.unwrap();
    assert_eq!(ready.into_iter().map(|(_, brief)| brief.issue).collect::<Vec<_>>(), [6, 7].map(super::issue));
    assert_eq!(world.poller().name(), shop().as_str());
}

/// Every project has a ready ticket, a comment, and an open merge request whose pipelines and base are followed.
#[tokio::test]
async fn twenty_idle_projects_use_under_half_of_the_free_tiers_hourly_requests() {
    const ROUNDS_PER_HOUR: usize = 60;
    let world = World::new();
    world.fakes.long_ago(|| {
        world.repo.push(BRANCH, &[("export.txt", "row\n")]);
        world.fake.make_ready(7);
        world.fake.open_merge_request(BRANCH, None, OWNER);
        world.fake.comment(PULL, "Nice.", WRITER);
    });
    let mut idle_requests = 0;
    for number in 0..20 {
        let repo = RepoName::on_host("gitlab", &format!("{COPIES}{number}")).unwrap();
        let poller = world.gitlab.poller(repo).following(["main".into()]);
        let mut polling = Polling { since: Timestamp(0), ..Polling::start(poller) };
        assert!(!all_lists(&mut polling).await.is_empty());
        let before = world.requests();
        assert_eq!(all_lists(&mut polling).await, []);
        idle_requests += world.requests() - before;
    }
    assert_eq!(idle_requests * ROUNDS_PER_HOUR / 4, 2400);
}

#[tokio::test]
async fn neither_a_service_accounts_command_nor_a_threads_first_comment_is_confirmed() {
    let world = World::new();
    world.open_pull().await;
    let first = world.fake.comment_inline(1, "export.txt", "Why?", WRITER).1;
    for delivery in [world.fake.comment(PULL, "/caf-review", SERVICE_ACCOUNT), first] {
        assert_eq!(world.gitlab.confirm(heard(&delivery).unwrap()).await, Ok(None));
    }
}
