//! Runs agents with OpenAI's headless `codex` CLI, in the sandbox.

mod api;
mod config;
mod events;
mod fault;
mod install;
mod request;
mod restriction;
mod thread;
mod trial;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use caf_domain::{AgentCall, AgentEnd, AgentExit, Cost, Prices, Runner};
use caf_ports::{AgentRunner, AgentStart, Result, Site, async_trait};
use secrecy::SecretString;
use tokio::sync::watch;
use url::Url;

use api::{Replies, ResponsesApi};
use config::Invocation;
use events::Turn;
use install::Install;
pub use restriction::check_commands;
use thread::Thread;

use crate::cli::{self, CliExit, Conversation};
use crate::gateway::{Client, Gateway};
use crate::launcher::Launch;
use crate::sandbox::{LaunchSpec, Role, Sandbox, SandboxError};

/// The paths in a repository from which the CLI loads settings and skills.
pub const SETTINGS: &[&str] = &[".codex", ".agents"];

const KEY_VARIABLE: &str = "CODEX_API_KEY";

#[derive(Debug, Clone)]
pub struct CodexSettings {
    /// `codex.command`: a path, or a name on the host's `PATH`.
    pub command: PathBuf,
    /// Like `https://api.openai.com/v1`.
    pub base_url: Url,
    pub api_key: SecretString,
    /// For a call that names no model. A definition's `model:` is Claude's, and is ignored.
    pub model: String,
    pub prices: Prices,
}

/// The [`AgentRunner`] for the `codex` CLI.
#[derive(Debug, Clone)]
pub struct CodexRunner {
    install: Install,
    base_url: Url,
    api_key: SecretString,
    model: String,
    client: Client,
    prices: Arc<Prices>,
    sandbox: Sandbox,
}

impl CodexRunner {
    /// Fails unless the command exists and is executable. A relative path starts from the working directory.
    pub fn new(settings: CodexSettings, sandbox: &Sandbox) -> Result<Self> {
        let (CodexSettings { command, base_url, api_key, model, prices }, host) = (settings, &sandbox.settings().host);
        let (install, client) = (Install::find(&command, host)?, Client::new(host));
        Ok(Self { install, base_url, api_key, model, client, prices: prices.into(), sandbox: sandbox.clone() })
    }

    /// Runs the CLI to its end, or until the provider has failed in a way that is not worth waiting for.
    async fn run_cli(
        &self,
        start: &AgentStart<'_>,
        thread: &Thread,
        gateway: &Gateway,
        mut replies: watch::Receiver<Replies>,
    ) -> Result<CliExit<Turn>, SandboxError> {
        let (&AgentStart { site, call, definition, .. }, home) = (start, &thread.conversation.home);
        let service = gateway.serve_in(&self.sandbox).await?;
        let (model, root) = (call.model.as_ref().unwrap_or(&self.model), site.root.canonicalize()?);
        let root = root.to_str().ok_or_else(|| io::Error::other("codex needs a checkout whose path is UTF-8"))?;
        let prompt = thread.conversation.prompt(call);
        let invocation = Invocation { call, definition, prompt: &prompt, model, root, thread, port: service.port };
        invocation.write_config(&self.sandbox.settings().host)?;
        let finish = |launch: Launch| {
            launch.args(invocation.arguments()).envs(invocation.variables(gateway.stand_in())).stdin(prompt.clone())
        };
        let site = self.install.opened_at(site);
        let spec = LaunchSpec::new(&site, home, &self.install.program, Role::Agent, call.time_limit);
        let spec = LaunchSpec { service: Some(service), ..spec };

        let stop = start.stop.child_token();
        let mut watched = AgentStart::new(&site, call, definition, &stop);
        (watched.transcript, watched.refused) = (start.transcript, start.refused);
        let give_up = async {
            if replies.wait_for(|replies| replies.fault.as_ref().is_some_and(|fault| fault.lasts)).await.is_ok() {
                stop.cancel();
            }
            std::future::pending().await
        };
        (start.transcript)(&format!("[started with {model}]\n"));
        tokio::select! {
            exit = cli::supervise(&self.sandbox, spec, finish, &watched) => exit,
            never = give_up => never,
        }
    }
}

#[async_trait]
impl AgentRunner for CodexRunner {
    async fn can_continue(&self, site: &Site, call: &AgentCall) -> bool {
        Thread::find(site, call).is_some()
    }

    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit> {
        let (started, AgentStart { site, call, .. }) = (Instant::now(), &start);
        let saved = start.continuing.then(|| Thread::find(site, call)).flatten();
        if start.stop.is_cancelled() {
            return Ok(Conversation::unstarted(saved.as_ref().map(|saved| &saved.conversation), started.elapsed()));
        }
        let (api, replies) = ResponsesApi::new(self.base_url.clone(), &self.api_key, self.prices.clone())?;
        let gateway =
            Gateway::open(api, self.client.clone(), self.prices.clone(), call.budget).map_err(SandboxError::Io)?;
        let thread = Thread::open(site, call, saved, &self.sandbox).await.map_err(SandboxError::Io)?;
        let (conversation, earlier) = (&thread.conversation, thread.conversation.spent());

        let outcome =
            cli::metered(Some(&gateway), start.meter, self.run_cli(&start, &thread, &gateway, replies.clone())).await;
        let was_refused = gateway.has_refused();
        let counted = cli::settle(Some(gateway), &start).await;
        let spent = earlier.plus(Cost::default(), counted.cost);
        conversation.note_spent(&spent);
        let exit = outcome?;

        let (redactor, Replies { fault, count, has_tool_call }) =
            (&self.sandbox.settings().redactor, replies.borrow().clone());
        let fault = fault.and_then(|fault| fault.end(redactor));
        let failure = if was_refused { Some(AgentEnd::OutOfBudget) } else { fault };
        let said = || Some(exit.crashed(&format!("codex failed: {}", exit.summary.failure()?), redactor));
        // A resumed turn may have nothing left to do.
        let is_idle = !exit.summary.has_working_tool && (has_tool_call || !conversation.resumed);
        let (end, is_spoilt) = match exit.classify(Runner::Codex, redactor, || failure.clone().or_else(said)) {
            AgentEnd::Interrupted if !start.stop.is_cancelled() => (failure.unwrap_or(AgentEnd::Interrupted), false),
            AgentEnd::Succeeded if is_idle => (exit.crashed(&exit.summary.why_idle(), redactor), true),
            end @ AgentEnd::Crashed { .. } => (end, conversation.resumed && count == 0),
            end => (end, false),
        };
        if is_spoilt {
            conversation.forget().map_err(SandboxError::Io)?;
        }
        let cost = Cost { usd: spent.charged, ..counted.cost };
        Ok(AgentExit { end, cost, continued: conversation.resumed, took: started.elapsed() })
    }
}
