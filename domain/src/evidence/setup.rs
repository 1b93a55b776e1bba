//! How the agents' own working tree is set up.

use super::checks::Checks;
use super::environments::Setup;
use crate::{CommandRun, Project, Purpose, Revision, Sources, Tools};

/// The set-up commands for the agents' tree. The base's must succeed. The work's may fail, since the work can be half
/// done; the checks judge that later.
pub struct AgentSetup {
    on_base: Option<Setup>,
    /// `None` if there is no set-up command, or the tree holds nothing that an agent wrote.
    on_work: Option<Setup>,
    has_credentials: bool,
}

pub enum SetupStep<'a> {
    /// Check this revision out, and set it up.
    Run(Revision, &'a Setup),
    Done,
    /// This run failed on the base, so no agent is to be paid.
    Failed(CommandRun),
}

impl AgentSetup {
    /// With `is_reused`, the tree has the ignored files of an earlier run, which a set-up on the base would delete.
    pub fn new(project: &Project, sources: &Sources, tools: &Tools, is_reused: bool) -> Self {
        let command = |files, purpose| Checks::of(project, files, tools).setup(purpose);
        // No credentials for the work: an install runs the repository's scripts, which an agent may have edited.
        let has_work = !sources.changed.is_empty() || is_reused && !project.setup_has_credentials;
        let on_work = if has_work { command(&sources.change, Purpose::Check) } else { None };
        Self {
            on_base: command(&sources.base, Purpose::Setup),
            on_work,
            has_credentials: project.setup_has_credentials,
        }
    }

    /// What to do next, given the earlier revisions, each with its run if that failed.
    pub fn next(&self, earlier: &[(Revision, Option<CommandRun>)]) -> SetupStep<'_> {
        let on_base = self.on_base.as_ref().map(|command| SetupStep::Run(Revision::Base, command));
        let on_work = self.on_work.as_ref().map(|command| SetupStep::Run(Revision::Head, command));
        let step = match earlier {
            [.., (Revision::Base, Some(run))] => Some(SetupStep::Failed(run.clone())),
            // Only the base is given the credentials that private packages need, so it goes first.
            _ if self.has_credentials => on_base.into_iter().chain(on_work).nth(earlier.len()),
            [] => on_work.or(on_base),
            [(Revision::Head, Some(_))] => on_base,
            // The work's set-up may have lacked only a package source, which the base's has now taught.
            [(Revision::Head, _), (Revision::Base, _)] => on_work,
            _ => None,
        };
        step.unwrap_or(SetupStep::Done)
    }
}
