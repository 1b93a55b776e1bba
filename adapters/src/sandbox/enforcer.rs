//! Chooses what enforces the policy.

use std::io;
use std::path::PathBuf;

use super::bubblewrap::{self, Gate};
use super::policy::PathPolicy;
use super::{HostEnv, LaunchSpec, Network, SandboxError};
use crate::launcher::Launch;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Enforcer {
    /// The path of `bwrap`.
    Bubblewrap(PathBuf),
    /// Landlock, with seccomp for what this version of it cannot block.
    #[cfg(target_os = "linux")]
    Landlock {
        abi: i32,
    },
    Off,
}

impl Enforcer {
    /// Bubblewrap where it is installed and works. Else Landlock, but only if the network may stay open.
    pub async fn detect(host: &HostEnv, network: Network) -> Result<Self, SandboxError> {
        let bubblewrap = match bubblewrap::probe(host, network).await {
            Ok(program) => return Ok(Self::Bubblewrap(program)),
            Err(why) => why,
        };
        match Self::landlock() {
            Ok(landlock) if network == Network::Open => Ok(landlock),
            Ok(landlock) => Err(SandboxError::NoNamespaces { bubblewrap, gaps: landlock.gaps() }),
            Err(landlock) => Err(SandboxError::NoEnforcer { bubblewrap, landlock }),
        }
    }

    /// This kernel's Landlock, or why it will not do.
    pub fn landlock() -> Result<Self, String> {
        #[cfg(target_os = "linux")]
        return super::landlock::probe().map(|abi| Self::Landlock { abi });
        #[cfg(not(target_os = "linux"))]
        Err("only Linux has Landlock".into())
    }

    /// Whether it can show a folder at another path than its own.
    pub(super) fn has_mounts(&self) -> bool {
        matches!(self, Self::Bubblewrap(_))
    }

    /// What it cannot close, even with the default settings.
    fn gaps(&self) -> String {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock { abi } => super::landlock::gaps(*abi),
            _ => String::new(),
        }
    }

    /// Its name, and what it leaves open.
    pub(super) fn describe(&self, network: Network) -> String {
        match (self, network) {
            (Self::Bubblewrap(_), Network::Allowlist) => {
                "bubblewrap, with a network of its own for each process".into()
            }
            (Self::Bubblewrap(_), Network::Open) => {
                "bubblewrap; leaves open the network, loopback and abstract Unix sockets included".into()
            }
            #[cfg(target_os = "linux")]
            (Self::Landlock { abi }, _) => format!("Landlock ABI {abi}; leaves open {}", self.gaps()),
            (Self::Off, _) => "off; agents can read and change all that this user can, credentials included".into(),
        }
    }

    /// What to start: the spec's program itself, or its wrapper.
    pub(super) fn start(&self, spec: &LaunchSpec) -> Launch {
        let program = if let Self::Bubblewrap(bwrap) = self { bwrap } else { spec.program };
        Launch::new(program, spec.time_limit).hostile(&spec.site.busy_lock)
    }

    /// Confines what [`Enforcer::start`] gave. The program's arguments follow.
    pub(super) fn confine(
        &self,
        launch: Launch,
        spec: &LaunchSpec,
        policy: &PathPolicy,
        network: Network,
    ) -> io::Result<(Launch, Option<Gate>)> {
        Ok(match self {
            Self::Bubblewrap(_) => {
                let (launch, gate) = bubblewrap::wrap(launch, policy, &spec.site.root.canonicalize()?, network)?;
                (launch.arg(spec.program), gate)
            }
            #[cfg(target_os = "linux")]
            Self::Landlock { abi } => (super::landlock::confine(launch, policy, *abi)?, None),
            Self::Off => (launch, None),
        })
    }
}
