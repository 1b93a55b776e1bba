//! How the agents' own working tree is set up.

use crate::toolchain::Toolchain;
use crate::{Project, Purpose, Revision, ShellCommand, Sources, Tools};

/// The set-up commands for the agents' tree. The base's must succeed. The work's may fail, since the work can be half
/// done; the checks judge that later.
pub struct AgentSetup {
    on_base: Option<ShellCommand>,
    /// `None` if there is no set-up command, or nothing has been changed yet.
    on_work: Option<ShellCommand>,
    has_credentials: bool,
}

impl AgentSetup {
    pub fn new(project: &Project, sources: &Sources, tools: &Tools) -> Self {
        let command = |files, purpose| {
            let script = Toolchain::of(project, files, tools).setup?;
            Some(ShellCommand::new(script, purpose, project.policy.command_time_limit))
        };
        // No credentials for the work: an install runs the repository's scripts, which an agent may have edited.
        let on_work = if sources.changed.is_empty() { None } else { command(&sources.change, Purpose::Check) };
        Self {
            on_base: command(&sources.base, Purpose::Setup),
            on_work,
            has_credentials: project.setup_has_credentials,
        }
    }

    /// What to run next, given whether each earlier run succeeded.
    pub fn next(&self, succeeded: &[bool]) -> Option<(Revision, &ShellCommand)> {
        let on_base = self.on_base.as_ref().map(|command| (Revision::Base, command));
        let on_work = self.on_work.as_ref().map(|command| (Revision::Head, command));
        match succeeded {
            // Set up the base first, since only the base gets the credentials that private packages need.
            _ if self.has_credentials => on_base.into_iter().chain(on_work).nth(succeeded.len()),
            [] => on_work.or(on_base),
            [false] if on_work.is_some() => on_base,
            _ => None,
        }
    }
}
