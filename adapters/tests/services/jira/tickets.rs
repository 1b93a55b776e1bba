//! What the tracker contract leaves to Jira: workflows, kinds of links, and strangers' files.

use caf_adapters::jira::Workflow;
use caf_domain::{FailureKind, TicketPhase};
use caf_fixtures::services::Fault;
use caf_fixtures::services::jira::{Actor, Status};
use caf_ports::Tracker;
use serde_json::json;

use super::{Site, workflow};

#[tokio::test]
async fn a_status_that_is_not_offered_or_would_be_a_trigger_is_refused() {
    let site = Site::new();
    let issue = site.issue();
    let review_in = |status: &str| {
        site.client_with(Workflow { states: [(TicketPhase::InReview, status.into())].into(), ..workflow() })
    };
    let jira = review_in("Doing");
    assert_eq!(jira.show_phase(&issue, TicketPhase::NeedsPerson).await, Ok(()));
    assert!(site.fakes.requests().is_empty());
    for trigger in [Status::Ready, Status::Done] {
        let moved = review_in(trigger.name()).show_phase(&issue, TicketPhase::InReview).await;
        assert_eq!(moved.unwrap_err().kind, FailureKind::Refused);
    }
    let offer = json!({"transitions": [{"id": "2", "to": {"id": "3", "name": "In Progress"}}]});
    site.fakes.fail(Fault::on(&["/transitions"]).answer(200, offer));
    insta::assert_snapshot!(jira.show_phase(&issue, TicketPhase::InReview).await.unwrap_err(), @r#"SHOP-7 cannot go from "To Do" to "Doing". Ready and closed ones aside, Jira offers ["In Progress"]. Check jira.states, the workflow, and that JIRA_EMAIL may transition tickets."#);
    assert_eq!(site.people.status(7), Status::ToDo);
}

#[tokio::test]
async fn a_long_title_still_links() {
    let site = Site::new();
    assert_eq!(site.jira.link_pull(&site.issue(), "https://git.example/pull/1", &"😀".repeat(256)).await, Ok(()));
}

#[tokio::test]
async fn a_renamed_blocks_link_blocks_and_other_kinds_do_not() {
    let site = Site::new();
    let link = |key, name, inward| {
        let other = json!({"id": "1", "key": key, "fields": {"status": {"id": "1", "name": "To Do"}}});
        json!({"type": {"name": name, "inward": inward}, "inwardIssue": other})
    };
    let links = [
        link("A-1", "Blocks", "waits for"),
        link("A-2", "Blocker", "is blocked by"),
        link("A-3", "Relates", "relates to"),
    ];
    site.fakes.fail(Fault::on(&[]).answer(200, json!({"id": "7", "key": "SHOP-7", "fields": {"issuelinks": links}})));
    let blockers = site.jira.blockers(&site.issue()).await.unwrap();
    assert_eq!(blockers.iter().map(|blocker| &blocker.name).collect::<Vec<_>>(), ["A-1", "A-2"]);
}

#[tokio::test]
async fn a_customers_file_is_fetched_only_if_the_description_showed_it() {
    let site = Site::new();
    let issue = site.issue();
    for (name, bytes) in [("cart.png", "shown"), ("log.txt", "shown too"), ("cart.png", "swapped"), ("See", "added")] {
        site.people.attach(7, name, bytes.as_bytes(), Actor::Customer);
    }
    let fetched = site.jira.attachments(&issue, "See [attachment: cart.png] and [^log.txt]").await.unwrap();
    let fetched: Vec<_> = fetched.iter().map(|file| (&*file.name, file.bytes.as_deref().ok())).collect();
    let expected =
        [("cart.png", Some(&b"shown"[..])), ("log.txt", Some(b"shown too")), ("2 from outside the team", None)];
    assert_eq!(fetched, expected);
}
