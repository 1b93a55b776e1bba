//! One turn of the real CLI on the mock API, confined and not.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings, Credential};
use caf_adapters::sandbox::{Enforcer, HostEnv, Sandbox, SandboxMode, SandboxSettings};
use caf_domain::{Agent, AgentCall, AgentEnd, Redactor, UniqueId, Usd, builtin};
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_ports::{AgentRunner, AgentStart, CancellationToken, Site};
use tempfile::TempDir;

use crate::figures::{Target, compare, median, millis_since};

pub async fn measure() {
    let api = ModelApi::start().await;
    api.script("", [Reply::Text("Done.".into())]);
    let home = TempDir::new().expect("a temporary folder");
    let enforcers =
        [Enforcer::Off, Enforcer::Bubblewrap("/usr/bin/bwrap".into()), Enforcer::landlock().expect("Landlock")];
    let [bare, bubblewrap, landlock] = enforcers.map(|enforcer| runner(enforcer, &api, &home));
    let mut rounds = Vec::new();
    for _ in 0..15 {
        rounds.push([turn(&bare).await, turn(&bubblewrap).await, turn(&landlock).await]);
    }
    let [bare, bubblewrap, landlock] = [0, 1, 2].map(|side| median(rounds.iter().map(|round| round[side])));
    for (enforcer, confined) in [("bubblewrap", bubblewrap), ("Landlock", landlock)] {
        let path = format!("One turn of the real CLI under {enforcer}, against unconfined");
        compare(&path, "ms", confined, bare, Target::AtMost(1.1));
    }
}

fn runner(enforcer: Enforcer, api: &ModelApi, home: &TempDir) -> ClaudeRunner {
    let variables = [("PATH", "/usr/bin:/bin".into()), ("HOME", home.path().display().to_string())];
    let settings = SandboxSettings {
        mode: if enforcer == Enforcer::Off { SandboxMode::Off } else { SandboxMode::Enforce },
        read_paths: Vec::new(),
        write_paths: Vec::new(),
        private_paths: Vec::new(),
        host: HostEnv::from_env(variables),
        projects: BTreeMap::new(),
        redactor: Redactor::default(),
    };
    let sandbox = Sandbox::with_enforcer(settings, enforcer).expect("nothing private is open");
    let credential = Credential::Gateway { base_url: api.url().into(), key: "made-up-model-key".into() };
    let runner = ClaudeRunner::new(ClaudeSettings { command: real_claude(), credential }, &sandbox);
    runner.expect("the CLI is installed")
}

async fn turn(runner: &ClaudeRunner) -> f64 {
    let folder = TempDir::new().expect("a temporary folder");
    let [root, scratch, caches] = ["root", "scratch", "caches"].map(|name| folder.path().join(name));
    [&root, &scratch, &caches].into_iter().try_for_each(std::fs::create_dir).expect("the temporary folder is writable");
    let site = Site::new("shop", root, scratch, caches, folder.path().join("busy"));
    let (conversation, budget) = (UniqueId::derive("benchmark"), Usd::from_dollars(1.0));
    let call = AgentCall::new(Agent::Backend, "Say done.", conversation, budget, Duration::from_mins(1));
    let (definition, stop) = (builtin::definition(call.agent).expect("it is built in"), CancellationToken::new());
    let start = Instant::now();
    let exit = runner.run(AgentStart::new(&site, &call, definition, &stop)).await;
    assert_eq!(exit.map(|exit| exit.end), Ok(AgentEnd::Succeeded));
    millis_since(start)
}
