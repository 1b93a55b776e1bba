//! The library's examples, and parts of an embedder's own.

#[path = "../../examples/check_spec.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod check_spec;
#[path = "../../examples/mount_router.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod mount_router;
#[path = "../../examples/own_runner.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod own_runner;
#[path = "../../examples/own_tracker.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod own_tracker;
// As released in 0.1.0. Never edit them: they must keep compiling as they are.
#[path = "released/check_spec.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod released_check_spec;
#[path = "released/mount_router.rs"]
#[expect(dead_code, reason = "it only has to compile")]
mod released_mount_router;
#[path = "released/own_tracker.rs"]
#[expect(dead_code, reason = "it only has to compile")]
mod released_own_tracker;

use std::sync::Arc;
use std::time::Duration;

use caf_fixtures::agents::install;
use caf_fixtures::contracts::eventually;
use caf_fixtures::deployment::Deployment;
use caf_orchestrator::adapters::local::Local;
use caf_orchestrator::adapters::sandbox::Program;
use caf_orchestrator::config::{ClaudeConfig, GitHubConfig, ModelCredential, ProjectConfig};
use caf_orchestrator::domain::{
    Agent, AgentCall, Brief, CommandEnd, FailureKind, Project, Request, RunResult, RunState, Target, TicketKey,
    Timestamp, TrackerName, UniqueId, Usd,
};
use caf_orchestrator::load::{FILE_NAME, Role, load};
use caf_orchestrator::ports::{
    AgentStart, CancellationToken, Decoded, Headers, Polled, Poller, Rejection, Result, Site, Webhook, async_trait,
};
use caf_orchestrator::{Caf, Config, NewTicket};

use crate::support::{CAF, MODEL_KEY, Shell};

#[tokio::test]
async fn a_ticket_runs_with_a_tracker_of_its_own() {
    let shell = Shell::new();
    let claude =
        ClaudeConfig { command: shell.path("bin/claude"), credential: Some(ModelCredential::ApiKey(MODEL_KEY.into())) };
    let comments = own_tracker::run(&shell.dir, "main", "Export orders", claude).await.unwrap();
    assert_eq!(shell.git(&["show", "ai-agent/NOTE-1:export.txt"]), "header");
    assert!(comments.last().unwrap().body.contains("ai-agent/NOTE-1"), "{comments:?}");
}

#[tokio::test]
async fn a_spec_is_read_and_checked_with_no_server() {
    let shell = Shell::new();
    shell.write("export.txt", "header");
    shell.write(
        "spec.md",
        "Status: APPROVED\n\n- AC-1: A header. Verify: command: grep header export.txt | expect: exit 0\n\
         - AC-2: A footer. Verify: command: grep footer export.txt | expect: exit 0\n",
    );
    let (inspection, evidence) = check_spec::check(&shell.dir, "spec.md".as_ref()).await.unwrap();
    assert_eq!(serde_json::json!(inspection)["spec"], "APPROVED");
    assert_eq!(evidence.findings.iter().map(|it| it.result.words()).collect::<Vec<_>>(), ["passed", "failed"]);

    let (_, released) = released_check_spec::check(&shell.dir, "spec.md".as_ref()).await.unwrap();
    assert_eq!(released.findings.iter().map(|it| it.result.words()).collect::<Vec<_>>(), ["passed", "failed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_to_the_mounted_router_becomes_a_pull_request() {
    let shop = Deployment::new(CAF);
    let config = load(&shop.path(FILE_NAME), &Default::default(), Role::Worker).unwrap().config;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", shop.port)).await.unwrap();
    let shutdown = CancellationToken::new();
    let use_it = async {
        let _stops_the_app = shutdown.drop_guard_ref();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        assert_eq!(client.get(shop.url("/")).send().await.unwrap().text().await.unwrap(), "Your own app");
        shop.github.make_ready(7).send_under("/caf").await;
        while shop.github.pulls().is_empty() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let use_it = tokio::time::timeout(Duration::from_mins(2), use_it);
    let (served, used) = tokio::join!(mount_router::serve(config, listener, shutdown.clone()), use_it);
    served.unwrap();
    used.unwrap();
    assert_eq!(shop.github.pulls()[0].branch, "ai-agent/SHOP-7");
}

/// Has one ticket ready, and takes every delivery for a ping.
struct Own(TicketKey, Brief);

impl Webhook for Own {
    fn name(&self) -> TrackerName {
        TrackerName::GITHUB
    }

    fn queued_status(&self) -> u16 {
        202
    }

    fn dedupe_for(&self) -> Duration {
        Duration::ZERO
    }

    fn decode(&self, _: &dyn Headers, _: &[u8], _: Timestamp) -> Result<Decoded, Rejection> {
        Ok(Decoded::Ping)
    }
}

#[async_trait]
impl Poller for Own {
    fn name(&self) -> String {
        "own".into()
    }

    async fn poll(&self, _: Timestamp, _: Option<String>) -> Result<Polled> {
        Ok(Polled { triggers: Vec::new(), cursor: String::new() })
    }

    async fn ready_tickets(&self) -> Result<Vec<(Target, Brief)>> {
        Ok(vec![(Target::Key(self.0.clone()), self.1.clone())])
    }
}

#[tokio::test]
async fn its_own_webhook_replaces_the_built_in_one_and_its_own_poller_is_asked() {
    let (folder, key) = (tempfile::tempdir().unwrap(), "NOTE-1".parse::<TicketKey>().unwrap());
    let (issue, title) = (Local::issue(&key), "Export orders".into());
    let brief = Brief { issue, title, description: String::new(), labels: Vec::new(), author: None, url: None };
    let own = Arc::new(Own(key.clone(), brief.clone()));
    let project = Project::new("NOTE".parse().unwrap(), "acme/notes".parse().unwrap(), "/unused", "main");
    let mut config = Config::new(folder.path().join("caf.sqlite"), folder.path());
    config.projects.push(ProjectConfig::new(project, folder.path().join("notes")));
    let caf = Caf::open(config.clone()).await.unwrap().with_poller(own.clone());
    assert_eq!(caf.find_ready(&key).await, Ok(vec![brief]));

    config.github = Some(GitHubConfig::new("made-up-github-token".into()));
    let router = Caf::open(config).await.unwrap().with_webhook(own).router();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/webhooks/github", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    let unsigned = reqwest::Client::builder().no_proxy().build().unwrap().post(url).send().await.unwrap();
    assert_eq!(unsigned.status(), 200);
}

fn ticket(key: &str) -> NewTicket {
    let key: TicketKey = key.parse().unwrap();
    NewTicket::new(key.clone(), Local::issue(&key), "Export orders")
}

async fn with_own_runner(shell: &Shell, program: &str) -> Caf {
    own_runner::open(&shell.path(program), &shell.dir, "main", &shell.path("elsewhere")).await.unwrap()
}

#[tokio::test]
async fn a_runner_of_ones_own_works_in_the_sandbox() {
    let shell = Shell::new();
    let database = shell.path("elsewhere/data/caf.sqlite");
    let checks = format!("test -s ~/definition.md && ! cat {} >/dev/null || exit 1", database.display());
    install(&shell.path("bin/own"), &format!("#!/bin/sh\n{checks}\n{}", include_str!("claude.sh")));
    let (caf, shutdown) = (with_own_runner(&shell, "bin/own").await, CancellationToken::new());
    assert!(database.exists());

    let summary = caf.run(ticket("OWN-1"), &shutdown).await.unwrap();
    assert_eq!((summary.result(), summary.pull_number), (Some(RunResult::Succeeded), Some(1)), "{summary:?}");
    assert_eq!(shell.git(&["show", "ai-agent/OWN-1:export.txt"]), "header");
    assert_eq!(caf.retry(&summary.key, &shutdown).await.unwrap_err().message, "OWN-1 has nothing to retry.");
    assert_eq!(caf.cancel(&summary.key).await.unwrap_err().message, "OWN-1 is not running.");
}

#[tokio::test]
async fn a_run_is_cancelled_and_then_retried() {
    let shell = Shell::new();
    let (caf, shutdown) = (with_own_runner(&shell, "bin/slow-claude").await, CancellationToken::new());
    let key = ticket("OWN-1").key;
    let cancel = async {
        let reviewing = RunState::Running { agent: Some(Agent::Reviewer) };
        eventually(async || caf.history().run(&key).await.unwrap().is_some_and(|run| run.state == reviewing)).await;
        caf.cancel(&key).await.unwrap();
    };
    let (summary, ()) = tokio::join!(caf.run(ticket("OWN-1"), &shutdown), cancel);
    assert_eq!(summary.unwrap().result(), Some(RunResult::Cancelled));

    let runner = own_runner::OwnRunner { sandbox: caf.sandbox().await.unwrap(), command: shell.path("bin/claude") };
    let summary = caf.with_agents(Arc::new(runner)).retry(&key, &shutdown).await.unwrap();
    assert_eq!((summary.result(), summary.attempt), (Some(RunResult::Succeeded), 2), "{summary:?}");
}

#[tokio::test]
async fn a_ticket_that_a_shutdown_kept_from_starting_is_run_by_the_next_worker() {
    let shell = Shell::new();
    let (caf, key) = (with_own_runner(&shell, "bin/claude").await, ticket("OWN-1").key);
    let (stopped, shutdown) = (CancellationToken::new(), CancellationToken::new());
    stopped.cancel();
    assert_eq!(caf.run(ticket("OWN-1"), &stopped).await.unwrap_err().kind, FailureKind::Transient);

    let result = async || caf.history().run(&key).await.unwrap().and_then(|run| run.result());
    let (served, ()) = tokio::join!(caf.run_until(shutdown.clone()), async {
        eventually(async || result().await.is_some()).await;
        shutdown.cancel();
    });
    assert_eq!((served, result().await), (Ok(()), Some(RunResult::Succeeded)));
}

#[tokio::test]
async fn what_cannot_run_is_refused_and_leaves_nothing_queued() {
    let shell = Shell::new();
    let (caf, key) = (with_own_runner(&shell, "bin/claude").await, ticket("OWN-1").key);
    let shutdown = CancellationToken::new();
    let mut too_long = ticket("OWN-1");
    too_long.description = "x".repeat(Brief::MAX_BYTES + 1);
    let refusals = [
        caf.submit(&key, Request::PullClosed { number: 1, merged: true }).await,
        caf.cancel(&key).await,
        caf.run(ticket("OTHER-1"), &shutdown).await.map(drop),
        caf.run(too_long, &shutdown).await.map(drop),
    ];
    let refusals = refusals.map(Result::unwrap_err);
    assert!(refusals.iter().all(|failure| failure.kind == FailureKind::Refused), "{refusals:?}");
    assert!(refusals[3].message.contains("256"), "{refusals:?}");
    for key in [key, ticket("OTHER-1").key] {
        assert_eq!(caf.has_work_ahead(&key).await, Ok(false));
    }
}

#[tokio::test]
async fn the_sandbox_keeps_a_conversations_home_and_gives_whole_redacted_lines() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    ["root", "scratch", "caches"].into_iter().for_each(|name| std::fs::create_dir(at(name)).unwrap());
    let mut config = Config::new(at("data/caf.sqlite"), at("work"));
    config.projects.push(project("SHOP", at("work")));
    config.other_credentials.push("made-up-runner-key-0123456789".into());
    let sandbox = Caf::open(config).await.unwrap().sandbox().await.unwrap();
    let site = Site::new("shop", at("root"), at("scratch"), at("caches"), at("busy"));
    let call = AgentCall::new(Agent::Backend, "", UniqueId::derive("talk"), Usd(1), Duration::from_mins(2));
    let stop = CancellationToken::new();
    assert!(sandbox.earlier_home(&site, &call).is_none());

    let script =
        r#"echo x >> ~/starts; wc -l < ~/starts; head -c 9000000 /dev/zero; printf '\n%s' $KEY; echo $KEY >&2; exit 3"#;
    for (continuing, starts) in [(false, "1"), (true, "2"), (false, "1")] {
        let mut start = AgentStart::new(&site, &call, "", &stop);
        start.continuing = continuing;
        let (home, mut lines) = (sandbox.home(&start).await.unwrap(), Vec::new());
        let program = Program::new("sh").args(["-c", script]).env("KEY", "made-up-runner-key-0123456789");
        let exit = sandbox.run(&start, &home, program, |line| lines.push(line.to_owned())).await.unwrap();
        assert_eq!(lines, [starts, "[redacted]"]);
        assert_eq!((exit.end, exit.stderr.trim()), (CommandEnd::Exited(3), "[redacted]"));
    }
}

fn project(prefix: &str, workspace: impl Into<std::path::PathBuf>) -> ProjectConfig {
    let project = Project::new(prefix.parse().unwrap(), "acme/shop".parse().unwrap(), "/unused", "main");
    ProjectConfig::new(project, workspace)
}

#[tokio::test]
async fn a_config_built_by_hand_is_validated_before_anything_is_created() {
    let folder = tempfile::tempdir().unwrap();
    let mut config = Config::new(folder.path().join("caf.sqlite"), folder.path());
    config.lease = Duration::ZERO;
    config.github = Some(GitHubConfig::new("made-up-github-token".into()));
    config.projects = vec![project("SHOP", "/srv/shop"), project("SHOP", "/srv"), project("WEB", "web")];
    config.projects[1].project.name = "api".into();
    config.projects[2].project.clone_url = "https://me:hunter2@git.example/acme/web.git".into();
    config.projects[2].pass_env.insert("GH_TOKEN".into(), "made-up-github-token".into());

    insta::assert_snapshot!(Caf::open(config).await.err().unwrap(), @r"
    the config has 6 problems

      queue.leaseMs: its value is not allowed
        Hint: give milliseconds as a whole number, 100 or more

      projects.api.ticketPrefix: projects.shop has SHOP too
        Hint: give each project its own prefix

      projects.api.workspaceDir: overlaps that of projects.shop
        Hint: give each project a folder that neither holds nor lies in another's

      projects.web.workspaceDir: its value is not allowed
        Hint: give an absolute path without .., such as /var/lib/caf/shop

      projects.web.repoCloneUrl: its value is not allowed
        Hint: give an address that ends in owner/name and holds no token, such as https://github.com/acme/shop.git

      projects.web.passEnv: would hand over CAF's own credentials: GH_TOKEN, which equals GITHUB_TOKEN
        Hint: make a separate, narrower credential, and pass that under another name
    ");
    assert!(!folder.path().join("caf.sqlite").exists());
}
