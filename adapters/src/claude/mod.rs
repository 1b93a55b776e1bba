//! Runs agents with the headless `claude` CLI, in the sandbox.

mod conversation;
mod credential;
mod definition;
mod events;
mod invocation;
mod meter;
mod outcome;
mod stream;
mod supervise;
mod transcript;
mod trial;

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use caf_domain::{AgentCall, AgentEnd, AgentExit, Failure, Purpose};
use caf_ports::{AgentRunner, AgentStart, Result, Site, async_trait};

use conversation::Conversation;
pub use credential::{Credential, Login};
use supervise::supervise;

use crate::launcher::{Launch, locate};
use crate::sandbox::{LaunchSpec, Sandbox, SandboxError};

#[derive(Debug, Clone)]
pub struct ClaudeSettings {
    /// `claude.command`: a path, or a name on the host's `PATH`.
    pub command: PathBuf,
    pub credential: Credential,
}

/// `claude.command` cannot be run.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot run the claude CLI: {0}. Install it with `npm install -g @anthropic-ai/claude-code`, or give its path as \
     `claude.command`"
)]
pub struct ClaudeError(io::Error);

/// The [`AgentRunner`] for the `claude` CLI.
#[derive(Debug, Clone)]
pub struct ClaudeRunner {
    program: PathBuf,
    credential: Credential,
    sandbox: Sandbox,
}

impl ClaudeRunner {
    /// Fails unless the command exists and is executable. A relative path starts from the working directory.
    pub fn new(settings: ClaudeSettings, sandbox: &Sandbox) -> Result<Self, ClaudeError> {
        let here = std::path::absolute(".").unwrap_or_default();
        let program = locate(&settings.command, sandbox.settings().host.search_path(), &here);
        let program = program.map_err(ClaudeError)?;
        Ok(Self { program, credential: settings.credential, sandbox: sandbox.clone() })
    }

    fn launch(&self, start: &AgentStart<'_>, conversation: &Conversation) -> Result<Launch, SandboxError> {
        let AgentStart { site, call, definition, .. } = *start;
        let agents_file = conversation.home.dir().join("agents.json");
        std::fs::write(&agents_file, definition::as_agents_json(call, definition))?;
        let (home, program) = (&conversation.home, &self.program);
        let spec = LaunchSpec { site, home, program, purpose: Purpose::Check, time_limit: call.time_limit };
        Ok(self
            .sandbox
            .launch(&spec)?
            .args(invocation::arguments(call, conversation, &agents_file, &site.root.canonicalize()?))
            .envs(invocation::variables(call))
            .stdin(invocation::prompt(call, conversation)))
    }

    fn saved_conversation(&self, site: &Site, call: &AgentCall) -> Option<Conversation> {
        Conversation::find(site, call.conversation, self.credential.shared_state(&self.sandbox))
    }
}

#[async_trait]
impl AgentRunner for ClaudeRunner {
    async fn can_continue(&self, site: &Site, call: &AgentCall) -> bool {
        self.saved_conversation(site, call).is_some()
    }

    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit> {
        let (started, AgentStart { site, call, .. }) = (Instant::now(), &start);
        let exit = |end, cost, continued| AgentExit { end, cost, continued, took: started.elapsed() };
        let auth = tokio::select! {
            biased;
            () = start.stop.cancelled() => return Ok(exit(AgentEnd::Interrupted, Default::default(), false)),
            auth = self.credential.auth_env(&self.program, &self.sandbox) => auth,
        };
        let conversation = match start.continuing.then(|| self.saved_conversation(site, call)).flatten() {
            Some(saved) => saved,
            None => Conversation::begin(site, call.conversation, self.sandbox.settings()).map_err(SandboxError::Io)?,
        };
        let launch = self.launch(&start, &conversation)?.envs(auth.variables());

        let redactor = &self.sandbox.settings().redactor;
        auth.add_to(redactor);
        let outcome = supervise(launch, &start, redactor).await;
        let outcome = outcome.map_err(|error| Failure::crashed(ClaudeError(error)))?;
        let end = match outcome.end(redactor) {
            // The next start renews the token.
            AgentEnd::AccountRefused { message } if auth.has_expired() => AgentEnd::ApiOutage { message },
            end => end,
        };
        if conversation.resumed && matches!(end, AgentEnd::Crashed { .. }) && !outcome.summary.model_answered {
            conversation.forget().map_err(SandboxError::Io)?;
        }
        Ok(exit(end, outcome.cost(), conversation.resumed))
    }
}
