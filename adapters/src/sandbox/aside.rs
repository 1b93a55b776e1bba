//! Runs a script of CAF's own in the sandbox, in an empty folder that belongs to no project.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use caf_domain::{CommandEnd, Destination};
use caf_ports::Site;

use super::network::SourceFile;
use super::{LaunchSpec, PrivateHome, Role, Sandbox, SandboxError};
use crate::disk;
use crate::launcher::{Launch, Tail};

const MOST_OUTPUT: usize = 1 << 20;

pub(super) struct Aside {
    pub has_passed: bool,
    pub output: String,
    /// The hosts that it has reached, if its role lets it teach any.
    pub sources: BTreeSet<Destination>,
}

impl Sandbox {
    pub(super) async fn run_aside(
        &self,
        role: Role,
        script: &str,
        arguments: &[String],
        time_limit: Duration,
    ) -> Result<Aside, SandboxError> {
        let folder = tempfile::tempdir()?;
        let at = |name| folder.path().join(name);
        let mut site = Site::new("", at("repo"), at("scratch"), at("shared"), at("busy"));
        site.is_for_checks = true;
        [&site.root, &site.scratch].into_iter().try_for_each(std::fs::create_dir)?;
        let home = PrivateHome::at(&site, "home");
        self.create_home(&home, &site).await?;

        let spec = LaunchSpec::new(&site, &home, Path::new("/bin/sh"), role, time_limit);
        let (mut output, finish) =
            (Tail::new(MOST_OUTPUT), |launch: Launch| launch.args(["-c", script, "sh"]).args(arguments));
        let ended = self
            .run_confined(spec, finish, std::future::pending(), |bytes| output.push(bytes), &mut Tail::new(0))
            .await;
        let sources = SourceFile::of(&site).read();
        home.delete().and_then(|()| disk::delete(folder.path()))?;
        let output = String::from_utf8_lossy(output.bytes()).into_owned();
        Ok(Aside { has_passed: ended?.end == CommandEnd::Exited(0), output, sources })
    }
}
