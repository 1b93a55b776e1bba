use std::time::Duration;

use caf_adapters::github::GitHub;
use caf_adapters::linear::Linear;
use caf_adapters::web::Http;
use caf_domain::{Failure, FailureKind, Timestamp, UniqueId};
use caf_fixtures::services::Fault;
use caf_ports::{Clock, Comments, GitHost, SystemClock};
use serde_json::json;

use crate::{HOUR, MINUTE, World, shop};

fn any_request() -> Fault {
    Fault::on(&[])
}

fn linear_error(status: u16, code: &str, kind: &str, message: &str) -> Fault {
    any_request().answer(status, json!({"errors": [{"message": message, "extensions": {"code": code, "type": kind}}]}))
}

fn line(failure: Failure) -> String {
    format!("{:?}: {failure}\n", failure.kind)
}

fn held_until(failure: &Failure) -> Timestamp {
    match failure.kind {
        FailureKind::Limited { until: Some(until) } => until,
        _ => panic!("not a rate limit: {failure:?}"),
    }
}

#[tokio::test]
async fn githubs_failures_are_classed_and_never_retried() {
    let world = World::new();
    let (issue, mut report) = (world.github_issue(), String::new());
    let faults = [
        any_request(),
        any_request().answer(503, "<html>Unicorn!</html>"),
        any_request().answer(200, "<html>Sign in to the proxy</html>"),
        any_request().answer(401, json!({"message": "Bad credentials"})),
        any_request().answer(403, json!({"message": "Resource not accessible by personal access token"})),
        any_request()
            .answer(403, json!({"message": "Issue is locked."}))
            .header("x-ratelimit-reset", 4_000_000_000_u64),
        any_request().answer(201, " ".repeat(33 << 20)),
    ];
    for fault in faults.clone() {
        world.fakes.fail(fault);
        report += &line(world.github.post(&issue, UniqueId::derive("a"), "Hello").await.unwrap_err());
    }
    assert_eq!(world.requests(), faults.len());
    insta::assert_snapshot!(report, @r"
    Transient: GitHub failed to post a comment: Server Error.
    Transient: GitHub failed to post a comment: HTTP 503 Service Unavailable.
    Transient: GitHub failed to post a comment: its answer could not be read (expected value at line 1 column 1).
    Transient: GitHub rejected the credential: Bad credentials. Check GITHUB_TOKEN.
    Refused: GitHub refused to post a comment: Resource not accessible by personal access token. Give GITHUB_TOKEN write access to the repository's Contents, Issues, Pull requests and Commit statuses, and read access to its Actions.
    Refused: GitHub refused to post a comment: Issue is locked.
    Refused: GitHub's answer is over the limit of 32 MiB
    ");
}

#[tokio::test]
async fn linears_failures_are_classed_by_their_body_first() {
    let world = World::new();
    let (issue, mut report) = (world.linear_issue(), String::new());
    let faults = [
        any_request(),
        any_request().answer(200, "<html>Maintenance</html>"),
        linear_error(400, "AUTHENTICATION_ERROR", "authentication error", "Authentication required"),
        linear_error(400, "INPUT_ERROR", "invalid input", "Remove the Bearer prefix"),
        linear_error(200, "INTERNAL_SERVER_ERROR", "lock timeout", "Lock timeout"),
        linear_error(400, "FORBIDDEN", "forbidden", "Invalid scope"),
        linear_error(200, "INPUT_ERROR", "invalid input", "Entity not found: Issue"),
        any_request().answer(200, json!({"data": {"commentCreate": {"success": false}}})),
    ];
    for fault in faults.clone() {
        world.fakes.fail(fault);
        report += &line(world.linear.post(&issue, UniqueId::derive("a"), "Hello").await.unwrap_err());
    }
    assert_eq!(world.requests(), faults.len());
    insta::assert_snapshot!(report, @r"
    Transient: Linear failed to post a comment: HTTP 502 Bad Gateway.
    Transient: Linear failed to post a comment: its answer could not be read (expected value at line 1 column 1).
    Transient: Linear rejected the credential: Authentication required. Check LINEAR_API_KEY.
    Transient: Linear rejected the credential: Remove the Bearer prefix. Check LINEAR_API_KEY.
    Transient: Linear failed to post a comment: Lock timeout.
    Refused: Linear refused to post a comment: Invalid scope. Give LINEAR_API_KEY read and write access to the team.
    Refused: Linear refused to post a comment: Entity not found: Issue.
    Refused: Linear refused to post a comment, and gave no reason.
    ");
}

#[tokio::test]
async fn a_service_that_hangs_is_a_transient_failure() {
    let world = World::with_http(&Http::with_time_limit(Duration::from_millis(100)));
    world.fakes.fail(any_request().delay(HOUR).times(2));
    let on_github = world.github.list(&world.github_issue()).await.unwrap_err();
    let on_linear = world.linear.list(&world.linear_issue()).await.unwrap_err();
    insta::assert_snapshot!(line(on_github) + &line(on_linear), @r"
    Transient: GitHub did not answer: operation timed out
    Transient: Linear did not answer: operation timed out
    ");
}

#[tokio::test]
async fn a_used_up_quota_holds_every_call_until_its_reset() {
    let world = World::new();
    let (issue, started) = (world.github_issue(), SystemClock.now());
    world.fakes.github.set_quota(1, 30 * MINUTE);
    world.github.list(&issue).await.unwrap();
    let failure = world.github.list(&issue).await.unwrap_err();
    assert!((started + 30 * MINUTE..started + 45 * MINUTE).contains(&held_until(&failure)));
    assert_eq!(world.github.clone().pull(&shop(), 1).await, Err(failure));
    assert_eq!(world.requests(), 2);
}

#[tokio::test]
async fn calls_go_on_once_a_hold_is_over() {
    let world = World::new();
    let issue = world.github_issue();
    world.fakes.fail(any_request().answer(429, "").header("retry-after", 1));
    let until = held_until(&world.github.list(&issue).await.unwrap_err());
    while SystemClock.now() <= until {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(world.github.list(&issue).await, Ok(vec![]));
}

#[tokio::test]
async fn each_kind_of_github_limit_has_its_own_wait() {
    let secondary = || any_request().answer(403, json!({"message": "You have exceeded a secondary rate limit."}));
    let quota_left = secondary().header("x-ratelimit-remaining", 9).header("x-ratelimit-reset", 4_000_000_000_u64);
    let absurd = secondary().header("retry-after", i64::MAX);
    for (fault, wait) in
        [(secondary().header("retry-after", 600), 10 * MINUTE), (quota_left, MINUTE), (absurd, 61 * MINUTE)]
    {
        let world = World::new();
        world.fakes.fail(fault);
        let before = SystemClock.now();
        let until = held_until(&world.github.pull(&shop(), 1).await.unwrap_err());
        assert!((before + wait..=SystemClock.now() + wait).contains(&until), "{wait:?}");
    }
}

#[tokio::test]
async fn linears_limit_comes_as_a_400_and_holds_calls_too() {
    for (requests_left, quota) in [(0, "requests"), (12, "complexity")] {
        let world = World::new();
        let (issue, reset) = (world.linear_issue(), SystemClock.now() + 30 * MINUTE);
        let limit = linear_error(400, "RATELIMITED", "ratelimited", "Rate limit exceeded");
        let limit = limit.header("x-ratelimit-requests-remaining", requests_left);
        world.fakes.fail(limit.header(&format!("x-ratelimit-{quota}-reset"), reset.0));
        for _ in 0..2 {
            assert_eq!(held_until(&world.linear.list(&issue).await.unwrap_err()), reset);
        }
        assert_eq!(world.requests(), 1);
    }
}

#[tokio::test]
async fn no_redirect_or_next_page_leads_to_another_host() {
    let (world, elsewhere) = (World::new(), World::new());
    let (on_github, on_linear, other) = (world.github_issue(), world.linear_issue(), elsewhere.fakes.github_api_url());
    world.fakes.fail(any_request().answer(307, "").header("location", &other).times(2));
    world.fakes.fail(any_request().answer(200, "[]").header("link", format!(r#"<{other}>; rel="next""#)));
    let mut report = line(world.linear.list(&on_linear).await.unwrap_err());
    for _ in 0..2 {
        report += &line(world.github.list(&on_github).await.unwrap_err());
    }
    assert_eq!(elsewhere.requests(), 0);
    insta::assert_snapshot!(report, @r"
    Refused: Linear redirected the request to list the comments to another host, or in a circle. Check its apiUrl setting.
    Refused: GitHub redirected the request to list the comments to another host, or in a circle. Check its apiUrl setting.
    Refused: CAF could not list the comments: GitHub's next page is on another host. Set github.apiUrl to GitHub's own address.
    ");
}

#[tokio::test]
async fn redirects_and_pages_that_go_in_a_circle_end() {
    let world = World::new();
    let (issue, own) = (world.github_issue(), world.fakes.github_api_url());
    world
        .fakes
        .fail(Fault::on(&["GET"]).answer(200, "[]").header("link", format!(r#"<{own}>; rel="next""#)).times(999));
    world.fakes.fail(Fault::on(&["POST"]).answer(307, "").header("location", own).times(999));
    assert_eq!(world.github.list(&issue).await.unwrap_err().kind, FailureKind::Refused);
    assert_eq!(world.github.post(&issue, UniqueId::derive("a"), "Hello").await.unwrap_err().kind, FailureKind::Refused);
    assert_eq!(world.requests(), 100 + 4);
}

#[test]
fn an_unusable_url_or_token_is_refused_before_any_request() {
    let refusal = |url: &str, token: &str| GitHub::new(&Http::default(), url, &token.into()).err().map(line);
    for url in ["https://ghe.invalid/api/v3/", "http://localhost:1", "http://127.0.0.1:1", "http://[::1]:1"] {
        assert_eq!(refusal(url, " token\r\n"), None, "{url}");
    }
    let refusals = [
        refusal("http://ghe.invalid", "token"),
        refusal("https://me:secret@ghe.invalid", "token"),
        refusal("ghe.invalid", "token"),
        refusal("https://ghe.invalid", "to\nken"),
        Linear::new(&Http::default(), "http://localhost.invalid", &"key".into()).err().map(line),
    ];
    insta::assert_snapshot!(refusals.map(Option::unwrap).concat(), @r"
    Refused: github.apiUrl must start with https://, because a credential goes there; http:// works only on loopback
    Refused: github.apiUrl must not hold a user name or password
    Refused: github.apiUrl is not a URL: relative URL without a base
    Refused: GITHUB_TOKEN is empty, or holds a line break or another character that no token has. Copy it again.
    Refused: linear.apiUrl must start with https://, because a credential goes there; http:// works only on loopback
    ");
}

#[tokio::test]
async fn looking_before_each_repeat_posts_once_however_calls_fail() {
    let world = World::new();
    let issue = world.github_issue();
    world.fakes.fail_at_random(0.4, 7);
    let bodies: Vec<String> = (0..20).map(|number| format!("Comment {number}")).collect();
    for body in &bodies {
        let id = UniqueId::derive(body);
        loop {
            match world.github.find(&issue, id).await {
                Ok(found) if found.is_empty() => drop(world.github.post(&issue, id, body).await),
                Ok(_) => break,
                Err(failure) => assert_eq!(failure.kind, FailureKind::Transient),
            }
        }
    }
    world.fakes.fail_at_random(0.0, 0);
    assert!(
        world.fakes.requests().iter().any(|request| request.mentions(&["POST", "/comments"]) && request.status == 502)
    );
    assert_eq!(
        world.github.list(&issue).await.unwrap().into_iter().map(|comment| comment.body).collect::<Vec<_>>(),
        bodies
    );
}
