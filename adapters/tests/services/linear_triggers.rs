use caf_adapters::linear::LinearWebhook;
use caf_domain::{Brief, Issue, Target, TicketPhase, Timestamp, TrackerName, Trigger};
use caf_fixtures::services::linear::Actor::{App, Integration, Member};
use caf_fixtures::services::linear::{Column, MEMBER_ID, READY_STATE_ID, TEAM};
use caf_fixtures::services::{Delivery, Fault};
use caf_ports::{Clock, Comments, Decoded, Poller, Rejection, SystemClock, Webhook};
use serde_json::{Value, json};

use crate::{HOUR, Polling, World, decode, linear_webhook, ready_state, trigger};

fn heard(delivery: &Delivery) -> Option<Trigger> {
    trigger(&linear_webhook(), delivery)
}

fn as_webhooks(deliveries: &[Delivery]) -> Vec<Trigger> {
    deliveries.iter().map(|delivery| heard(delivery).unwrap()).collect()
}

fn polling(world: &World) -> Polling {
    Polling::start(world.linear.poller(ready_state(), [TEAM.parse().unwrap()]))
}

fn minimal(sent_at: Timestamp) -> Delivery {
    let data = json!({"id": "an-id", "identifier": "B2B-1", "title": "Export", "stateId": READY_STATE_ID});
    let fields = json!({"type": "Issue", "action": "update", "updatedFrom": {"stateId": null}, "data": data, "webhookTimestamp": sent_at});
    Delivery::from_linear(fields.to_string())
}

#[test]
fn a_ticket_created_in_the_ready_state_carries_its_text() {
    let world = World::new();
    let delivery = world.fakes.linear.create(7, "Export \"orders\"", "One\nTwo ✓", &["spec-approval"], Column::Ready);
    let Some(Trigger::Ready { target, brief, by, .. }) = heard(&delivery) else { panic!("not ready") };
    assert_eq!((target, by.as_str()), (Target::Key("SHOP-7".parse().unwrap()), MEMBER_ID));
    let expected = Brief {
        issue: Issue { tracker: TrackerName::LINEAR, id: world.fakes.linear.id(7) },
        title: "Export \"orders\"".into(),
        description: "One\nTwo ✓".into(),
        labels: vec!["spec-approval".into()],
        author: Some(MEMBER_ID.into()),
        url: Some("https://linear.example/SHOP-7".into()),
    };
    assert_eq!(brief, expected);
}

#[test]
fn moving_onward_cancels_nothing_and_closing_does() {
    let linear = World::new().fakes.linear;
    assert_eq!(heard(&linear.create(7, "Export", "", &[], Column::Backlog)), None);
    assert!(matches!(heard(&linear.move_to(7, Column::Ready, Member)), Some(Trigger::Ready { .. })));
    assert_eq!(heard(&linear.edit(7, "An edit while ready", Member)), None);
    for (column, by) in [(Column::InProgress, Integration), (Column::Done, Integration), (Column::Backlog, Member)] {
        assert_eq!(heard(&linear.move_to(7, column, by)), None, "{column:?}");
    }
    for (column, by) in [(Column::Canceled, Member), (Column::Done, Member), (Column::Canceled, Integration)] {
        assert!(matches!(heard(&linear.move_to(7, column, by)), Some(Trigger::Closed { .. })), "{column:?}");
    }
}

#[tokio::test]
async fn an_integration_or_an_app_that_makes_a_ticket_ready_is_no_writer() {
    let world = World::new();
    let mut polling = polling(&world);
    for (number, actor) in [(7, Integration), (8, App)] {
        world.fakes.linear.create(number, "Export", "", &[], Column::Backlog);
        let moved = as_webhooks(&[world.fakes.linear.move_to(number, Column::Ready, actor)]);
        let Trigger::Ready { brief, by, .. } = &moved[0] else { panic!("not ready") };
        assert_eq!(world.linear.is_writer(&brief.issue, by).await, Ok(false), "{actor:?}");
        assert_eq!(polling.next().await, []);
    }
}

#[tokio::test]
async fn a_deletion_closes_a_ticket_in_any_state_and_it_is_ready_no_more() {
    let world = World::new();
    let (linear, mut polling) = (&world.fakes.linear, polling(&world));
    linear.make_ready(7);
    linear.create(8, "Export", "", &[], Column::InProgress);
    let deleted = as_webhooks(&[linear.delete(7), linear.delete(8)]);
    assert!(deleted.iter().all(|trigger| matches!(trigger, Trigger::Closed { .. })));
    assert_eq!(polling.next().await, deleted);
    assert_eq!((polling.next().await, polling.poller.ready_tickets().await), (vec![], Ok(vec![])));
}

#[test]
fn a_move_to_another_team_closes_the_former_key_and_tidying_up_closes_nothing() {
    let heard_with = |action: &str, old_values: Value, field: &str, value: Value| {
        let mut payload: Value = serde_json::from_slice(&minimal(SystemClock.now()).body).unwrap();
        (payload["action"], payload["updatedFrom"], payload["data"][field]) = (action.into(), old_values, value);
        heard(&Delivery::from_linear(payload.to_string()))
    };
    let former = json!(["WEB-2", "SHOP-7"]);
    let moved =
        heard_with("update", json!({"teamId": "shop", "stateId": "todo"}), "previousIdentifiers", former.clone());
    assert!(matches!(moved, Some(Trigger::Closed { target, .. }) if target == Target::Key("SHOP-7".parse().unwrap())));
    let later = heard_with("update", json!({"stateId": "todo"}), "previousIdentifiers", former);
    assert!(matches!(later, Some(Trigger::Ready { .. })));
    assert_eq!(heard_with("remove", Value::Null, "autoArchivedAt", json!("2030-01-01T00:00:00Z")), None);
}

#[test]
fn a_delivery_counts_only_near_its_signed_time() {
    let sent_at = Timestamp(1_800_000_000_000);
    let delivery = minimal(sent_at);
    let decode_at = |offset: i64| linear_webhook().decode(&delivery, &delivery.body, Timestamp(sent_at.0 + offset));
    for offset in [-3_600_000, 3_600_000] {
        let Ok(Decoded::Trigger { trigger, .. }) = decode_at(offset) else { panic!("refused at {offset}") };
        assert!(matches!(*trigger, Trigger::Ready { at, .. } if at == sent_at));
        assert!(matches!(decode_at(offset + offset.signum()), Err(Rejection::Unauthorized(_))));
    }
    for unstamped in [Delivery::from_linear("{}"), minimal(Timestamp(i64::MIN))] {
        assert!(matches!(decode(&linear_webhook(), &unstamped), Err(Rejection::Unauthorized(_))));
    }
}

#[test]
fn unsigned_unusable_and_foreign_deliveries_are_told_apart() {
    let genuine = minimal(SystemClock.now());
    for secret in [None, Some("another secret".into())] {
        let webhook = LinearWebhook::new(secret, ready_state(), HOUR, HOUR);
        assert!(matches!(decode(&webhook, &genuine), Err(Rejection::Unauthorized(_))));
    }
    for unusable in [genuine.clone().with_header("linear-delivery", None), Delivery::from_linear("{\"type\":")] {
        assert!(matches!(decode(&linear_webhook(), &unusable), Err(Rejection::Malformed(_))));
    }
    for (from, to) in
        [("\"Issue\"", "\"Comment\""), ("\"update\"", "\"set\""), ("B2B-1", "../1"), ("\"Export\"", "7"), ("an-id", "")]
    {
        assert_eq!(
            heard(&Delivery::from_linear(String::from_utf8_lossy(&genuine.body).replace(from, to))),
            None,
            "{to}"
        );
    }
}

#[tokio::test]
async fn a_poll_finds_once_and_in_order_what_the_webhooks_would_have_said() {
    let world = World::new();
    let (linear, mut polling) = (&world.fakes.linear, polling(&world));
    (1..=4).for_each(|number| drop(linear.make_ready(number)));
    linear.move_to(1, Column::InProgress, Integration);
    linear.move_to(2, Column::Done, Integration);
    let lost = [
        linear.create(8, "Export", "Orders", &["spec-approval"], Column::Ready),
        linear.move_to(3, Column::Canceled, Member),
        linear.make_ready(7),
        linear.move_to(4, Column::Done, Member),
    ];
    linear.comment(7, "A comment updates the ticket", Member);
    assert_eq!(polling.next().await, as_webhooks(&lost));
    assert_eq!(polling.next().await, []);

    for pause in [HOUR / 60, 24 * HOUR] {
        world.fakes.let_pass(pause);
        linear.edit(7, "An edit runs nothing again", Member);
        assert_eq!(polling.next().await, []);
    }
    let again = [linear.make_ready(7)];
    assert_eq!(polling.next().await, as_webhooks(&again));
}

#[tokio::test]
async fn an_old_ready_ticket_is_not_run_by_an_edit() {
    let world = World::new();
    let linear = &world.fakes.linear;
    world.fakes.long_ago(|| [linear.make_ready(7), linear.create(8, "Export", "", &[], Column::Ready)]);
    let mut polling = polling(&world);
    for number in [7, 8] {
        linear.edit(number, "Tidied up", Member);
    }
    assert_eq!(polling.next().await, []);
}

#[tokio::test]
async fn text_that_an_integration_wrote_after_the_move_is_not_run() {
    let world = World::new();
    let (linear, mut polling) = (&world.fakes.linear, polling(&world));
    for (number, by) in [(7, Member), (8, Integration)] {
        linear.make_ready(number);
        linear.edit(number, &format!("By {by:?}"), by);
    }
    let triggers = polling.next().await;
    assert!(
        matches!(&triggers[..], [Trigger::Ready { brief, .. }] if brief.description == "By Member"),
        "{triggers:?}"
    );
}

#[tokio::test]
async fn a_history_that_lags_behind_its_ticket_is_read_again() {
    let world = World::new();
    let mut polling = polling(&world);
    let lost = [world.fakes.linear.make_ready(7)];
    world
        .fakes
        .fail(Fault::on(&[r#""operationName":"Tickets""#]).answer(200, json!({"data": {"issues": {"nodes": []}}})));
    assert_eq!(polling.next().await, []);
    assert_eq!(polling.next().await, as_webhooks(&lost));
}

#[tokio::test]
async fn many_tickets_are_all_found_and_then_a_poll_is_two_requests() {
    let world = World::new();
    let mut polling = polling(&world);
    let lost: Vec<_> = (1..=260).map(|number| world.fakes.linear.make_ready(number)).collect();
    assert_eq!(polling.next().await, as_webhooks(&lost));
    world.fakes.let_pass(HOUR);
    world.fakes.linear.make_ready(1);
    assert_eq!(polling.next().await.len(), 1);
    assert_eq!(polling.next().await, []);

    let before = world.requests();
    for _ in 0..5 {
        assert_eq!(polling.next().await, []);
    }
    assert_eq!(world.requests() - before, 10);
    assert!(polling.cursor.unwrap().len() < 500);
}

#[tokio::test]
async fn the_check_names_a_state_that_tickets_cannot_be_moved_to() {
    let world = World::new();
    for (name, is_usable) in [("in review", true), ("In Reveiw", false), ("Done", false)] {
        let linear = world.linear.clone().with_states([(TicketPhase::InReview, name.into())].into(), ready_state());
        match linear.poller(ready_state(), [TEAM.parse().unwrap()]).check().await {
            Ok(()) => assert!(is_usable, "{name}"),
            Err(lack) => assert!(!is_usable && lack.message.contains(name) && lack.message.contains("In Review")),
        }
    }
}

#[tokio::test]
async fn a_move_that_the_history_leaves_out_or_folds_is_found() {
    let world = World::new();
    let linear = &world.fakes.linear;
    linear.fold_history();
    world.fakes.long_ago(|| linear.create(8, "Old", "", &[], Column::Backlog));
    linear.edit(8, "Edited just before the first poll", Member);
    linear.create(7, "New", "", &[], Column::Backlog);
    world.fakes.wait_for_real_time().await;
    let mut polling = polling(&world);
    // The second time, as after a run that stopped early.
    for _ in 0..2 {
        let lost = [linear.make_ready(7), linear.make_ready(8)];
        assert_eq!(polling.next().await, as_webhooks(&lost));
    }
}

#[tokio::test]
async fn the_check_finds_a_key_that_may_only_read() {
    let world = World::new();
    assert_eq!(polling(&world).poller.check().await, Ok(()));
    world.fakes.linear.make_key_read_only();
    assert!(polling(&world).poller.check().await.is_err_and(|lack| lack.message.contains("write")));
}

#[tokio::test]
async fn an_integrations_ticket_starts_once_a_member_is_on_record_as_moving_it() {
    let world = World::new();
    let (linear, mut polling) = (&world.fakes.linear, polling(&world));
    linear.fold_history();
    linear.create(7, "From Slack", "", &[], Column::Backlog);
    linear.set_creator(7, Integration);
    linear.make_ready(7);
    assert_eq!(polling.next().await, []);
    world.fakes.let_pass(4 * crate::MINUTE);
    linear.make_ready(7);
    assert!(matches!(&polling.next().await[..], [Trigger::Ready { by, .. }] if by == MEMBER_ID));
}
