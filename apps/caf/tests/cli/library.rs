//! The library's examples, and parts of an embedder's own.

#[path = "../../examples/check_spec.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod check_spec;
#[path = "../../examples/mount_router.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod mount_router;
#[path = "../../examples/own_tracker.rs"]
#[expect(dead_code, reason = "its `main` only reads the command line")]
mod own_tracker;

use std::sync::Arc;
use std::time::Duration;

use caf_adapters::local::Local;
use caf_domain::{Brief, Project, Target, TicketKey, Timestamp, TrackerName};
use caf_fixtures::deployment::Deployment;
use caf_orchestrator::config::{ClaudeConfig, GitHubConfig, ModelCredential, ProjectConfig};
use caf_orchestrator::load::{FILE_NAME, Role, load};
use caf_orchestrator::{Caf, Config};
use caf_ports::{CancellationToken, Decoded, Headers, Polled, Poller, Rejection, Result, Webhook, async_trait};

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
