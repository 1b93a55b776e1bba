//! How `caf up`, `serve` and `worker` start and stop.

use std::net::TcpListener;

use caf_fixtures::redis::{PASSWORD, RedisServer};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{CAF, Running, Shell, snapshot};

/// A service whose GitHub is never called: it does not poll, and gets no webhook.
pub fn configured(more: &str) -> (Shell, u16) {
    let shell = Shell::elsewhere();
    let port = shell.port.number();
    let (remote, work) = (shell.repo.remote(), shell.path("work"));
    let config = json!({
        "server": {"host": "127.0.0.1", "port": port}, "polling": {"intervalMs": 0}, "workspace": {"dir": work},
        "github": {"apiUrl": format!("http://127.0.0.1:{port}/no-github")},
        "projects": {"shop": {"ticketPrefix": "SHOP", "repoCloneUrl": remote, "baseBranch": "main", "workspaceDir": work.join("shop")}},
    });
    shell.write("caf.config.yaml", &(serde_yaml::to_string(&config).unwrap() + more));
    shell.write(".env", "GITHUB_TOKEN=made-up-github-token\nGITHUB_WEBHOOK_SECRET=made-up-webhook-secret\n");
    (shell, port)
}

async fn health(port: u16) -> (u16, Value) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let answer = client.get(format!("http://127.0.0.1:{port}/health")).send().await.unwrap();
    (answer.status().as_u16(), answer.json::<Value>().await.unwrap()["services"].take())
}

#[tokio::test]
async fn serve_needs_no_git_or_claude_and_reports_its_disk() {
    let (shell, port) = configured("");
    let mut server = Running::start(shell.command(CAF).arg("serve").env_clear());
    server.expect("listening");
    assert_eq!(health(port).await, (200, json!({"database": "up", "disk": "up"})));

    std::fs::remove_dir(shell.path("work")).unwrap();
    std::fs::write(shell.path("work"), "").unwrap();
    assert_eq!(health(port).await, (503, json!({"database": "up", "disk": "down"})));
    std::fs::remove_dir_all(shell.dir.join("data")).unwrap();
    assert_eq!(health(port).await, (503, json!({"database": "down", "disk": "down"})));
    server.signal(Signal::TERM).with_code(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_waits_for_a_redis_that_is_down_and_for_nothing_that_needs_a_person() {
    let ((shell, port), mut redis) = (configured(""), RedisServer::start().await);
    let url = redis.url();
    let start = |command, url: &str| Running::start(shell.command(CAF).arg(command).env("REDIS_URL", url));
    for wrong in [url.replace(PASSWORD, "made-up-and-wrong"), url.replace(PASSWORD, ""), format!("{url}/999")] {
        assert!(start("up", &wrong).end().with_code(1).stderr.contains("Error: Redis at 127.0.0.1:"));
    }

    redis.kill().await;
    let (mut up, mut worker) = (start("up", &url), start("worker", &url));
    up.expect("waiting for Redis");
    worker.expect("waiting for Redis");
    worker.signal(Signal::TERM).with_code(0);
    redis.restart().await;
    up.expect("listening");
    assert_eq!(health(port).await, (200, json!({"database": "up", "disk": "up", "redis": "up"})));
    up.signal(Signal::TERM).with_code(0);

    redis.kill().await;
    let (shell, _) = configured("db: {path: .env/caf.sqlite}");
    let no_database = Running::start(shell.command(CAF).arg("serve").env("REDIS_URL", &url)).end();
    assert!(no_database.with_code(1).stderr.contains("db.path"));
}

#[test]
fn up_stops_on_either_signal() {
    let (shell, _) = configured("dashboard: {enabled: true, basicAuthUser: admin}");
    for signal in [Signal::TERM, Signal::INT] {
        let mut up = Running::start(shell.command(CAF).arg("up").env("DASHBOARD_BASIC_AUTH_PASSWORD", "made-up"));
        up.expect("listening");
        up.signal(signal).with_code(0);
    }
}

#[test]
fn the_log_hides_credentials_and_is_json_in_production() {
    let (shell, _) = configured("agents: {passEnv: [made_up_webhook_secret]}");
    let variables =
        [("NODE_ENV", "production"), ("LOG_LEVEL", "warn"), ("GITHUB_WEBHOOK_SECRET", "made_up_webhook_secret")];
    let mut worker = Running::start(shell.command(CAF).arg("worker").envs(variables));
    worker.expect("\n");
    let line: Value = serde_json::from_str(&worker.signal(Signal::KILL).stderr).unwrap();
    assert_eq!(line["message"], "agents.passEnv: names variables that are not set: [redacted]; set them in .env");
}

#[test]
fn what_keeps_it_from_starting_is_named() {
    let (shell, port) = configured("claude: {command: ./no-claude}");
    let _taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
    std::os::unix::fs::symlink("/usr/bin/bwrap", shell.path("bin/bwrap")).unwrap();
    let no_git = Running::start(shell.command(CAF).arg("worker").env("PATH", shell.path("bin"))).end();
    let busy = shell.caf(&["serve"]).to_string().replace(&port.to_string(), "[port]");
    let no_claude = shell.caf(&["worker"]);
    shell.write("caf.config.yaml", "queue: {workerConcurency: 2}");
    snapshot!(no_git, no_claude, busy.split(" in use").next().unwrap(), shell.caf(&["up"]));
}

#[test]
fn an_operator_needs_no_credential_and_finds_the_database_beside_the_config() {
    let (shell, _) = configured("");
    std::fs::remove_file(shell.dir.join(".env")).unwrap();
    let config = shell.dir.join("caf.config.yaml");
    let caf = |arguments: &[&str]| {
        Running::start(shell.command(CAF).current_dir(shell.path("home")).args(arguments).arg("--config").arg(&config))
            .end()
    };
    snapshot!(caf(&["runs"]), caf(&["cancel", "SHOP-7"]), caf(&["retry", "OTHER-7"]));
    assert!(shell.dir.join("data/caf-dashboard.sqlite").exists());
}

#[test]
fn at_a_terminal_the_log_has_colour_unless_told_otherwise() {
    let (shell, _) = configured("");
    let first_line = |variables: &[(&str, &str)]| {
        let mut command = shell.command("python3");
        command.args(["-c", crate::support::IN_A_TERMINAL, CAF, "serve"]).envs(variables.iter().copied());
        let mut server = Running::start(&mut command);
        server.expect("listening").press("\x03");
        server.end().stdout.lines().next().unwrap().to_owned()
    };
    assert!(first_line(&[]).contains('\x1b'));
    assert!(!first_line(&[("NO_COLOR", "1")]).contains('\x1b'));
    assert_eq!(serde_json::from_str::<Value>(&first_line(&[("LOG_FORMAT", "json")])).unwrap()["level"], "INFO");
}
