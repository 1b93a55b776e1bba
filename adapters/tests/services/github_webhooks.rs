use caf_adapters::github::GitHubWebhook;
use caf_domain::{Brief, CommentId, Target, Trigger, UniqueId, Voice};
use caf_fixtures::services::Delivery;
use caf_fixtures::services::github::{READY_LABEL, REPORTER, WRITER};
use caf_ports::{Comments, Decoded, Headers, Rejection};

use crate::{BRANCH, HOUR, World, decode, github_webhook, shop, trigger};

fn heard(delivery: &Delivery) -> Option<Trigger> {
    trigger(&github_webhook(), delivery)
}

#[test]
fn the_ready_label_in_any_letters_carries_the_ticket_as_json_or_form() {
    let world = World::new();
    let (issue, github) = (world.github_issue(), &world.fakes.github);
    github.edit_issue(7, "Export \"orders\"", "a+b & c=100% ✓");
    assert_eq!(heard(&github.label(7, "spec-approval", WRITER)), None);
    let delivery = github.label(7, "Ready-For-AI", WRITER);

    let Some(Trigger::Ready { target, brief, by, .. }) = heard(&delivery) else { panic!("not ready") };
    assert_eq!((target, by.as_str()), (Target::Numbered { repo: shop(), number: 7 }, WRITER));
    assert!(brief.url.as_ref().is_some_and(|url| url.ends_with("/acme/shop/issues/7")));
    let expected = Brief {
        issue,
        title: "Export \"orders\"".into(),
        description: "a+b & c=100% ✓".into(),
        labels: vec!["spec-approval".into(), "Ready-For-AI".into()],
        author: Some(REPORTER.into()),
        url: brief.url.clone(),
    };
    assert_eq!(brief, expected);
    assert_eq!(heard(&delivery.clone().into_form()), heard(&delivery));
    let id = delivery.get("x-github-delivery").unwrap();
    assert!(
        matches!(decode(&github_webhook(), &delivery), Ok(Decoded::Trigger { delivery_id, .. }) if delivery_id == id)
    );
}

#[test]
fn an_issues_id_is_in_lower_case() {
    let body =
        String::from_utf8(World::new().fakes.github.make_ready(7).body).unwrap().replace("acme/shop", "Acme/Shop");
    let heard = heard(&Delivery::from_github("issues", body));
    assert!(matches!(heard, Some(Trigger::Ready { brief, .. }) if brief.issue.id == "acme/shop#7"));
}

#[test]
fn closings_comments_and_replies_trigger_and_the_rest_does_not() {
    let world = World::new();
    let (issue, github) = (world.github_issue(), &world.fakes.github);
    let pull = github.open_pull(BRANCH, None, WRITER);
    let root = github.comment_inline(pull, "a.txt", "Why?", WRITER);

    assert!(
        matches!(heard(&github.comment(7, "Hi", WRITER)), Some(Trigger::IssueComment { issue: on, .. }) if on == issue)
    );
    assert!(
        matches!(heard(&github.comment(pull, "Hi", WRITER)), Some(Trigger::PullComment { number, .. }) if number == pull)
    );
    let reply = github.reply(root, "Fix it", WRITER);
    assert!(matches!(heard(&reply), Some(Trigger::Reply { root: to, .. }) if to == CommentId(root.to_string())));
    assert!(matches!(heard(&github.close(7, WRITER)), Some(Trigger::Closed { issue: closed, .. }) if closed == issue));

    let changed = |from: &str, to: &str| {
        Delivery::from_github("pull_request_review_comment", String::from_utf8_lossy(&reply.body).replace(from, to))
    };
    let ignored = [
        github.label(7, READY_LABEL, WRITER),
        github.reopen(7, WRITER),
        github.unlabel(7, READY_LABEL, WRITER),
        github.label(pull, READY_LABEL, WRITER),
        github.comment(pull, "x", WRITER).with_header("x-github-event", Some("workflow_job")),
        changed("\"created\"", "\"edited\""),
        changed("in_reply_to_id", "position"),
        Delivery::from_github("issues", r#"{"action": 7}"#),
    ];
    assert_eq!(ignored.map(|delivery| heard(&delivery)), [const { None }; 8]);
    assert_eq!(decode(&github_webhook(), &Delivery::from_github("ping", r#"{"zen": "Keep calm"}"#)), Ok(Decoded::Ping));
}

#[test]
fn a_deletion_or_a_transfer_closes_the_ticket_later_than_its_label() {
    let github = World::new().fakes.github;
    let Some(Trigger::Ready { target, brief, at: labelled, .. }) = heard(&github.make_ready(7)) else {
        panic!("not ready")
    };
    for action in ["deleted", "transferred"] {
        let Some(Trigger::Closed { target: which, issue, at }) = heard(&github.issue_gone(7, action, WRITER)) else {
            panic!("not closed")
        };
        assert_eq!((&which, &issue, at > labelled), (&target, &brief.issue, true));
    }
}

#[test]
fn githubs_documented_signature_is_accepted() {
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    let delivery = Delivery::from_github("ping", "Hello, World!").with_header("x-hub-signature-256", Some(signature));
    let webhook = GitHubWebhook::new(Some("It's a Secret to Everybody".into()), READY_LABEL, HOUR);
    assert_eq!(decode(&webhook, &delivery), Ok(Decoded::Ping));
}

#[test]
fn what_is_not_signed_with_the_secret_is_unauthorized() {
    let genuine = World::new().fakes.github.make_ready(7);
    let signature = genuine.get("x-hub-signature-256").unwrap();
    for wrong in [None, Some("sha256="), Some(&signature[..69]), Some(&signature[7..]), Some("sha256=é")] {
        let decoded = decode(&github_webhook(), &genuine.clone().with_header("x-hub-signature-256", wrong));
        assert!(matches!(decoded, Err(Rejection::Unauthorized(_))), "{wrong:?}");
    }
    let mut altered = genuine.clone();
    altered.body.push(b' ');
    assert!(matches!(decode(&github_webhook(), &altered), Err(Rejection::Unauthorized(_))));
    for secret in [None, Some("".into())] {
        let decoded = decode(&GitHubWebhook::new(secret, READY_LABEL, HOUR), &genuine);
        assert_eq!(decoded, Err(Rejection::Unauthorized("No webhook secret is configured")));
    }
}

#[test]
fn what_is_signed_but_unusable_is_malformed() {
    let genuine = World::new().fakes.github.make_ready(7);
    for delivery in [
        genuine.clone().with_header("x-github-delivery", None),
        genuine.clone().with_header("x-github-delivery", Some(&"9".repeat(129))),
        genuine.clone().with_header("content-type", Some("Application/X-WWW-Form-Urlencoded; charset=utf-8")),
        Delivery::from_github("issues", &genuine.body[..40]),
        Delivery::from_github("issues", b"\xff"),
    ] {
        assert!(matches!(decode(&github_webhook(), &delivery), Err(Rejection::Malformed(_))), "{:?}", delivery.headers);
    }
}

#[tokio::test]
async fn cafs_own_comment_comes_back_in_its_own_voice() {
    let (sender, mut received) = tokio::sync::mpsc::unbounded_channel();
    let take = async move |body: axum::body::Bytes| sender.send(body).unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let world = World::new();
    world.fakes.send_webhooks_to(listener.local_addr().unwrap().port());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/webhooks/github", axum::routing::post(take))).into_future(),
    );

    world.github.post(&world.github_issue(), UniqueId::derive("hint"), "/caf-review starts one").await.unwrap();
    let echo = tokio::time::timeout(2 * crate::MINUTE, received.recv()).await.unwrap().unwrap();
    let heard = heard(&Delivery::from_github("issue_comment", echo));
    assert!(matches!(heard, Some(Trigger::IssueComment { comment, .. }) if comment.voice == Voice::Caf));
    assert_eq!(world.fakes.github.make_ready(7).send().await, Some(200));
}
