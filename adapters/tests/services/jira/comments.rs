use caf_domain::{UniqueId, Voice};
use caf_fixtures::services::Fault;
use caf_fixtures::services::jira::{Actor, document};
use caf_ports::Comments;
use serde_json::json;

use super::Site;

#[tokio::test]
async fn cafs_comment_shows_no_mark_and_a_copy_of_its_property_does_not_pass_for_it() {
    let site = Site::new();
    let (issue, id) = (site.issue(), UniqueId::derive("outcome"));
    let posted = site.jira.post(&issue, id, "Done").await.unwrap();
    let own = site.people.comments(7).remove(0);
    assert_eq!(own.body, document("Done"));
    assert_eq!(own.properties[1], json!({"key": "sd.public.comment", "value": {"internal": true}}));
    site.people.comment_with(7, own.body, own.properties, Actor::Colleague);
    site.people.comment(7, "Done", Actor::Member);

    let voices: Vec<_> = site.jira.list(&issue).await.unwrap().iter().map(|comment| comment.voice).collect();
    assert_eq!(voices, [Voice::Caf, Voice::Person, Voice::Person]);
    assert_eq!(site.jira.find(&issue, id).await.unwrap(), [posted]);
}

#[tokio::test]
async fn a_comment_whose_answer_was_lost_is_found() {
    let site = Site::new();
    let (issue, id) = (site.issue(), UniqueId::derive("outcome"));
    site.fakes.fail(Fault::on(&["POST", "/comment"]).after_effect());
    site.jira.post(&issue, id, "Done").await.unwrap_err();
    assert_eq!(site.jira.find(&issue, id).await.unwrap()[0].0, site.people.comments(7)[0].id);
}

#[tokio::test]
async fn only_human_members_are_writers() {
    let site = Site::new();
    let issue = site.issue();
    for (actor, voice, is_writer) in [
        (Actor::Colleague, Voice::Person, true),
        (Actor::App, Voice::Bot, false),
        (Actor::Customer, Voice::Bot, false),
        (Actor::Outsider, Voice::Person, false),
    ] {
        site.people.comment(7, "Do it", actor);
        let comment = site.jira.list(&issue).await.unwrap().pop().unwrap();
        assert_eq!((comment.voice, site.jira.is_writer(&issue, &comment.author).await), (voice, Ok(is_writer)));
    }
    let member = Actor::Member.account_id();
    for nobody in ["", "gone", &format!("x&accountId={member}")] {
        assert_eq!(site.jira.is_writer(&issue, nobody).await, Ok(false), "{nobody}");
    }
    let member = Actor::Colleague.account_id();
    let former =
        json!({"accountId": member, "accountType": "atlassian", "active": false, "applicationRoles": {"size": 1}});
    site.fakes.fail(Fault::on(&["/user"]).answer(200, former));
    assert_eq!(site.jira.is_writer(&issue, &member).await, Ok(false));
    site.fakes.fail(Fault::on(&["/user"]));
    assert!(site.jira.is_writer(&issue, &member).await.is_err());
}

#[tokio::test]
async fn a_comment_is_edited_aloud_where_the_account_may_not_do_it_quietly() {
    let site = Site::new();
    let (issue, id) = (site.issue(), UniqueId::derive("progress"));
    let posted = site.jira.post(&issue, id, "Planning").await.unwrap();
    site.fakes.fail(Fault::on(&["PUT", "notifyUsers"]).answer(403, ""));
    site.jira.edit(&issue, &posted, id, "Done").await.unwrap();
    assert_eq!(site.people.comments(7)[0].body, document("Done"));
}
