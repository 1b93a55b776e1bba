//! One turn of the real CLI on the mock API, and one install of packages, confined and not.

use std::path::Path;
use std::time::{Duration, Instant};

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings, Credential, Login};
use caf_adapters::sandbox::{Enforcer, HostEnv, ProjectEnv, Sandbox, SandboxSettings};
use caf_domain::{Agent, AgentCall, AgentEnd, CommandEnd, Purpose, ShellCommand, UniqueId, Usd, builtin};
use caf_fixtures::deployment::MODEL_KEY;
use caf_fixtures::model_api::{ModelApi, Reply, real_claude};
use caf_ports::{AgentRunner, AgentStart, CancellationToken, CommandRunner, Site};
use tempfile::TempDir;

use crate::figures::{Target, compare, median, millis_since};

const INSTALLS: [(&str, &str); 2] = [
    ("npm", "npm install --no-audit --no-fund --ignore-scripts express@4.21.2 jest@29.7.0"),
    ("pip", "python3 -m venv .venv && .venv/bin/pip install -q flask==3.0.3 pytest==8.3.4 numpy==2.1.3"),
];

fn bubblewrap() -> Enforcer {
    Enforcer::Bubblewrap("/usr/bin/bwrap".into())
}

pub async fn turns() {
    let api = ModelApi::start().await;
    api.script("", [Reply::Text("Done.".into())]);
    let through_gateway = |enforcer| {
        let credential = Credential::Gateway { base_url: api.url().into(), key: MODEL_KEY.into() };
        runner(&real_claude(), credential, &sandbox(enforcer, ProjectEnv::default()))
    };
    let confined = [bubblewrap(), Enforcer::landlock().expect("Landlock")].map(through_gateway);
    // With a login and no sandbox there is no gateway, and the CLI uses these variables itself.
    let pass = [("ANTHROPIC_BASE_URL", api.url()), ("ANTHROPIC_API_KEY", MODEL_KEY)];
    let pass = pass.map(|(name, value)| (name.into(), value.into())).into();
    let open = sandbox(Enforcer::Off, ProjectEnv { pass, ..ProjectEnv::default() });

    let mut rounds = Vec::new();
    for _ in 0..15 {
        let home = TempDir::new().expect("a temporary folder");
        let bare = runner(&real_claude(), Credential::Login(Login::new(home.path().into(), None)), &open);
        rounds.push([turn(&bare).await, turn(&confined[0]).await, turn(&confined[1]).await]);
    }
    let [bare, bubblewrap, landlock] = [0, 1, 2].map(|side| median(rounds.iter().map(|round| round[side])));
    for (enforcer, confined) in [("bubblewrap", bubblewrap), ("Landlock", landlock)] {
        let path = format!("One turn of the real CLI under {enforcer}, against unconfined");
        compare(&path, "ms", confined, bare, Target::AtMost(1.1));
    }
}

/// Each installs first with empty caches, as the base's set-up, and then again in another tree, as the change's.
pub async fn installs() {
    let confined = sandbox(bubblewrap(), ProjectEnv::default());
    for (manager, script) in INSTALLS {
        let mut rounds = Vec::new();
        for _ in 0..5 {
            let (ours, theirs) =
                (TempDir::new().expect("a temporary folder"), TempDir::new().expect("a temporary folder"));
            let mut times = Vec::new();
            for (tree, purpose) in [("base", Purpose::Setup), ("change", Purpose::Check)] {
                times.push(unconfined(script, &site(theirs.path(), tree)).await);
                let (command, start) = (ShellCommand::new(script, purpose, Duration::from_mins(5)), Instant::now());
                let run = confined.run(&site(ours.path(), tree), &command, &CancellationToken::new()).await;
                times.push(millis_since(start));
                let run = run.expect("a shell starts").run;
                assert_eq!(run.end, CommandEnd::Exited(0), "{}", run.tail);
            }
            rounds.push(times);
        }
        let [cold_bare, cold, warm_bare, warm] =
            [0, 1, 2, 3].map(|side| median(rounds.iter().map(|round| round[side])));
        compare(
            &format!("An install by {manager} with empty caches, against unconfined"),
            "ms",
            cold,
            cold_bare,
            Target::AtMost(1.2),
        );
        compare(
            &format!("An install by {manager} with full caches, against unconfined"),
            "ms",
            warm,
            warm_bare,
            Target::AtMost(1.2),
        );
    }
}

async fn unconfined(script: &str, site: &Site) -> f64 {
    let (mut shell, start) = (tokio::process::Command::new("sh"), Instant::now());
    shell
        .args(["-c", script])
        .current_dir(&site.root)
        .env("XDG_CACHE_HOME", &site.caches)
        .env("npm_config_cache", &site.caches);
    assert!(shell.output().await.expect("a shell starts").status.success());
    millis_since(start)
}

fn sandbox(enforcer: Enforcer, project: ProjectEnv) -> Sandbox {
    let (host, projects) = (HostEnv::from_env(std::env::vars_os()), [("shop".into(), project)].into());
    Sandbox::with_enforcer(SandboxSettings { host, projects, ..SandboxSettings::default() }, enforcer)
        .expect("nothing private is open")
}

fn runner(command: &Path, credential: Credential, sandbox: &Sandbox) -> ClaudeRunner {
    let settings = ClaudeSettings { command: command.into(), credential, prices: Default::default() };
    ClaudeRunner::new(settings, sandbox).expect("the CLI is installed")
}

fn site(folder: &Path, tree: &str) -> Site {
    let [root, scratch, caches] = [folder.join(tree), folder.join("scratch").join(tree), folder.join("caches")];
    [&root, &scratch, &caches]
        .into_iter()
        .try_for_each(std::fs::create_dir_all)
        .expect("the temporary folder is writable");
    Site::new("shop", root, scratch, caches, folder.join("busy"))
}

async fn turn(runner: &ClaudeRunner) -> f64 {
    let folder = TempDir::new().expect("a temporary folder");
    let site = site(folder.path(), "root");
    let (conversation, budget) = (UniqueId::derive("benchmark"), Usd::from_dollars(100.0));
    let call = AgentCall::new(Agent::Backend, "Say done.", conversation, budget, Duration::from_mins(1));
    let (definition, stop) = (builtin::definition(call.agent).expect("it is built in"), CancellationToken::new());
    let start = Instant::now();
    let exit = runner.run(AgentStart::new(&site, &call, definition, &stop)).await;
    assert_eq!(exit.map(|exit| exit.end), Ok(AgentEnd::Succeeded));
    millis_since(start)
}
