//! One turn of the real CLI on the mock API, confined and not.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings, Credential};
use caf_adapters::sandbox::{Host, Sandbox, SandboxMode, SandboxSettings};
use caf_domain::{Access, Agent, AgentCall, AgentEnd, Redactor, UniqueId, Usd, builtin};
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_ports::{AgentRunner, AgentStart, CancellationToken, Site};
use tempfile::TempDir;

use crate::figures::{Target, compare, median, millis_since};

pub async fn measure() {
    let api = ModelApi::start().await;
    api.script("", [Reply::Text("Done.".into())]);
    let home = TempDir::new().expect("a temporary folder");
    let runners = [runner(SandboxMode::Enforce, &api, &home).await, runner(SandboxMode::Off, &api, &home).await];
    let mut rounds = Vec::new();
    for _ in 0..21 {
        rounds.push([turn(&runners[0].1).await, turn(&runners[1].1).await]);
    }
    let [confined, bare] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
    let enforcer = runners[0].0.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
    compare(
        &format!("One turn of the real CLI, confined ({enforcer}), against not"),
        "ms",
        confined,
        bare,
        Target::AtMost(1.1),
    );
}

async fn runner(mode: SandboxMode, api: &ModelApi, home: &TempDir) -> (String, ClaudeRunner) {
    let variables = [("PATH", "/usr/bin:/bin".into()), ("HOME", home.path().display().to_string())];
    let sandbox = Sandbox::new(SandboxSettings {
        mode,
        read_paths: Vec::new(),
        write_paths: Vec::new(),
        private_paths: Vec::new(),
        host: Host::from_env(variables),
        projects: BTreeMap::new(),
        redactor: Redactor::default(),
    });
    let sandbox = sandbox.await.expect("this machine has a sandbox");
    let credential = Credential::Gateway { base_url: api.url().into(), key: "made-up-model-key".into() };
    let runner = ClaudeRunner::new(ClaudeSettings { command: real_claude(), credential }, &sandbox);
    (sandbox.describe(), runner.expect("the CLI is installed"))
}

async fn turn(runner: &ClaudeRunner) -> f64 {
    let folder = TempDir::new().expect("a temporary folder");
    let [root, scratch, caches] = ["root", "scratch", "caches"].map(|name| folder.path().join(name));
    [&root, &scratch, &caches].into_iter().try_for_each(std::fs::create_dir).expect("the temporary folder is writable");
    let site = Site {
        project: "shop".into(),
        root,
        scratch,
        caches,
        readable: Vec::new(),
        busy_lock: folder.path().join("busy"),
    };
    let call = AgentCall {
        agent: Agent::Backend,
        prompt: "Say done.".into(),
        conversation: UniqueId::derive("benchmark"),
        model: None,
        budget: Usd::from_dollars(1.0),
        time_limit: Duration::from_mins(1),
        access: Access::Full,
    };
    let (definition, stop) = (builtin::definition(call.agent).expect("it is built in"), CancellationToken::new());
    let start = Instant::now();
    let exit = runner
        .run(AgentStart { site: &site, call: &call, definition, continuing: false, transcript: &|_| {}, stop: &stop })
        .await;
    assert_eq!(exit.map(|exit| exit.end), Ok(AgentEnd::Succeeded));
    millis_since(start)
}
