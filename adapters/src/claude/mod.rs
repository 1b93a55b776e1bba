//! Runs agents with the headless `claude` CLI, in the sandbox.

mod api;
mod conversation;
mod credential;
mod definition;
mod events;
mod invocation;
mod model;
mod outcome;
mod stream;
mod supervise;
mod transcript;
mod trial;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use caf_domain::{AgentCall, AgentEnd, AgentExit, Cost, Counted, Picture, Prices, Usd};
use caf_ports::{AgentRunner, AgentStart, Result, Site, async_trait};

use conversation::Conversation;
use credential::Keyring;
pub use credential::{Credential, Login};
pub use model::ANTHROPIC;
use model::ModelAccess;
use outcome::CliExit;
use supervise::supervise;

use crate::gateway::{Client, Gateway};
use crate::launcher::{Launch, locate};
use crate::sandbox::{LaunchSpec, Role, Sandbox, SandboxError};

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
    ) -> Result<CliExit, SandboxError> {
        let AgentStart { site, call, definition, refused, .. } = *start;
        let agents_file = conversation.home.dir().join("agents.json");
        std::fs::write(&agents_file, definition::as_agents_json(call, definition))?;
        let arguments = invocation::arguments(call, conversation, &agents_file, &site.root.canonicalize()?);
        let finish = |launch: Launch| {
            let launch = launch.args(arguments).envs(invocation::variables(call)).envs(access.variables.clone());
            // So that it can run a criterion's command as it is written, and look at the result.
            let launch = launch.env(Picture::VARIABLE, conversation.home.pictures());
            launch.stdin(invocation::prompt(call, conversation))
        };
        let spec = LaunchSpec::new(site, &conversation.home, &self.program, Role::Agent, call.time_limit);
        let spec = LaunchSpec { service: access.service.take(), refused, ..spec };

        let mut counted = access.gateway.as_ref().map(Gateway::counted);
        let meter = async {
            while let Some(counted) = &mut counted
                && counted.changed().await.is_ok()
            {
                (start.meter)(counted.borrow_and_update().cost.usd);
            }
            std::future::pending().await
        };
        tokio::select! {
            exit = supervise(&self.sandbox, spec, finish, start) => exit,
            never = meter => never,
        }
    }

    fn saved_conversation(&self, site: &Site, call: &AgentCall) -> Option<Conversation> {
        let login = self.keyring.credential.own_login(&self.sandbox);
        let find = |id| Conversation::find(site, id, login.map(|login| &*login.state));
        find(call.conversation).or_else(|| find(call.follows?))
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
            () = start.stop.cancelled() => {
                let usd = saved.as_ref().map_or(Usd::ZERO, |saved| saved.spent().charged);
                return Ok(exit(AgentEnd::Interrupted, Cost { usd, estimated: false }, saved.is_some()));
            }
            access = self.model_access(&start) => access?,
        };
        let conversation = match saved {
            Some(saved) => saved.renamed(site, call.conversation).map_err(SandboxError::Io)?,
            None => Conversation::begin(site, call.conversation, &self.sandbox).await.map_err(SandboxError::Io)?,
        };
        let outcome = self.run_cli(&start, &conversation, &mut access).await;
        let was_refused = access.gateway.as_ref().is_some_and(Gateway::has_refused);
        let counted = match access.gateway {
            Some(gateway) => gateway.close().await,
            None => Counted::default(),
        };
        (start.meter)(counted.cost.usd);
        (start.tokens)(counted.tokens);
        let outcome = outcome?;

        let earlier = conversation.spent();
        let reported = earlier.added_by(outcome.cost());
        let charged = counted.settle(reported);
        let spent = earlier.plus(reported, charged);
        if let Err(error) = conversation.note_spent(&spent) {
            tracing::warn!(%error, "if this conversation goes on, its cost may be off");
        }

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
