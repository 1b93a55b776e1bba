//! Chooses what enforces the policy.

use std::path::PathBuf;
use std::{fmt, io};

use super::policy::PathPolicy;
use super::{HostEnv, LaunchSpec, SandboxError, bubblewrap};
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
    /// Bubblewrap where it is installed and works, else Landlock.
    pub async fn detect(host: &HostEnv) -> Result<Self, SandboxError> {
        match bubblewrap::probe(host).await {
            Ok(program) => Ok(Self::Bubblewrap(program)),
            Err(bubblewrap) => Self::landlock().map_err(|landlock| SandboxError::NoEnforcer { bubblewrap, landlock }),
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

    pub(super) fn launch(&self, spec: &LaunchSpec, policy: &PathPolicy) -> io::Result<Launch> {
        let start = |program| Launch::new(program, spec.time_limit).hostile(&spec.site.busy_lock);
        Ok(match self {
            Self::Bubblewrap(bwrap) => {
                bubblewrap::wrap(start(bwrap.as_path()), policy, &spec.site.root.canonicalize()?).arg(spec.program)
            }
            #[cfg(target_os = "linux")]
            Self::Landlock { abi } => super::landlock::confine(start(spec.program), policy, *abi)?,
            Self::Off => start(spec.program),
        })
    }
}

impl fmt::Display for Enforcer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bubblewrap(_) => f.write_str(
                "bubblewrap; leaves open the network, abstract Unix sockets and this user's kernel keyrings",
            ),
            #[cfg(target_os = "linux")]
            Self::Landlock { abi } => write!(f, "Landlock ABI {abi}; leaves open {}", super::landlock::gaps(*abi)),
            Self::Off => f.write_str("off; agents can read and change all that this user can, credentials included"),
        }
    }
}
