//! Runs agents with the headless `claude` CLI, in the sandbox.

mod api;
mod credential;
mod definition;
mod events;
mod invocation;
mod model;
mod outcome;
mod stream;
mod transcript;
mod trial;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use caf_domain::{AgentCall, AgentEnd, AgentExit, Cost, Prices, Runner};
use caf_ports::{AgentRunner, AgentStart, Result, Site, async_trait};

use credential::Keyring;
pub use credential::{Credential, Login};
pub use model::ANTHROPIC;
use model::ModelAccess;
use stream::StreamSummary;

use crate::cli::{self, CliExit, Conversation};
use crate::gateway::{Client, Gateway};
use crate::launcher::{Launch, locate};
use crate::sandbox::{LaunchSpec, Role, Sandbox, SandboxError};

/// The paths in a repository from which the CLI loads settings and skills.
pub const SETTINGS: &[&str] = &[".claude", ".mcp.json"];

#[derive(Debug, Clone)]
pub struct ClaudeSettings {
    /// `claude.command`: a path, or a name on the host's `PATH`.
    pub command: PathBuf,
    pub credential: Credential,
    pub prices: Prices,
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
    keyring: Keyring,
    client: Client,
    prices: Arc<Prices>,
    sandbox: Sandbox,
}

impl ClaudeRunner {
    /// Fails unless the command exists and is executable. A relative path starts from the working directory.
    pub fn new(settings: ClaudeSettings, sandbox: &Sandbox) -> Result<Self, ClaudeError> {
        let here = std::path::absolute(".").unwrap_or_default();
        let program = locate(&settings.command, sandbox.settings().host.search_path(), &here);
        let program = program.map_err(ClaudeError)?;
        let keyring = Keyring::new(settings.credential, program.clone(), sandbox.clone());
        let (client, prices) = (Client::new(&sandbox.settings().host), settings.prices.into());
        Ok(Self { program, keyring, client, prices, sandbox: sandbox.clone() })
    }

    /// Runs the CLI to its end, and reports what its replies cost as they come.
    async fn run_cli(
        &self,
        start: &AgentStart<'_>,
        conversation: &Conversation,
        access: &mut ModelAccess,
    ) -> Result<CliExit<StreamSummary>, SandboxError> {
        let AgentStart { site, call, definition, .. } = *start;
        let agents_file = conversation.home.dir().join("agents.json");
        fs::write(&agents_file, definition::as_agents_json(call, definition))?;
        let arguments = invocation::arguments(call, conversation, &agents_file, &site.root.canonicalize()?);
        let finish = |launch: Launch| {
            let launch = launch.args(arguments).envs(invocation::variables(call)).envs(access.variables.clone());
            launch.stdin(conversation.prompt(call))
        };
        let spec = LaunchSpec::new(site, &conversation.home, &self.program, Role::Agent, call.time_limit);
        let spec = LaunchSpec { service: access.service.take(), ..spec };
        cli::metered(access.gateway.as_ref(), start.meter, cli::supervise(&self.sandbox, spec, finish, start)).await
    }

    /// The conversation, if the CLI has saved any of it: with the user's own login, or else in the agent's home.
    fn saved_conversation(&self, site: &Site, call: &AgentCall) -> Option<Conversation> {
        let login = self.keyring.credential.own_login(&self.sandbox);
        Conversation::earlier(site, call, Runner::Claude).find(|conversation| {
            let state = login.map_or_else(|| conversation.home.path().join(".claude"), |login| login.state.clone());
            let file = format!("{}.jsonl", conversation.session);
            crate::disk::children(&state.join("projects")).iter().any(|project| project.join(&file).is_file())
        })
    }

    async fn begin_conversation(&self, site: &Site, call: &AgentCall) -> io::Result<Conversation> {
        let conversation = Conversation::begin(site, call.conversation, Runner::Claude, &self.sandbox).await?;
        conversation.save().map(|()| conversation)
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
        let saved = start.continuing.then(|| self.saved_conversation(site, call)).flatten();
        let mut access = tokio::select! {
            biased;
            () = start.stop.cancelled() => return Ok(Conversation::unstarted(saved.as_ref(), started.elapsed())),
            access = self.model_access(&start) => access?,
        };
        let conversation = match saved {
            Some(saved) => saved.renamed(site, call.conversation).map_err(SandboxError::Io)?,
            None => self.begin_conversation(site, call).await.map_err(SandboxError::Io)?,
        };
        let outcome = self.run_cli(&start, &conversation, &mut access).await;
        let was_refused = access.gateway.as_ref().is_some_and(Gateway::has_refused);
        let counted = cli::settle(access.gateway, &start).await;
        let outcome = outcome?;

        let earlier = conversation.spent();
        let reported = earlier.added_by(outcome.cost());
        let charged = counted.settle(reported);
        let spent = earlier.plus(reported, charged);
        conversation.note_spent(&spent);

        let end = match outcome.end(&self.sandbox.settings().redactor) {
            AgentEnd::OutOfBudget if counted.may_go_on(reported, call.budget) => AgentEnd::Interrupted,
            // The CLI takes the gateway's refusal for the provider's.
            AgentEnd::AccountRefused { .. } | AgentEnd::Crashed { .. } if was_refused => AgentEnd::OutOfBudget,
            end => end,
        };
        if conversation.resumed && matches!(end, AgentEnd::Crashed { .. }) && !outcome.summary.model_answered {
            conversation.forget().map_err(SandboxError::Io)?;
        }
        Ok(exit(end, Cost { usd: spent.charged, ..charged }, conversation.resumed))
    }
}
