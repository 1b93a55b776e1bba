use caf_adapters::jira::Jira;
use caf_adapters::web::Http;
use caf_domain::{CommentId, FailureKind, Timestamp};
use caf_fixtures::services::{Fault, JIRA_API_TOKEN, JIRA_EMAIL};
use caf_ports::{Clock, Comments, Poller, SystemClock, Tracker};
use serde_json::json;

use super::{Site, client, poller, workflow};
use crate::MINUTE;

#[tokio::test]
async fn each_answer_gets_its_class_and_cure() {
    let site = Site::new();
    let (issue, mut said) = (site.issue(), String::new());
    let problems = json!({"errorMessages": ["No."], "errors": {"comment": "Too long."}}).to_string();
    for (status, body) in
        [(400, &*problems), (403, ""), (404, ""), (409, ""), (302, ""), (503, "<html>"), (200, "<html>")]
    {
        site.fakes.fail(Fault::on(&["/comment"]).answer(status, body));
        let failure = site.jira.list(&issue).await.unwrap_err();
        said += &format!("{status} {:?}: {failure}\n", failure.kind);
    }
    insta::assert_snapshot!(said, @r"
    400 Refused: Jira refused to list the comments: No. Too long.
    403 Refused: Jira refused to list the comments: HTTP 403 Forbidden. Check the permissions of JIRA_EMAIL's account.
    404 Refused: Jira refused to list the comments: HTTP 404 Not Found. Check the permissions of JIRA_EMAIL's account.
    409 Transient: Jira refused to list the comments: HTTP 409 Conflict.
    302 Refused: Jira redirected the request to list the comments. Check jira.siteUrl.
    503 Transient: Jira failed to list the comments: HTTP 503 Service Unavailable.
    200 Transient: Jira failed to list the comments: its answer could not be read (expected value at line 1 column 1).
    ");
}

#[tokio::test]
async fn an_expired_token_is_never_taken_for_an_empty_list_or_a_missing_thing() {
    let site = Site::new();
    let (issue, jira) = (site.issue(), client(&site.fakes, "made-up-expired-token", workflow()));
    for failure in [
        poller(&jira).poll(Timestamp(0), None).await.unwrap_err(),
        jira.delete(&issue, &CommentId("1".into())).await.unwrap_err(),
        jira.blockers(&issue).await.unwrap_err(),
        jira.is_writer(&issue, "anybody").await.unwrap_err(),
    ] {
        let said = "Jira rejected the credential: HTTP 401 Unauthorized. Check JIRA_EMAIL and JIRA_API_TOKEN.";
        assert_eq!(failure.kind, FailureKind::Transient);
        assert!(failure.message.starts_with(said) && failure.message.contains("jira.apiUrl"), "{failure}");
    }
}

#[tokio::test]
async fn a_rate_limit_holds_every_call_back_until_its_reset() {
    let reset = Timestamp(SystemClock.now().0 / 1000 * 1000) + 30 * MINUTE;
    for (header, value) in [("retry-after", "1800".into()), ("x-ratelimit-reset", reset.to_string())] {
        let site = Site::new();
        let issue = site.issue();
        site.fakes.fail(Fault::on(&[]).answer(429, "").header(header, value));
        let limited = site.jira.list(&issue).await.unwrap_err();
        assert!(matches!(limited.kind, FailureKind::Limited { until: Some(until) } if until >= reset), "{limited:?}");
        assert_eq!(poller(&site.jira).poll(Timestamp(0), None).await, Err(limited));
        assert_eq!(site.fakes.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_pasted_address_and_token_work_and_unsafe_ones_are_refused() {
    let site = Site::new();
    let new = |url: &str, token: &str| Jira::new(&Http::default(), url, None, JIRA_EMAIL, &token.into(), workflow());
    let board = format!("{}/jira/software/projects/SHOP/boards/1?selectedIssue=SHOP-7", site.fakes.jira_site_url());
    assert_eq!(new(&board, &format!(" {JIRA_API_TOKEN}\r\n")).unwrap().list(&site.issue()).await, Ok(vec![]));
    assert!(new("http://shop.example", JIRA_API_TOKEN).is_err_and(|failure| failure.message.contains("https://")));
    assert!(new(&board, "two\nlines").is_err_and(|failure| failure.message.contains("JIRA_API_TOKEN")));
}

#[tokio::test]
async fn a_token_with_scopes_works_at_the_gateway_and_links_still_name_the_site() {
    let site = Site::new();
    let (gateway, url) = (site.people.scope_token(), site.fakes.jira_site_url());
    site.people.make_ready(7);
    assert!(poller(&site.jira).check().await.is_err_and(|failure| failure.message.contains("scopes")));

    let jira =
        Jira::new(&Http::default(), &url, Some(&gateway), JIRA_EMAIL, &JIRA_API_TOKEN.into(), workflow()).unwrap();
    assert_eq!(poller(&jira).check().await, Ok(()));
    assert_eq!(poller(&jira).ready_tickets().await.unwrap()[0].1.url, Some(format!("{url}/browse/SHOP-7")));
}

#[tokio::test]
async fn the_check_names_a_permission_that_the_account_lacks() {
    let site = Site::new();
    site.people.withhold("ADD_COMMENTS");
    let lack = poller(&site.jira).check().await.unwrap_err();
    assert!(lack.message.contains("SHOP") && lack.message.to_lowercase().contains("comments"), "{lack}");
}

#[tokio::test]
async fn own_comments_are_known_even_if_the_list_leaves_their_properties_out() {
    let site = Site::new();
    let (issue, id) = (site.issue(), caf_domain::UniqueId::derive("outcome"));
    site.people.ignore_expand();
    site.jira.post(&issue, id, "Done.").await.unwrap();
    assert_eq!(site.jira.list(&issue).await.unwrap()[0].voice, caf_domain::Voice::Caf);
}
