use caf_adapters::jira::{JiraWebhook, Workflow};
use caf_domain::{Target, TicketPhase, Timestamp, Trigger};
use caf_fixtures::services::jira::{Actor, Status, document};
use caf_fixtures::services::{Delivery, Fault};
use caf_ports::{Decoded, Headers, Poller, Rejection};
use serde_json::{Value, json};

use super::{Site, poller, webhook, workflow};
use crate::{HOUR, MINUTE, decode};

fn altered(delivery: &Delivery, pointer: &str, value: Value) -> Delivery {
    let mut payload: Value = serde_json::from_slice(&delivery.body).unwrap();
    *payload.pointer_mut(pointer).unwrap() = value;
    Delivery::from_jira(payload.to_string())
}

#[test]
fn only_a_signed_delivery_with_an_id_passes() {
    let (site, hook) = (Site::new(), webhook("https://shop.example"));
    let genuine = site.people.make_ready(7);
    let id = genuine.get("x-atlassian-webhook-identifier").unwrap();
    assert!(matches!(decode(&hook, &genuine), Ok(Decoded::Trigger { delivery_id, .. }) if delivery_id == id));

    let bare = genuine.get("x-hub-signature").unwrap().strip_prefix("sha256=");
    let mut changed = genuine.clone();
    changed.body.push(b' ');
    for forged in [
        changed,
        genuine.clone().with_header("x-hub-signature", None),
        genuine.clone().with_header("x-hub-signature", bare),
    ] {
        assert!(matches!(decode(&hook, &forged), Err(Rejection::Unauthorized(_))));
    }
    let with = |secret: Option<&str>| {
        JiraWebhook::new(secret.map(Into::into), "https://shop.example".parse().unwrap(), "Ready", HOUR)
    };
    assert!(matches!(decode(&with(None), &genuine), Err(Rejection::Unauthorized(_))));
    let nameless = genuine.with_header("x-atlassian-webhook-identifier", None);
    assert!(matches!(decode(&hook, &nameless), Err(Rejection::Malformed(_))));

    // Atlassian's own example gets past the signature, and is then no JSON.
    let signature = "sha256=a4771c39fbe90f317c7824e83ddef3caae9cb3d976c214ace1f2937e133263c9";
    let example = Delivery::from_jira("Hello World!").with_header("x-hub-signature", Some(signature));
    assert!(matches!(decode(&with(Some("It's a Secret to Everybody")), &example), Err(Rejection::Malformed(_))));
}

#[tokio::test]
async fn a_ticket_created_ready_and_cancelled_by_a_rule_is_heard_alike_both_ways() {
    let site = Site::new();
    let mut polling = site.polling();
    let created = site.people.create(7, "Export", document("As CSV."), &["spec-approval"], Status::Ready);
    let ready = site.heard(&created).unwrap();
    let Trigger::Ready { brief, by, .. } = &ready else { panic!("not ready: {ready:?}") };
    assert_eq!(brief.url, Some(format!("{}/browse/SHOP-7", site.fakes.jira_site_url())));
    assert_eq!(
        (&brief.labels, by, brief.author.as_ref()),
        (&vec!["spec-approval".into()], &Actor::Member.account_id(), Some(by))
    );
    assert_eq!(polling.next().await, [ready]);

    let closed = site.heard(&site.people.move_to(7, Status::Cancelled, Actor::App)).unwrap();
    assert!(matches!(closed, Trigger::Closed { .. }));
    assert_eq!(polling.next().await, [closed]);
    assert!(matches!(site.heard(&site.people.delete(7)), Some(Trigger::Closed { .. })));
}

#[test]
fn a_move_to_another_project_closes_the_ticket_under_its_former_key() {
    let site = Site::new();
    let change = json!({"field": "Key", "fieldtype": "jira", "fromString": "WEB-3", "toString": "SHOP-7"});
    let heard = site.heard(&altered(&site.people.make_ready(7), "/changelog/items", json!([change])));
    let Some(Trigger::Closed { target, issue, .. }) = heard else { panic!("not closed: {heard:?}") };
    assert_eq!((target, issue.id), (Target::Key("WEB-3".parse().unwrap()), site.people.id(7)));
}

#[test]
fn nothing_but_a_move_of_the_status_triggers() {
    let site = Site::new();
    let ready = site.people.make_ready(7);
    for delivery in [
        site.people.edit(7, "As JSON.", Actor::Member),
        site.people.move_to(7, Status::InProgress, Actor::Member),
        altered(&ready, "/changelog", Value::Null),
        altered(&ready, "/changelog/items/0/fieldtype", json!("custom")),
        altered(&ready, "/changelog/items/0/to", json!("99")),
        altered(&ready, "/webhookEvent", json!("comment_created")),
        altered(&ready, "/issue/key", json!("../SHOP-7")),
    ] {
        assert_eq!(site.heard(&delivery), None, "{}", String::from_utf8_lossy(&delivery.body));
    }
    let translated = altered(&ready, "/issue/fields/status/name", json!("Bereit"));
    assert_eq!(site.heard(&translated).unwrap(), site.heard(&ready).unwrap());
}

#[tokio::test]
async fn a_poll_reads_the_ticket_as_it_stood_at_its_move_however_long_the_changelog() {
    let site = Site::new();
    let mut polling = site.polling();
    let ready = site.heard(&site.people.make_ready(7)).unwrap();
    (0..120).for_each(|number| drop(site.people.edit(7, &format!("Rewrite {number}"), Actor::Customer)));
    assert_eq!(polling.next().await, [ready]);
}

#[tokio::test]
async fn an_edit_runs_no_ticket_again_and_an_idle_poll_is_one_request() {
    let site = Site::new();
    site.fakes.long_ago(|| site.people.make_ready(1));
    let mut polling = site.polling();
    site.people.make_ready(7);
    assert_eq!(polling.next().await.len(), 1);
    for pause in [MINUTE, 2 * HOUR, 2 * HOUR] {
        site.fakes.let_pass(pause);
        site.people.edit(1, "As JSON.", Actor::Member);
        site.people.comment(7, "Nice.", Actor::Member);
        assert_eq!(polling.next().await, []);
        let before = site.fakes.requests().len();
        assert_eq!(polling.next().await, []);
        assert_eq!(site.fakes.requests().len(), before + 1);
    }
}

#[tokio::test]
async fn a_lagging_index_delays_a_trigger_and_neither_loses_nor_invents_one() {
    let site = Site::new();
    let mut polling = site.polling();
    for number in [1, 2] {
        site.people.make_ready(number);
    }
    site.people.let_index_lag(true);
    site.people.move_to(1, Status::ToDo, Actor::Member);
    site.people.delete(2);
    let late = site.heard(&site.people.make_ready(3)).unwrap();
    assert_eq!(polling.next().await, []);

    // The index has a later change before it has the earlier one.
    site.fakes.let_pass(20 * MINUTE);
    let Some(later @ Trigger::Ready { at, .. }) = site.heard(&site.people.make_ready(4)) else { panic!("not ready") };
    let found = json!({"id": site.people.id(4), "key": "SHOP-4", "fields": {"updated": at.to_string()}});
    site.fakes.fail(Fault::on(&["search/jql"]).answer(200, json!({"issues": [found]})));
    assert_eq!(polling.next().await, [later]);
    site.people.let_index_lag(false);
    assert_eq!(polling.next().await, [late]);
}

#[tokio::test]
async fn an_outage_fails_the_poll_but_one_refused_ticket_holds_up_no_other() {
    let site = Site::new();
    let [ready, _] = [7, 8].map(|number| site.heard(&site.people.make_ready(number)).unwrap());
    let (poller, changelog) = (poller(&site.jira), format!("{}/changelog", site.people.id(8)));
    site.fakes.fail(Fault::on(&[&changelog]));
    assert!(poller.poll(Timestamp(0), None).await.is_err());
    site.fakes.fail(Fault::on(&[&changelog]).answer(403, ""));
    assert_eq!(poller.poll(Timestamp(0), None).await.unwrap().triggers, [ready]);
}

#[tokio::test]
async fn a_search_is_read_to_its_last_page_and_reported_oldest_first() {
    let site = Site::new();
    let mut polling = site.polling();
    let ready: Vec<_> = (1..=110).rev().filter_map(|number| site.heard(&site.people.make_ready(number))).collect();
    assert_eq!((ready.len(), polling.next().await), (110, ready));
}

#[tokio::test]
async fn a_wrong_status_stays_one_value_and_is_named_as_is_a_wrong_prefix() {
    let site = Site::new();
    let jira = site.client_with(Workflow { ready: r#"x" OR status = "To Do"#.into(), ..workflow() });
    let failure = poller(&jira).poll(Timestamp(0), None).await.unwrap_err();
    insta::assert_snapshot!(failure, @r#"Jira refused to search for tickets: The value 'x" OR status = "To Do' does not exist for the field 'status'."#);
    let failure = site.jira.poller(["WEB".parse().unwrap()]).poll(Timestamp(0), None).await.unwrap_err();
    assert!(failure.message.contains("ticketPrefix"), "{failure}");
}

#[tokio::test]
async fn tickets_that_were_ready_before_caf_came_are_listed() {
    let site = Site::new();
    let ready = site.fakes.long_ago(|| site.heard(&site.people.make_ready(7)));
    let Some(Trigger::Ready { target, brief, .. }) = ready else { panic!("not ready") };
    site.people.create(8, "Old", Value::Null, &[], Status::Done);
    assert_eq!(poller(&site.jira).ready_tickets().await, Ok(vec![(target, brief)]));
}

#[tokio::test]
async fn the_check_names_a_missing_status_and_a_lookup_that_is_refused() {
    let site = Site::new();
    assert_eq!(poller(&site.jira).check().await, Ok(()));
    let jira = site.client_with(Workflow { states: [(TicketPhase::InReview, "Done".into())].into(), ..workflow() });
    insta::assert_snapshot!(poller(&jira).check().await.unwrap_err(), @r#"The Jira project SHOP has no open status "Done". In jira.readyStatus and jira.states, name one of {"In Progress", "In Review", "Needs Input", "Ready for \"CAF\" \\ AI", "To Do"}."#);
    site.fakes.fail(Fault::on(&["/user"]).answer(403, ""));
    assert!(poller(&site.jira).check().await.unwrap_err().message.ends_with("Browse users and groups."));
}
