//! Confines agents, set-up hooks and checks: one policy, which bubblewrap or Landlock enforces.
//!
//! A [`Sandbox`] is also the [`CommandRunner`](caf_ports::CommandRunner). `docs/security.md` says what it stops.

mod agent;
mod aside;
mod bubblewrap;
mod caches;
mod command;
mod enforcer;
mod host;
mod in_place;
#[cfg_attr(not(target_os = "linux"), path = "kernel/unsupported.rs")]
mod kernel;
#[cfg(target_os = "linux")]
mod landlock;
mod limits;
mod mirrors;
mod network;
mod pictures;
mod policy;
mod private_home;
mod reports;
mod run;
mod scrub;
#[cfg(target_os = "linux")]
mod seccomp;
mod system;
mod toolchains;
mod tools;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use caf_domain::{Failure, HostRule, Limits, Redactor, Tools};
use caf_ports::Site;
use secrecy::SecretString;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::spawn_blocking;

pub use agent::{AgentSandbox, Program, ProgramExit};
use caches::{Caches, Layering};
pub use enforcer::Enforcer;
pub use host::HostEnv;
pub use in_place::InPlace;
use limits::Machine;
use network::{Discovery, Upstream};
use policy::{PathPolicy, Permit};
pub use private_home::PrivateHome;
#[cfg(feature = "claude")]
pub(crate) use run::MODEL_HEADERS;
#[cfg(feature = "cli")]
pub(crate) use run::Service;
pub(crate) use run::{LaunchSpec, Role};

use crate::disk::temporary;

/// `sandbox.mode`
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SandboxMode {
    #[default]
    Enforce,
    /// No path is closed. The environment is still an allow-list, and nothing outlives its stage.
    Off,
}

/// `sandbox.network`
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Network {
    /// Each process has a loopback of its own, and reaches only allowed hosts. That takes bubblewrap.
    #[default]
    Allowlist,
    /// Processes share the machine's network.
    Open,
}

#[derive(Debug, Clone, Default)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub network: Network,
    pub limits: Limits,
    /// `sandbox.readPaths`. One in the person's home also appears at the same place in each process's own home.
    pub read_paths: Vec<PathBuf>,
    /// `sandbox.writePaths`, which appear in homes likewise.
    pub write_paths: Vec<PathBuf>,
    /// `.env`, the config and the database. Nothing runs if one of them would be readable.
    pub private_paths: Vec<PathBuf>,
    pub host: HostEnv,
    /// By [`Site::project`].
    pub projects: BTreeMap<String, ProjectEnv>,
    /// Applied to output before that is cut short, since half a credential could not be found later.
    pub redactor: Redactor,
}

/// The variables and hosts that a project's processes get beyond the defaults.
#[derive(Debug, Clone, Default)]
pub struct ProjectEnv {
    /// `agents.passEnv` and the project's `passEnv`: for agents, hooks and checks.
    pub pass: BTreeMap<String, SecretString>,
    /// `hooks.setupEnv`: for the set-up hook alone.
    pub setup: BTreeMap<String, SecretString>,
    /// `sandbox.allowHosts` and the project's `allowHosts`.
    pub allow_hosts: Vec<HostRule>,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "agents cannot be confined here: {bubblewrap}, and {landlock}. On Linux, install bubblewrap and allow user \
         namespaces. As a last resort, set `sandbox.mode: off`"
    )]
    NoEnforcer { bubblewrap: String, landlock: String },
    #[error(
        "agents cannot be given a network of their own here: {bubblewrap}. Install bubblewrap and allow user \
         namespaces; in a container, use the settings in CAF's `deploy` folder. As a last resort, set \
         `sandbox.network: open`. Landlock then confines agents, and leaves open {gaps}"
    )]
    NoNamespaces { bubblewrap: String, gaps: String },
    #[error(
        "agents could read {}, because {} is open to them. Move it elsewhere, or narrow `sandbox.readPaths` and \
         `sandbox.writePaths`",
        private.display(),
        open.display()
    )]
    Exposed { private: PathBuf, open: PathBuf },
    #[error(
        "cannot open {} to agents: {source}. Create it, or take it out of `sandbox.readPaths` and `sandbox.writePaths`",
        path.display()
    )]
    Missing { path: PathBuf, source: io::Error },
    #[error("cannot prepare the sandbox: {0}")]
    Io(#[from] io::Error),
}

impl From<SandboxError> for Failure {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Io(_) => Self::crashed(error),
            _ => Self::refused(error),
        }
    }
}

/// Starts untrusted programs.
#[derive(Debug, Clone)]
pub struct Sandbox {
    settings: Arc<SandboxSettings>,
    enforcer: Enforcer,
    /// What is open at every site. Links were followed once, at start-up, so no agent can redirect them.
    policy: Arc<PathPolicy>,
    shared: Arc<Shared>,
}

/// What is found out once, for all processes.
#[derive(Debug)]
struct Shared {
    tools: OnceCell<Tools>,
    /// By project, since each may be on another file system.
    layerings: Mutex<BTreeMap<String, Layering>>,
    discovery: Discovery,
    upstream: Upstream,
}

impl Sandbox {
    /// Uses the best enforcer that works here.
    pub async fn new(settings: SandboxSettings) -> Result<Self, SandboxError> {
        // First, while no other process of ours is in CAF's cgroup.
        Machine::get();
        let enforcer = match settings.mode {
            SandboxMode::Enforce => Enforcer::detect(&settings.host, settings.network).await?,
            SandboxMode::Off => Enforcer::Off,
        };
        spawn_blocking(temporary::delete_orphans);
        Self::with_enforcer(settings, enforcer)
    }

    /// Uses `enforcer`, whatever the settings' mode. With any but bubblewrap, the network is open.
    pub fn with_enforcer(mut settings: SandboxSettings, enforcer: Enforcer) -> Result<Self, SandboxError> {
        if !enforcer.has_mounts() {
            settings.network = Network::Open;
        }
        let mut policy = system::policy(settings.network);
        toolchains::open_in(&mut policy, &settings, &enforcer);
        for (paths, permit) in [(&settings.read_paths, Permit::Read), (&settings.write_paths, Permit::Write)] {
            for path in paths {
                policy.allow(path, permit).map_err(|source| SandboxError::Missing { path: path.clone(), source })?;
            }
        }
        let upstream = Upstream::new(&settings.host);
        let shared =
            Shared { tools: OnceCell::new(), layerings: Mutex::default(), discovery: Discovery::default(), upstream };
        let sandbox = Self { settings: settings.into(), enforcer, policy: policy.into(), shared: shared.into() };
        sandbox.keeps_secrets(&sandbox.policy)?;
        Ok(sandbox)
    }

    /// One line: the enforcer in use, and what it leaves open.
    pub fn describe(&self) -> String {
        self.enforcer.describe(self.settings.network)
    }

    /// One line: the limits of each agent or command, and how they are kept.
    pub fn describe_limits(&self) -> String {
        let (limits, machine) = (self.settings.limits, Machine::get());
        let disk = limits.disk_mb.map_or("as much disk as it leaves free".into(), |mb| format!("{mb} MB of disk"));
        if !cfg!(target_os = "linux") {
            return format!("each agent or command may use {disk}; memory and processes are not limited here");
        }
        format!(
            "each agent or command may use {} MB of memory, {} processes and {disk}, kept by {}",
            limits.memory_mb_of(machine.memory_mb),
            limits.processes_of(machine.processes),
            if machine.cgroups.is_some() { "a cgroup" } else { "watching" }
        )
    }

    /// Whether each process has a network of its own. If not, a part of the sandbox's promise is given up.
    pub fn has_private_networks(&self) -> bool {
        self.settings.network == Network::Allowlist
    }

    pub fn enforcer(&self) -> &Enforcer {
        &self.enforcer
    }

    /// Whether a tree for checks is shown at a fixed path, wherever it is kept.
    pub fn mounts_trees(&self) -> bool {
        self.enforcer.has_mounts()
    }

    pub fn is_landlock(&self) -> bool {
        self.enforcer != Enforcer::Off && !self.enforcer.has_mounts()
    }

    /// The root of `site` as its processes see it.
    fn root_as_seen(&self, site: &Site) -> io::Result<PathBuf> {
        if site.is_for_checks && self.mounts_trees() {
            Ok(crate::disk::MOUNTED_TREE.into())
        } else {
            site.root.canonicalize()
        }
    }

    pub(crate) fn settings(&self) -> &SandboxSettings {
        &self.settings
    }

    /// Makes the folders of `home`, which must not exist.
    pub(crate) async fn create_home(&self, home: &PrivateHome, site: &Site) -> io::Result<()> {
        home.create(&self.settings, &self.caches(site, false).await.pnpm_store())
    }

    async fn caches(&self, site: &Site, is_trusted: bool) -> Caches {
        // A site of no project has empty caches, which cost nothing to copy.
        if !self.enforcer.has_mounts() || site.project.is_empty() {
            return Caches::new(site, Layering::Copy, is_trusted);
        }
        let mut known = self.shared.layerings.lock().await;
        let layering = match known.get(&site.project) {
            Some(layering) => *layering,
            None => Layering::best_in(&site.scratch).await,
        };
        known.insert(site.project.clone(), layering);
        Caches::new(site, layering, is_trusted)
    }

    fn keeps_secrets(&self, policy: &PathPolicy) -> Result<(), SandboxError> {
        let exposed = |private: &PathBuf| {
            let open = policy.opening(private)?.to_owned();
            Some(SandboxError::Exposed { private: private.clone(), open })
        };
        match self.enforcer {
            Enforcer::Off => Ok(()),
            _ => self.settings.private_paths.iter().find_map(exposed).map_or(Ok(()), Err),
        }
    }
}
