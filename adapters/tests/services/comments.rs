use caf_adapters::local::Local;
use caf_domain::{CommentId, FailureKind, Issue, PullThread, Thread, UniqueId, Voice};
use caf_fixtures::services::github::{FORMER_REPO, OWNER, WRITER};
use caf_fixtures::services::linear::Actor;
use caf_fixtures::services::{Fault, contract};
use caf_ports::Comments;

use crate::{BRANCH, World, shop};

#[tokio::test]
async fn a_github_issue_keeps_the_contract() {
    let world = World::new();
    let say = |body: &str| drop(world.fakes.github.comment(7, body, OWNER));
    contract::comments(&world.github, &world.github_issue(), say).await;
    assert!(world.fakes.github.comments(7)[1].reactions.contains("eyes"));
}

#[tokio::test]
async fn a_renamed_repository_keeps_the_contract_under_its_former_name() {
    let world = World::new();
    let issue = Issue { id: format!("{FORMER_REPO}#7"), ..world.github_issue() };
    contract::comments(&world.github, &issue, |body| drop(world.fakes.github.comment(7, body, WRITER))).await;
}

#[tokio::test]
async fn an_inline_thread_keeps_the_contract_whatever_other_threads_say() {
    let world = World::new();
    let github = &world.fakes.github;
    let number = github.open_pull(BRANCH, None, WRITER);
    let [root, other] = ["a.txt", "b.txt"].map(|path| github.comment_inline(number, path, "Why?", WRITER));
    let thread = PullThread { repo: shop(), number, root: Some(CommentId(root.to_string())) };
    let say = |body: &str| {
        github.reply(root, body, WRITER);
        github.reply(other, "Elsewhere", WRITER);
    };
    contract::comments(&world.github, &thread, say).await;
}

#[tokio::test]
async fn a_linear_ticket_keeps_the_contract() {
    let world = World::new();
    let say = |body: &str| drop(world.fakes.linear.comment(7, body, Actor::Member));
    contract::comments(&world.linear, &world.linear_issue(), say).await;
}

#[tokio::test]
async fn a_local_issue_keeps_the_contract() {
    let local = Local::new(|_| None);
    let issue = Local::issue(&"LOCAL-1".parse().unwrap());
    contract::comments(&local, &issue, |body| drop(local.say(Thread::Issue(issue.clone()), body))).await;
}

#[tokio::test]
async fn only_a_mark_on_the_last_line_from_the_tokens_account_is_found() {
    let world = World::new();
    let (issue, id, github) = (world.github_issue(), UniqueId::derive("outcome"), &world.fakes.github);
    let posted = world.github.post(&issue, id, "Done").await.unwrap();
    let raw = github.said(7).remove(0);
    let quoted: String = raw.lines().map(|line| format!("> {line}\n")).collect();
    github.comment(7, &format!("/caf-cancel\n\n{quoted}"), OWNER);
    github.comment(7, &format!("{raw}\n\nThat was wrong."), OWNER);
    github.comment(7, &format!("{}\r\n", raw.replace('\n', "\r\n")), "stranger");
    github.comment(7, "Coverage fell.", "ci[bot]");

    let listed = world.github.list(&issue).await.unwrap();
    let voices: Vec<_> = listed.iter().map(|comment| comment.voice).collect();
    assert_eq!(voices, [Voice::Caf, Voice::Person, Voice::Person, Voice::Caf, Voice::Bot]);
    assert_eq!(listed[3].body, "Done");
    assert_eq!(world.github.find(&issue, id).await.unwrap(), [posted]);
}

#[tokio::test]
async fn a_missing_user_is_no_writer_but_a_hidden_repository_is_an_error() {
    let world = World::new();
    let issue = world.github_issue();
    for person in ["Copilot", "stranger", "ci[bot]", "x/../dev", "dev/permission?"] {
        assert_eq!(world.github.is_writer(&issue, person).await, Ok(false), "{person}");
    }
    let hidden = Issue { id: "acme/hidden#7".into(), ..issue };
    let failure = world.github.is_writer(&hidden, WRITER).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Refused);
    insta::assert_snapshot!(failure, @"GitHub refused to look up a person's permission: Not Found. Check that it exists, and that GITHUB_TOKEN may see the repository.");
}

#[tokio::test]
async fn a_linear_comment_whose_answer_was_lost_is_not_doubled() {
    let world = World::new();
    let (issue, id) = (world.linear_issue(), UniqueId::derive("outcome"));
    world.fakes.fail(Fault::on(&["commentCreate"]).after_effect());
    assert_eq!(world.linear.post(&issue, id, "Done").await.unwrap_err().kind, FailureKind::Transient);
    let posted = world.linear.post(&issue, id, "Done").await.unwrap();
    assert_eq!(world.linear.find(&issue, id).await.unwrap(), [posted]);
    assert_eq!(world.fakes.linear.said(7), ["Done"]);
}

#[tokio::test]
async fn a_linear_integration_is_a_bot_and_no_writer() {
    let world = World::new();
    let issue = world.linear_issue();
    world.fakes.linear.comment(7, "Synced from a chat", Actor::Integration);
    let comment = world.linear.list(&issue).await.unwrap().remove(0);
    assert_eq!(comment.voice, Voice::Bot);
    assert_eq!(world.linear.is_writer(&issue, &comment.author).await, Ok(false));
}
