//! Which deliveries are genuine, and what each triggers.

use caf_adapters::gitlab::GitLabWebhook;
use caf_domain::{Trigger, UniqueId, Voice};
use caf_fixtures::services::gitlab::{BOT, GUEST, On, READY_LABEL, WRITER, user_id};
use caf_fixtures::services::{Delivery, GITLAB_SIGNING_TOKEN};
use caf_ports::{Comments, Decoded, Headers, Rejection, Webhook};

use super::{ISSUE, World, heard, webhook};
use crate::{BRANCH, HOUR, MINUTE, decode, trigger};

fn is_rejected(webhook: &GitLabWebhook, delivery: &Delivery) -> bool {
    matches!(decode(webhook, delivery), Err(Rejection::Unauthorized(_)))
}

#[test]
fn only_the_secret_token_itself_passes() {
    let ready = World::new().fake.make_ready(7);
    for token in [None, Some(""), Some("made-up"), Some("made-up-gitlab-webhook-secreT")] {
        let delivery = ready.clone().with_header("x-gitlab-token", token);
        assert!(is_rejected(&webhook(), &delivery));
        for no_secret in [None, Some("".into())] {
            assert!(is_rejected(&GitLabWebhook::new(no_secret, READY_LABEL, HOUR), &delivery));
        }
    }
}

#[test]
fn a_signing_token_requires_a_signature_of_id_time_and_body() {
    let (world, webhook) = (World::new(), GitLabWebhook::new(Some(GITLAB_SIGNING_TOKEN.into()), READY_LABEL, HOUR));
    let unsigned = world.fake.make_ready(8).with_header("x-gitlab-token", Some(GITLAB_SIGNING_TOKEN));
    world.fake.upgrade();
    let signed = world.fake.make_ready(7);
    let among_others = format!("v2,x v1,AAAA {}", signed.get("webhook-signature").unwrap());
    assert!(trigger(&webhook, &signed.clone().with_header("webhook-signature", Some(&among_others))).is_some());

    let mut altered = signed.clone();
    altered.body.push(b' ');
    let [other_id, other_time] =
        ["webhook-id", "webhook-timestamp"].map(|name| signed.clone().with_header(name, Some("1")));
    assert!([unsigned, altered, other_id, other_time].iter().all(|delivery| is_rejected(&webhook, delivery)));
}

#[test]
fn a_delivery_with_no_idempotency_key_has_an_id_of_its_own() {
    let world = World::new();
    let id = |delivery: &Delivery| match decode(&webhook(), &delivery.clone().with_header("idempotency-key", None)) {
        Ok(Decoded::Trigger { delivery_id, .. }) => delivery_id,
        other => panic!("no trigger: {other:?}"),
    };
    let (first, second) = (world.fake.make_ready(7), world.fake.make_ready(8));
    assert_eq!(id(&first), id(&first));
    assert_ne!(id(&first), id(&second));
    assert_ne!(id(&first), id(&first.clone().with_header("x-gitlab-event-uuid", Some("another"))));
}

#[tokio::test]
async fn what_is_genuine_but_no_trigger_is_ignored() {
    let world = World::new();
    let fake = &world.fake;
    fake.make_ready(7);
    fake.comment(ISSUE, "Hello", WRITER);
    let note = fake.notes(ISSUE)[0].id;
    world.repo.push(BRANCH, &[("export.txt", "row\n")]);
    let ignored = [
        Delivery::from_gitlab("Issue Hook", b"\xff{".to_vec()),
        Delivery::from_gitlab("Wiki Page Hook", "[]"),
        fake.label(7, "bug", WRITER),
        fake.edit_issue(7, "Export all orders", "Changed", WRITER),
        fake.edit_note(note, "/caf-cancel"),
        fake.comment_internally(ISSUE, "/caf-steer Use the hidden key", WRITER),
        fake.unlabel(7, READY_LABEL, WRITER),
        fake.open_task(8, "A task"),
        fake.label(8, READY_LABEL, WRITER),
        fake.comment(On::Issue(8), "/caf-cancel", WRITER),
        fake.open_merge_request(BRANCH, None, WRITER).1,
        fake.pushed(BRANCH),
    ];
    assert_eq!(ignored.iter().find_map(heard), None);
    fake.close(ISSUE, WRITER);
    assert_eq!(heard(&fake.label(7, READY_LABEL, WRITER)), None);
}

#[test]
fn a_new_issue_with_the_label_in_any_case_is_ready_in_its_authors_name() {
    let opened = World::new().fake.open_labelled_issue(7, "Export orders", "", &["Ready-For-AI"], GUEST);
    assert!(matches!(heard(&opened), Some(Trigger::Ready { by, .. }) if by == user_id(GUEST).to_string()));
}

#[tokio::test]
async fn notes_of_caf_and_of_bots_are_no_persons() {
    let world = World::new();
    world.gitlab.post(&world.open_issue(), UniqueId::derive("note"), "/caf-cancel").await.unwrap();
    let deliveries = [world.fake.all_echoes().remove(0), world.fake.comment(ISSUE, "/caf-cancel", BOT)];
    let voices = deliveries.map(|delivery| match heard(&delivery) {
        Some(Trigger::IssueComment { comment, .. }) => comment.voice,
        other => panic!("no comment: {other:?}"),
    });
    assert_eq!(voices, [Voice::Caf, Voice::Bot]);
}

#[test]
fn a_label_that_is_delivered_late_is_still_dated_within_its_minute() {
    let ready = World::new().fake.make_ready(7);
    let labelled = heard(&ready).unwrap().at().unwrap();
    let Ok(Decoded::Trigger { trigger, .. }) = webhook().decode(&ready, &ready.body, labelled + HOUR) else {
        panic!("no trigger")
    };
    assert!(trigger.at().unwrap() < labelled + 2 * MINUTE);
}
