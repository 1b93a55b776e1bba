//! The dashboard as the binary serves it.

use caf_fixtures::process::Signal;
use reqwest::Client;
use serde_json::{Value, json};

use crate::service::configured;
use crate::support::{CAF, Running, Shell};

fn client() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

#[tokio::test]
async fn the_demo_serves_what_the_real_engine_saw() {
    let shell = Shell::elsewhere();
    let mut demo = shell.start(&["demo", "--serve"]);
    let output = demo.expect("That is the pull request").output();
    let link = output.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:")).unwrap();
    let (site, password) = link.split_once("/dashboard/login#demo:").unwrap();
    let login =
        client().post(format!("{site}/dashboard/login")).json(&json!({"username": "demo", "password": password}));
    let cookie = login.send().await.unwrap().headers()["set-cookie"].clone();
    let get = async |path: &str| -> Value {
        let request = client().get(format!("{site}/api/pipelines/{path}id=demo/shop:DEMO-1")).header("Cookie", &cookie);
        request.send().await.unwrap().json().await.unwrap()
    };

    let page = get("run?").await;
    let list = |items: &Value, fields: &[&str]| -> String {
        let line = |item: &Value| format!("{}\n", fields.iter().map(|field| item[field].clone()).collect::<Value>());
        items.as_array().unwrap().iter().map(line).collect()
    };
    let seen = [
        list(&json!([page["run"]]), &["status", "attempt", "retryCounts", "prNumber"]),
        list(&json!([page["run"]["acSummary"]]), &["pass", "fail", "unverified"]),
        list(&page["timeline"], &["stage", "failed", "notes"]),
        list(&page["evidence"]["criteria"], &["id", "result", "whoseWord"]),
        list(&page["evidence"]["commands"], &["command", "onChange", "onBase"]),
        list(&page["documents"], &["name"]),
    ]
    .join("\n");
    insta::assert_snapshot!(seen);
    assert!(get("transcript?turn=1&").await["text"].as_str().unwrap().contains("> Write: shipping.sh"));
    demo.signal(Signal::INT).with_code(0);
}

#[tokio::test]
async fn neither_the_dashboard_nor_metrics_are_served_unless_asked_for() {
    let on = [("DASHBOARD_BASIC_AUTH_PASSWORD", "made-up"), ("METRICS_TOKEN", "made-up-token")];
    for (config, variables, codes) in
        [("", &on[..1], [404; 3]), ("dashboard: {enabled: true, basicAuthUser: admin}", &on, [200, 401, 401])]
    {
        let (shell, port) = configured(config);
        let mut server = Running::start(shell.command(CAF).arg("serve").envs(variables.iter().copied()));
        server.expect("listening");
        for (path, code) in ["dashboard/login", "api/pipelines", "metrics"].into_iter().zip(codes) {
            assert_eq!(client().get(format!("http://127.0.0.1:{port}/{path}")).send().await.unwrap().status(), code);
        }
    }
}

#[test]
fn migrate_makes_the_database_and_can_be_run_again() {
    let (shell, _) = configured("");
    for _ in 0..2 {
        let said = shell.caf(&["db", "migrate"]).with_code(0).stderr;
        assert!(said.ends_with("data/caf-dashboard.sqlite is up to date. Runs in its history: 0.\n"), "{said}");
    }
    assert!(shell.dir.join("data/caf-dashboard.sqlite").exists());
}
