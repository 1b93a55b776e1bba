//! A made-up machine in a temporary folder: a service with secrets, a person's home, and a checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use caf_adapters::claude::{ClaudeRunner, ClaudeSettings, Credential};
use caf_adapters::sandbox::{Enforcer, HostEnv, Network, ProjectEnv, Sandbox, SandboxError, SandboxSettings};
use caf_domain::{
    Agent, AgentCall, AgentExit, CommandEnd, CommandOutput, CommandRun, Prices, Purpose, ShellCommand, UniqueId, Usd,
};
use caf_fixtures::agents::ScriptedAgents;
use caf_ports::{AgentRunner, AgentStart, CancellationToken, CommandRunner, Site};
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_mins(3);
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
pub const SERVICE_SECRET: &str = "made-up-service-secret";
pub const MODEL_KEY: &str = "made-up-model-key";
pub const HEADLESS: &str = "[SYSTEM CONTEXT: Environment = headless]";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bubblewrap,
    Landlock,
    /// As on Linux 5.19, where seccomp has the most to make up for.
    OldestLandlock,
    Off,
}

pub struct World {
    pub settings: SandboxSettings,
    pub site: Site,
    pub stop: CancellationToken,
    /// The latest estimate of an agent's spend.
    pub metered: Mutex<Usd>,
    /// The hosts that agents were refused.
    pub refused: Mutex<Vec<String>>,
    pub prices: Prices,
    kind: Kind,
    dir: TempDir,
}

impl World {
    pub fn new(kind: Kind) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let at = |name: &str| dir.path().join(name);
        let site = Site::new("shop", at("checkout"), at("scratch"), at("caches"), at("busy"));
        for folder in [&site.root, &site.scratch, &site.caches, &at("home")] {
            fs::create_dir(folder).unwrap();
        }
        let settings = SandboxSettings { private_paths: vec![at("service/.env")], ..Default::default() };
        let (stop, metered, refused, prices) = Default::default();
        let mut world = Self { settings, site, stop, metered, refused, prices, kind, dir };
        world.write("service/.env", SERVICE_SECRET);
        world.host(&[]);
        world
    }

    /// CAF's own environment: a usual `PATH` and `HOME`, and then these.
    pub fn host(&mut self, variables: &[(&str, &str)]) {
        let home = self.shown("home");
        let usual = [("PATH", SYSTEM_PATH), ("HOME", &home)];
        self.settings.host = HostEnv::from_env(usual.iter().chain(variables).copied());
    }

    pub fn project(&mut self) -> &mut ProjectEnv {
        self.settings.projects.entry("shop".into()).or_default()
    }

    pub fn pass(&mut self, name: &str, value: &str) {
        self.project().pass.insert(name.into(), value.into());
    }

    /// Adds an entry to `allowHosts`.
    pub fn allow(&mut self, rule: &str) {
        self.project().allow_hosts.push(rule.parse().unwrap());
    }

    /// Agents that the sandbox can reach.
    pub fn scripted_agents(&mut self) -> ScriptedAgents {
        let agents = ScriptedAgents::start();
        self.allow(&agents.address());
        agents
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn shown(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub async fn try_sandbox(&self) -> Result<Sandbox, SandboxError> {
        let enforcer = match self.kind {
            Kind::Bubblewrap => {
                let best = Enforcer::detect(&HostEnv::default(), Network::Allowlist).await?;
                assert!(matches!(best, Enforcer::Bubblewrap(_)), "these tests need a working bubblewrap");
                best
            }
            Kind::Landlock => Enforcer::landlock().expect("these tests need Landlock"),
            Kind::OldestLandlock => Enforcer::Landlock { abi: 2 },
            Kind::Off => Enforcer::Off,
        };
        Sandbox::with_enforcer(self.settings.clone(), enforcer)
    }

    pub async fn run(&self, command: &ShellCommand) -> CommandRun {
        self.output(command).await.run
    }

    pub async fn output(&self, command: &ShellCommand) -> CommandOutput {
        self.try_sandbox().await.unwrap().run(&self.site, command, &self.stop).await.unwrap()
    }

    /// The output of a check that must pass. `$W` is the world's folder.
    pub async fn passes(&self, script: &str) -> String {
        let run = self.run(&check(&format!("W={}; set -e; {script}", self.dir.path().display()))).await;
        assert_eq!(run.end, CommandEnd::Exited(0), "{script}\n{}", run.tail);
        run.tail
    }

    /// The script fails when confined, and passes with the sandbox off: so it is the sandbox that stops it.
    pub async fn denies(&mut self, script: &str) {
        let run = self.run(&check(&format!("W={}; set -e; {script}", self.dir.path().display()))).await;
        assert!(matches!(run.end, CommandEnd::Exited(1..)), "{script} was allowed\n{}", run.tail);
        let kind = std::mem::replace(&mut self.kind, Kind::Off);
        self.passes(script).await;
        self.kind = kind;
    }

    pub async fn runner(&self, command: &Path, credential: Credential) -> ClaudeRunner {
        let settings = ClaudeSettings { command: command.into(), credential, prices: self.prices.clone() };
        ClaudeRunner::new(settings, &self.try_sandbox().await.unwrap()).unwrap()
    }

    /// How the agent went, and its transcript.
    pub async fn agent(&self, runner: &impl AgentRunner, call: &AgentCall, definition: &str) -> (AgentExit, String) {
        let heard = Mutex::new(String::new());
        let transcript = |text: &str| heard.lock().unwrap().push_str(text);
        let meter = |usd| *self.metered.lock().unwrap() = usd;
        let refused = |host| self.refused.lock().unwrap().push(host);
        let mut start = AgentStart::new(&self.site, call, definition, &self.stop);
        start.continuing = runner.can_continue(&self.site, call).await;
        start.transcript = &transcript;
        start.meter = &meter;
        start.refused = &refused;
        let exit = runner.run(start).await.unwrap();
        (exit, heard.into_inner().unwrap())
    }

    pub async fn until_exists(&self, name: &str) {
        until(name, || self.path(name).exists()).await;
    }
}

pub fn check(script: &str) -> ShellCommand {
    ShellCommand::new(script, Purpose::Check, PATIENCE)
}

/// The set-up on the base's code.
pub fn base_setup(script: &str) -> ShellCommand {
    ShellCommand::new(script, Purpose::Setup, PATIENCE)
}

/// Each call is a new conversation.
pub fn call(agent: Agent) -> AgentCall {
    let conversation = UniqueId::derive(&fastrand::u64(..).to_string());
    AgentCall::new(agent, format!("{HEADLESS}\nWork on SHOP-1."), conversation, Usd::from_dollars(5.0), PATIENCE)
}

/// A [`call`], after `change`.
pub fn call_with(agent: Agent, change: impl FnOnce(&mut AgentCall)) -> AgentCall {
    let mut call = call(agent);
    change(&mut call);
    call
}

pub fn api_key() -> Credential {
    Credential::ApiKey(MODEL_KEY.into())
}

pub async fn until(what: &str, holds: impl Fn() -> bool) {
    let give_up = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < give_up, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// A `sleep` that can be told from all others by its argument.
pub struct Sleeper(pub String);

impl Sleeper {
    pub fn new() -> Self {
        Self(format!("600.{}", fastrand::u64(..)))
    }

    pub fn count(&self) -> usize {
        let wanted = format!("sleep\0{}\0", self.0);
        let processes = fs::read_dir("/proc").unwrap().flatten();
        processes
            .filter(|entry| fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes()))
            .count()
    }
}
