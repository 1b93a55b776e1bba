//! How GitLab's errors are classed and explained, and where the token may go.

use caf_adapters::gitlab::GitLab;
use caf_adapters::web::Http;
use caf_domain::FailureKind::{self, Refused, Transient};
use caf_domain::RepoName;
use caf_fixtures::services::gitlab::{OWNER, READY_LABEL, WRITER, user_id};
use caf_fixtures::services::{Fault, GITLAB_TOKEN};
use caf_ports::{Clock, Comments, GitHost, Poller, SystemClock};

use super::{World, shop};
use crate::MINUTE;

#[tokio::test]
async fn a_failed_look_up_is_never_a_no_and_names_its_cure() {
    let world = World::new();
    let issue = world.open_issue();
    for (status, body, kind, words) in [
        (401, r#"{"error": "invalid_token", "error_description": "Token is expired."}"#, Transient, "make a new one"),
        (403, r#"{"error": "insufficient_scope"}"#, Refused, "the api scope"),
        (403, r#"{"message": "403 Forbidden"}"#, Refused, "the Developer role"),
        (403, "<html>", Transient, "HTTP 403"),
        (404, r#"{"message": "404 Project Not Found"}"#, Refused, "repoCloneUrl"),
        (404, "<html>", Refused, "gitlab.apiUrl"),
        (400, r#"{"message": {"title": ["is too long", "is odd"]}}"#, Refused, "title is too long, is odd"),
        (409, r#"{"message": ["Try again"]}"#, Transient, "Try again"),
        (502, "", Transient, "HTTP 502"),
        (200, "<html>", Transient, "could not be read"),
    ] {
        world.fakes.fail(Fault::on(&["/members/"]).answer(status, body));
        let failure = world.gitlab.is_writer(&issue, &user_id(WRITER).to_string()).await.unwrap_err();
        assert!(failure.kind == kind && failure.message.contains(words), "{failure:?}");
    }
}

#[tokio::test]
async fn nothing_is_asked_while_a_rate_limit_lasts() {
    let world = World::new();
    world.fakes.fail(Fault::on(&[]).answer(429, "Retry later").header("retry-after", 600));
    for _ in 0..2 {
        let kind = world.gitlab.pull(&shop(), 1).await.unwrap_err().kind;
        assert!(matches!(kind, FailureKind::Limited { until } if until > Some(SystemClock.now() + 5 * MINUTE)));
    }
    assert_eq!(world.requests(), 1);
}

#[tokio::test]
async fn the_token_follows_no_redirect_or_link_to_another_origin() {
    let (world, other) = (World::new(), World::new());
    let (issue, elsewhere) = (world.open_issue(), other.fakes.gitlab_api_url() + "/user");
    world.fakes.fail(Fault::on(&[]).answer(301, "").header("location", &elsewhere));
    assert_eq!(world.gitlab.list(&issue).await.unwrap_err().kind, Refused);
    let next_page = Fault::on(&[]).answer(200, "[]").header("x-next-page", 2);
    world.fakes.fail(next_page.header("link", format!(r#"<{elsewhere}>; rel="next""#)));
    assert_eq!(world.gitlab.list(&issue).await, Ok(vec![]));
    assert_eq!((world.requests(), other.requests()), (3, 0));
}

#[test]
fn plain_http_is_for_loopback_alone() {
    let refusal = GitLab::new(
        &Http::default(),
        "http://gitlab.example/api/v4",
        &GITLAB_TOKEN.into(),
        caf_fixtures::services::gitlab::READY_LABEL,
    )
    .err()
    .unwrap();
    assert!(refusal.message.starts_with("gitlab.apiUrl must start with https://"), "{refusal}");
}

#[tokio::test]
async fn checks_only_read_and_say_what_to_fix() {
    let world = World::new();
    let (gitlab, poller) = (&world.gitlab, world.poller());
    let says = |result: caf_ports::Result<()>, words| {
        assert!(result.as_ref().is_err_and(|it| it.kind == Refused && it.message.contains(words)), "{result:?}");
    };
    assert_eq!((gitlab.check(&shop(), "main").await, poller.check().await), (Ok(()), Ok(())));

    says(gitlab.check(&shop(), "release/1").await, "baseBranch");
    says(gitlab.check(&RepoName::on_host("gitlab", "acme/other").unwrap(), "main").await, "repoCloneUrl");
    world.fakes.fail(Fault::on(&["/personal_access_tokens/"]).answer(200, r#"{"scopes": ["read_api"]}"#));
    says(poller.check().await, "the api scope");
    world.fake.delete_label(READY_LABEL);
    says(poller.check().await, "gitlab.readyLabel");
    world.fake.set_access_level(OWNER, 20);
    says(gitlab.check(&shop(), "main").await, "the Developer role");
    assert!(world.fakes.requests().iter().all(|request| request.method == "GET"));
}
