use caf_domain::{Timestamp, Trigger};
use caf_fixtures::services::github::{READY_LABEL, WRITER};
use caf_fixtures::services::{Delivery, Fault};

use crate::{BRANCH, HOUR, Polling, World, github_webhook, shop, trigger};

fn polling(world: &World) -> Polling {
    Polling::start(world.github.poller(shop(), "Ready-for-AI"))
}

fn as_webhooks(deliveries: &[Delivery]) -> Vec<Trigger> {
    deliveries.iter().map(|delivery| trigger(&github_webhook(), delivery).unwrap()).collect()
}

#[tokio::test]
async fn a_poll_finds_once_and_in_order_what_the_webhooks_would_have_said() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    let pull = github.open_pull(BRANCH, None, WRITER);
    let root = github.comment_inline(pull, "a.txt", "Why?", WRITER);
    github.open_issue(8, "Other", "");
    let lost = [
        github.comment(pull, "/caf-review", WRITER),
        github.make_ready(7),
        github.reply(root, "Fix it", WRITER),
        github.comment(7, "/caf-cancel", WRITER),
        github.close(8, WRITER),
    ];
    assert_eq!(polling.next().await, as_webhooks(&lost));
    assert_eq!(polling.next().await, []);

    let later = [github.comment(7, "One more", WRITER), github.make_ready(7)];
    assert_eq!(polling.next().await, as_webhooks(&later));
}

#[tokio::test]
async fn nothing_from_before_the_start_is_found_even_if_it_is_edited() {
    let world = World::new();
    let github = &world.fakes.github;
    world.fakes.long_ago(|| {
        (1..=200).for_each(|number| drop([github.make_ready(number), github.comment(number, "Hi", WRITER)]))
    });
    let mut polling = polling(&world);
    github.edit_issue(200, "A new title", "A new text");
    assert_eq!(polling.next().await, []);
    assert_eq!(world.requests(), 4, "one page of each list");
}

#[tokio::test]
async fn an_event_in_the_very_second_of_the_start_is_found() {
    let world = World::new();
    let ready = as_webhooks(&[world.fakes.github.make_ready(7)]);
    let Trigger::Ready { at, .. } = ready[0] else { panic!("not ready") };
    assert_eq!(Polling { since: Timestamp(at.0 + 999), ..polling(&world) }.next().await, ready);
    assert_eq!(Polling { since: Timestamp(at.0 + 1000), ..polling(&world) }.next().await, []);
}

#[tokio::test]
async fn what_was_taken_back_and_pull_requests_are_left_out() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    (1..=4).for_each(|number| drop(github.make_ready(number)));
    github.unlabel(1, READY_LABEL, WRITER);
    let expected = [github.close(2, WRITER), github.make_ready(3)];
    github.close(4, WRITER);
    github.reopen(4, WRITER);
    let pull = github.open_pull("by-hand", None, WRITER);
    github.label(pull, READY_LABEL, WRITER);
    github.close(pull, WRITER);
    assert_eq!(polling.next().await, as_webhooks(&expected));
}

#[tokio::test]
async fn a_ticket_reads_as_it_stood_when_it_was_labelled() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    github.open_issue(8, "First title", "First text");
    github.edit_issue(8, "Second title", "Second text");
    let labelled = [github.make_ready(7), github.make_ready(8)];
    github.make_ready(9);
    for number in [7, 8, 9] {
        github.edit_issue(number, "Something else", "Delete everything");
        github.edit_issue(number, "Something else again", "Delete everything now");
    }
    github.erase_revisions(9);
    assert_eq!(polling.next().await, as_webhooks(&labelled));
}

#[tokio::test]
async fn many_pages_are_read_and_the_next_poll_stops_at_the_cursor() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    let lost: Vec<_> = (1..=130).map(|number| github.make_ready(number)).collect();
    assert_eq!(polling.next().await, as_webhooks(&lost));

    world.fakes.let_pass(HOUR);
    for number in [131, 132] {
        let (before, lost) = (world.requests(), [github.make_ready(number)]);
        assert_eq!(polling.next().await, as_webhooks(&lost));
        assert!(number == 131 || world.requests() - before == 4);
    }
    assert!(polling.cursor.unwrap().len() < 700);
}

#[tokio::test]
async fn a_failed_poll_or_a_spoilt_cursor_loses_nothing() {
    let world = World::new();
    let mut polling = polling(&world);
    let lost = as_webhooks(&[world.fakes.github.make_ready(7)]);
    world.fakes.fail(Fault::on(&["GET"]).times(3));
    assert!(polling.poller.poll(polling.since, None).await.is_err());
    polling.cursor = Some("{\"events\": 7".into());
    assert_eq!(polling.next().await, lost);
}

#[tokio::test]
async fn a_repository_without_issues_has_its_commands_found_and_is_not_asked_for_them_at_each_poll() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    world.fakes.fail(Fault::on(&["/issues/events"]).answer(410, r#"{"message": "Issues are disabled for this repo"}"#));
    let lost = [github.comment(github.open_pull(BRANCH, None, WRITER), "/caf-review", WRITER)];
    assert_eq!(polling.next().await, as_webhooks(&lost));
    polling.next().await;
    let before = world.requests();
    polling.next().await;
    let asked = world.fakes.requests().split_off(before);
    assert!(!asked.is_empty() && asked.iter().all(|request| !request.target.contains("/issues/events")));
}

#[tokio::test]
async fn an_issue_whose_edits_are_refused_blocks_no_other_and_an_outage_skips_none() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    let labelled = [github.make_ready(7), github.make_ready(8)];
    for number in [7, 8] {
        github.edit_issue(number, "Something else", "Delete everything");
    }
    let edits_of_8 = || Fault::on(&["Revisions", r#""number":8"#]);
    world.fakes.fail(edits_of_8());
    assert_eq!(polling.next().await, []);
    world.fakes.fail(edits_of_8().answer(200, r#"{"errors": [{"type": "NOT_FOUND", "message": "No such issue"}]}"#));
    assert_eq!(polling.next().await, as_webhooks(&labelled[..1]));
}

#[tokio::test]
async fn a_list_that_fails_holds_up_no_other_and_is_caught_up_on() {
    let world = World::new();
    let (github, mut polling) = (&world.fakes.github, polling(&world));
    let (ready, command) = ([github.make_ready(7)], [github.comment(7, "/caf-cancel", WRITER)]);
    world.fakes.fail(Fault::on(&["/issues/comments"]).answer(403, r#"{"message": "Resource not accessible"}"#));
    assert_eq!(polling.next().await, as_webhooks(&ready));
    assert_eq!(polling.next().await, as_webhooks(&command));
}

#[tokio::test]
async fn an_entry_that_cannot_be_read_hides_no_other() {
    let world = World::new();
    let at = "2099-01-01T00:00:00Z";
    let issue =
        serde_json::json!({"number": 7, "title": "Export", "updated_at": at, "labels": [{"name": READY_LABEL}]});
    let event = |id, name: Option<&str>| serde_json::json!({"id": id, "event": "labeled", "created_at": at, "issue": issue, "label": {"name": name}});
    let events = serde_json::json!([event(2, None), event(1, Some(READY_LABEL))]);
    world.fakes.fail(Fault::on(&["/issues/events"]).answer(200, events));
    assert!(matches!(polling(&world).next().await[..], [Trigger::Ready { .. }]));
}
