//! Who CAF commits as, and how it vouches for its commits.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caf_domain::Failure;

use super::error::Result;
use crate::launcher::{self, Launch};

#[derive(Debug, Clone, Default)]
pub struct Committer {
    pub name: String,
    pub email: String,
    /// Ends each message with `Signed-off-by`.
    pub signs_off: bool,
    /// An SSH private key without a passphrase.
    pub signing_key: Option<PathBuf>,
}

impl Committer {
    /// Without the characters that a commit's header cannot hold.
    pub(super) fn cleaned(&self) -> Self {
        let plain = |text: &str| text.replace(|c: char| c.is_control() || "<>\"\\".contains(c), "");
        Self { name: plain(&self.name), email: plain(&self.email), ..self.clone() }
    }

    /// `message` ends in its trailers.
    pub(super) fn signed_off(&self, message: &str) -> String {
        let Self { name, email, signs_off, .. } = self;
        let sign_off = if *signs_off { format!("\nSigned-off-by: {name} <{email}>") } else { String::new() };
        format!("{}{sign_off}", message.trim_end())
    }
}

/// The signature of `payload`, made as git itself makes one.
pub(super) async fn sign(key: &Path, search_path: &OsStr, payload: Vec<u8>) -> Result<Vec<u8>> {
    let refused = |why: &str| {
        let cure =
            "`git.signingKeyFile` must be an SSH private key with no passphrase, which only CAF's user can read.";
        Failure::refused(format!("A commit cannot be signed: {why}. {cure}"))
    };
    let program = launcher::locate("ssh-keygen", search_path, Path::new("/"));
    let program =
        program.map_err(|_| Failure::refused("Signing commits needs `ssh-keygen`. Install OpenSSH's client."))?;
    let launch = Launch::new(&program, Duration::from_secs(20)).args(["-Y", "sign", "-n", "git", "-f"]).arg(key);
    // Otherwise it would ask for a passphrase at the terminal.
    let launch = launch.envs([("SSH_ASKPASS", "/bin/false"), ("SSH_ASKPASS_REQUIRE", "force")]);
    let output = launch.stdin(payload).output(64 << 10).await?;
    match output.end.is_success() {
        true => Ok(output.stdout),
        false => Err(refused(output.stderr.trim().lines().last().unwrap_or("ssh-keygen failed")).into()),
    }
}
