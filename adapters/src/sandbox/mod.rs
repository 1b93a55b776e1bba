//! Confines agents, set-up hooks and checks: one policy, which bubblewrap or Landlock enforces.
//!
//! A [`Sandbox`] is also the [`CommandRunner`](caf_ports::CommandRunner). `docs/security.md` says what it stops.

mod agent;
mod bubblewrap;
mod command;
mod enforcer;
mod host;
mod in_place;
#[cfg(target_os = "linux")]
mod landlock;
mod mirrors;
mod policy;
mod private_home;
mod reports;
mod scrub;
#[cfg(target_os = "linux")]
mod seccomp;
mod system;
mod toolchains;
mod tools;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use caf_domain::{Failure, Purpose, Redactor, Tools};
use caf_ports::Site;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

pub use agent::{AgentSandbox, Program, ProgramExit};
pub use enforcer::Enforcer;
pub use host::HostEnv;
pub use in_place::InPlace;
use policy::{PathPolicy, Permit};
pub use private_home::PrivateHome;

use crate::disk::temporary;
use crate::launcher::Launch;

/// Where bubblewrap shows a tree for checks. It is the same for both sides, so that their outputs compare.
const MOUNTED_TREE: &str = "/caf/repo";
/// A hard link would let a change to an installed package reach the cache, and uv warns where it cannot make one.
const UV_COPIES: (&str, &str) = ("UV_LINK_MODE", "copy");

/// `sandbox.mode`
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SandboxMode {
    #[default]
    Enforce,
    /// No path is closed. The environment is still an allow-list, and nothing outlives its stage.
    Off,
}

#[derive(Debug, Clone, Default)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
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

/// The variables that a project's processes get beyond the allow-list, by name.
#[derive(Debug, Clone, Default)]
pub struct ProjectEnv {
    /// `agents.passEnv` and the project's `passEnv`: for agents, hooks and checks.
    pub pass: BTreeMap<String, SecretString>,
    /// `hooks.setupEnv`: for the set-up hook alone.
    pub setup: BTreeMap<String, SecretString>,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error(
        "agents cannot be confined here: {bubblewrap}, and {landlock}. Install bubblewrap and allow user namespaces, \
         or use Linux 5.19 or later with Landlock enabled. As a last resort, set `sandbox.mode: off`"
    )]
    NoEnforcer { bubblewrap: String, landlock: String },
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
    settings: SandboxSettings,
    enforcer: Enforcer,
    /// What is open at every site. Links were followed once, at start-up, so no agent can redirect them.
    policy: PathPolicy,
    tools: Arc<OnceCell<Tools>>,
}

/// One program to start in a [`PrivateHome`].
pub(crate) struct LaunchSpec<'a> {
    pub site: &'a Site,
    pub home: &'a PrivateHome,
    pub program: &'a Path,
    pub purpose: Purpose,
    pub time_limit: Duration,
}

impl Sandbox {
    /// Uses the best enforcer that works here.
    pub async fn new(settings: SandboxSettings) -> Result<Self, SandboxError> {
        let enforcer = match settings.mode {
            SandboxMode::Enforce => Enforcer::detect(&settings.host).await?,
            SandboxMode::Off => Enforcer::Off,
        };
        tokio::task::spawn_blocking(temporary::delete_orphans);
        Self::with_enforcer(settings, enforcer)
    }

    /// Uses `enforcer`, whatever the settings' mode.
    pub fn with_enforcer(settings: SandboxSettings, enforcer: Enforcer) -> Result<Self, SandboxError> {
        let mut policy = system::policy();
        toolchains::open_in(&mut policy, &settings, &enforcer);
        for (paths, permit) in [(&settings.read_paths, Permit::Read), (&settings.write_paths, Permit::Write)] {
            for path in paths {
                policy.allow(path, permit).map_err(|source| SandboxError::Missing { path: path.clone(), source })?;
            }
        }
        let sandbox = Self { settings, enforcer, policy, tools: Arc::default() };
        sandbox.keeps_secrets(&sandbox.policy)?;
        Ok(sandbox)
    }

    /// One line: the enforcer in use, and what it leaves open.
    pub fn describe(&self) -> String {
        self.enforcer.to_string()
    }

    pub fn enforcer(&self) -> &Enforcer {
        &self.enforcer
    }

    /// Whether a tree for checks is shown at a fixed path, wherever it is kept.
    pub fn mounts_trees(&self) -> bool {
        self.enforcer.has_mounts()
    }

    /// The root of `site` as its processes see it.
    fn root_as_seen(&self, site: &Site) -> io::Result<PathBuf> {
        if site.is_for_checks && self.mounts_trees() { Ok(MOUNTED_TREE.into()) } else { site.root.canonicalize() }
    }

    pub(crate) fn settings(&self) -> &SandboxSettings {
        &self.settings
    }

    /// The spec's program, confined and with its environment, ready for its arguments.
    pub(crate) fn launch(&self, spec: &LaunchSpec) -> Result<Launch, SandboxError> {
        let mut policy = self.policy.clone();
        policy.allow_program(spec.program)?;
        policy.allow_at(&spec.site.root, &self.root_as_seen(spec.site)?)?;
        spec.site.readable.iter().for_each(|path| policy.seal(path));
        let tmp = spec.home.tmp(&self.enforcer)?;
        policy.allow_at(&tmp.real, &tmp.seen)?;
        spec.home.open_in(&mut policy)?;
        self.keeps_secrets(&policy)?;

        let project = self.settings.projects.get(&spec.site.project);
        let for_setup = project.filter(|_| spec.purpose == Purpose::Setup).into_iter().flat_map(|env| &env.setup);
        let passed = project.into_iter().flat_map(|env| &env.pass).chain(for_setup);
        Ok(self
            .enforcer
            .launch(spec, &policy)?
            .dir(&spec.site.root)
            .envs(spec.home.variables())
            .envs(self.settings.host.passed_on())
            .envs([("CAF_HEADLESS", "1"), UV_COPIES])
            .env("TMPDIR", tmp.seen)
            .envs(passed.map(|(name, value)| (name, value.expose_secret()))))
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
