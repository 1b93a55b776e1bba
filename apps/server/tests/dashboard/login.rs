//! The door: who gets in, for how long, and from where.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use crate::site::{METRICS_TOKEN, PASSWORD, Site, cookie_of, status};

const API: &str = "/api/pipelines";

#[tokio::test]
async fn without_a_session_pages_redirect_and_the_api_refuses() {
    let site = Site::new().await;
    for path in ["/dashboard", "/dashboard/runs", "/dashboard/totals", "/dashboard/floor/", "/dashboard/floor/main.js"]
    {
        let response = site.anonymous(Method::GET, path).send().await.unwrap();
        let next = if path == "/dashboard" { String::new() } else { format!("?next={}", path.replace('/', "%2F")) };
        assert_eq!(response.headers()["location"], format!("/dashboard/login{next}"), "{path}");
        assert_eq!(site.get(path).await.status(), 200, "{path}");
    }
    for path in ["", "/board", "/totals", "/run?id=a", "/transcript", "/transcript.txt", "/a%2Fb/A-1", "/by-run/a"] {
        let response = site.anonymous(Method::GET, &format!("{API}{path}")).send().await.unwrap();
        assert_eq!(response.status(), 401, "{path}");
        assert_eq!(response.json::<Value>().await.unwrap(), json!({"error": "Log in first."}));
    }
    for (method, path, code) in [
        (Method::GET, "/api/events/stream", 401),
        (Method::POST, "/api/pipelines/run?id=a&action=retry", 401),
        (Method::GET, "/dashboard/login", 200),
        (Method::GET, "/dashboard/assets/theme.css", 200),
        (Method::GET, "/dashboard/assets/floor/main.js", 404),
        (Method::GET, "/dashboard/assets/..%2FCargo.toml", 404),
    ] {
        assert_eq!(status(site.anonymous(method, path)).await, code, "{path}");
    }
    assert_eq!(site.get("/dashboard/login").await.headers()["location"], "/dashboard");
}

#[tokio::test]
async fn the_cookie_is_secure_behind_https_and_lasts_twelve_hours() {
    let site = Site::new().await;
    for (proto, secure) in [("http", ""), ("https", "; Secure"), ("HTTPS, http", "; Secure")] {
        let response = site.log_in(PASSWORD).header("X-Forwarded-Proto", proto).send().await.unwrap();
        let attributes = format!("{}; Path=/; HttpOnly; SameSite=Lax; Max-Age=43200{secure}", cookie_of(&response));
        assert_eq!(response.headers()["set-cookie"], attributes);
        assert_eq!(response.json::<Value>().await.unwrap(), json!({"ok": true}));
    }
    site.pass(Duration::from_hours(12) - Duration::from_millis(1));
    assert_eq!(site.get(API).await.status(), 200);
    site.pass(Duration::from_millis(1));
    assert_eq!(site.get(API).await.status(), 401);
}

#[tokio::test]
async fn an_altered_cookie_and_another_installations_are_refused() {
    let (mut site, other) = (Site::new().await, Site::new().await);
    let genuine = site.cookie.clone();
    for cookie in [
        other.cookie,
        genuine.replacen("=1", "=9", 1),
        genuine[..genuine.len() - 2].into(),
        "caf_dashboard_session=x..".into(),
    ] {
        site.cookie = cookie;
        assert_eq!(site.get(API).await.status(), 401, "{}", site.cookie);
    }
}

#[tokio::test]
async fn a_session_outlasts_a_restart_but_not_a_logout_or_a_new_login() {
    let mut site = Site::new().await;
    let second = cookie_of(&site.log_in(PASSWORD).send().await.unwrap());
    let out = site.request(Method::POST, "/dashboard/logout").send().await.unwrap();
    assert!(out.headers()["set-cookie"].to_str().unwrap().contains("Max-Age=0"));
    site.stop().await;
    site.start();
    assert_eq!(site.get(API).await.status(), 401);
    site.cookie = second;
    assert_eq!(site.get(API).await.status(), 200);

    let first = site.settings.clone();
    for (user, password) in [("root", PASSWORD), ("admin", "another")] {
        site.stop().await;
        (site.settings.user, site.settings.password) = (user.into(), password.into());
        site.start();
        assert_eq!(site.get(API).await.status(), 401);
        site.settings = first.clone();
    }
}

#[tokio::test]
async fn guessing_is_throttled_for_each_client_and_for_all() {
    let site = Site::new().await;
    let from =
        |client: u8, password| site.log_in(password).header("X-Forwarded-For", format!("claimed, 192.0.2.{client}"));
    for _ in 0..5 {
        assert_eq!(status(from(1, "wrong")).await, 401);
    }
    let held = from(1, PASSWORD).send().await.unwrap();
    assert_eq!((held.status().as_u16(), &held.headers()["retry-after"]), (429, &"300".parse().unwrap()));
    assert_eq!(status(from(2, PASSWORD)).await, 200);

    for client in 2..97 {
        assert_eq!(status(from(client, "wrong")).await, 401);
    }
    assert_eq!(status(from(200, PASSWORD)).await, 429);
    assert_eq!(site.get(API).await.status(), 200, "those who are in stay in");
    site.pass(Duration::from_mins(5));
    assert_eq!(status(from(1, PASSWORD)).await, 200);
}

#[tokio::test]
async fn a_malformed_login_is_refused_without_being_quoted() {
    let site = Site::new().await;
    for body in ["", "[", r#"{"username": "admin", "password": 12345678}"#, r#"{"username": "admin"}"#] {
        let response = site.anonymous(Method::POST, "/dashboard/login").body(body).send().await.unwrap();
        assert_eq!(response.status(), 400);
        assert_eq!(response.text().await.unwrap(), r#"{"error":"Send JSON with a username and a password."}"#);
    }
}

#[tokio::test]
async fn another_site_may_link_to_a_page_and_do_nothing_else() {
    let site = Site::new().await;
    for (name, value) in [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "https://other.example"),
        ("Origin", "null"),
    ] {
        let from_there = |method, path| status(site.request(method, path).header(name, value));
        assert_eq!(from_there(Method::POST, "/dashboard/logout").await, 403);
        assert_eq!(from_there(Method::POST, "/api/pipelines/run?id=a&action=cancel").await, 403);
        assert_eq!(from_there(Method::GET, API).await, 403);
        assert_eq!(status(site.log_in(PASSWORD).header(name, value)).await, 403);
        assert_eq!(from_there(Method::GET, "/dashboard").await, 200);
    }
    assert_eq!(status(site.log_in(PASSWORD).header("Origin", site.url(""))).await, 200);
    let proxied =
        site.log_in(PASSWORD).header("Origin", "https://caf.example").header("X-Forwarded-Host", "caf.example");
    assert_eq!(status(proxied).await, 200);
}

#[tokio::test]
async fn pages_have_a_strict_policy_and_are_fetched_again_only_when_changed() {
    let mut site = Site::new().await;
    let page = site.get("/dashboard").await;
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(site.get(API).await.headers()["cache-control"], "no-store");
    let again = |site: &Site| site.request(Method::GET, "/dashboard").header("If-None-Match", &page.headers()["etag"]);
    assert_eq!(status(again(&site)).await, 304);

    site.stop().await;
    site.settings.floor_first = true;
    site.start();
    assert!(again(&site).send().await.unwrap().text().await.unwrap().contains("<title>Agent Floor"));
}

#[tokio::test]
async fn metrics_need_their_own_token() {
    let site = Site::new().await;
    let metrics = || site.anonymous(Method::GET, "/metrics");
    assert_eq!(site.get("/metrics").await.status(), 401);
    assert_eq!(status(metrics().bearer_auth(&METRICS_TOKEN[1..])).await, 401);
    assert_eq!(status(metrics().bearer_auth(METRICS_TOKEN)).await, 200);
}
