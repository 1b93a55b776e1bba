//! Tries a CLI in the sandbox, without starting an agent.

use std::path::Path;
use std::time::Duration;

use caf_domain::{CommandEnd, Failure};
use caf_ports::{Result, Site};

use crate::launcher::{Launch, Tail};
use crate::sandbox::{LaunchSpec, PrivateHome, Role, Sandbox, SandboxError};

/// What `program` says of its version when it is started as an agent is.
pub async fn version(sandbox: &Sandbox, program: &Path, site: &Site) -> Result<String> {
    let home = PrivateHome::at(site, "version");
    sandbox.create_home(&home, site).await.map_err(SandboxError::Io)?;
    let spec = LaunchSpec::new(site, &home, program, Role::Agent, Duration::from_mins(1));
    let (mut stdout, mut stderr) = (Tail::new(4096), Tail::new(4096));
    let (finish, take) = (|launch: Launch| launch.arg("--version"), |bytes: &[u8]| stdout.push(bytes));
    let ended = sandbox.run_confined(spec, finish, std::future::pending(), take, &mut stderr).await;
    home.delete().map_err(SandboxError::Io)?;
    if ended?.end == CommandEnd::Exited(0) {
        return Ok(String::from_utf8_lossy(stdout.bytes()).trim().to_owned());
    }
    Err(Failure::refused(format!(
        "`{} --version` fails in the sandbox: {}. If it works outside, add what it needs to `sandbox.readPaths`.",
        program.display(),
        String::from_utf8_lossy(stderr.bytes()).trim()
    )))
}
