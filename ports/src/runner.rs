use std::path::PathBuf;

use async_trait::async_trait;
use caf_domain::{AgentCall, AgentExit, CommandOutput, ShellCommand, Tokens, Tools, Usd};
use tokio_util::sync::CancellationToken;

use crate::Result;

/// The folders that an agent or command works in. They all exist, except perhaps those in `readable`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// [`Project::name`](caf_domain::Project::name), which selects the project's variables.
    pub project: String,
    /// The checkout: the working directory.
    pub root: PathBuf,
    /// Where runners make homes and temporary folders. Agents cannot reach the rest of it. It is deleted when the run
    /// ends.
    pub scratch: PathBuf,
    /// The project's package caches, which outlive the run. Only the set-up on the base's code may write them.
    pub caches: PathBuf,
    /// Further folders that must be readable, such as borrowed git objects. One inside `root` is kept from being
    /// changed, where the sandbox can do that.
    pub readable: Vec<PathBuf>,
    /// A runner holds a shared `flock` on this file until all that it started is dead, even if the worker dies first.
    /// Whoever gets it exclusively knows that nothing runs in the checkout.
    pub busy_lock: PathBuf,
    /// A tree that CAF built for checks, which no agent has touched.
    pub is_for_checks: bool,
    /// `root` still has the ignored files of an earlier run.
    pub is_reused: bool,
    /// `root` is a person's own folder, in which CAF deletes nothing.
    pub is_persons_own: bool,
}

impl Site {
    /// A site for agents, with no further readable folder.
    pub fn new(
        project: impl Into<String>,
        root: impl Into<PathBuf>,
        scratch: impl Into<PathBuf>,
        caches: impl Into<PathBuf>,
        busy_lock: impl Into<PathBuf>,
    ) -> Self {
        Self {
            project: project.into(),
            root: root.into(),
            scratch: scratch.into(),
            caches: caches.into(),
            readable: Vec::new(),
            busy_lock: busy_lock.into(),
            is_for_checks: false,
            is_reused: false,
            is_persons_own: false,
        }
    }

    /// Where the sandbox keeps this site's own changes to the caches. Deleting it undoes them.
    pub fn own_caches(&self) -> PathBuf {
        self.scratch.join("caches")
    }
}

/// Runs one agent to its end. Nothing that the agent started is alive on return, or once the future is dropped.
#[async_trait]
pub trait AgentRunner: Send + Sync {
    /// Whether the conversation of an earlier attempt survives at `site`.
    async fn can_continue(&self, site: &Site, call: &AgentCall) -> bool;

    /// An agent that fails is `Ok`. `Err` means that it could not be started.
    async fn run(&self, start: AgentStart<'_>) -> Result<AgentExit>;
}

/// What a runner needs for one attempt of an agent.
#[non_exhaustive]
pub struct AgentStart<'a> {
    pub site: &'a Site,
    pub call: &'a AgentCall,
    /// The agent's Markdown file, front matter included.
    pub definition: &'a str,
    /// Resume `call.conversation`. If `false`, start a new one, even if an earlier attempt survives.
    pub continuing: bool,
    /// Takes what the agent says and does as readable text, in whole lines.
    pub transcript: &'a (dyn Fn(&str) + Send + Sync),
    /// Takes an estimate of what this attempt has spent so far, whenever that has grown.
    pub meter: &'a (dyn Fn(Usd) + Send + Sync),
    /// Takes this attempt's tokens as it ends, if the runner knows them.
    pub tokens: &'a (dyn Fn(Tokens) + Send + Sync),
    /// Takes the name of the model that did most of this attempt's work as it ends, if the runner knows it.
    pub model: &'a (dyn Fn(&str) + Send + Sync),
    /// Takes each host that the agent was not allowed to reach, as an entry for `allowHosts`.
    pub refused: &'a (dyn Fn(String) + Send + Sync),
    /// Once cancelled, the agent must end within three seconds. Interrupt it before killing it, so that it can report
    /// its cost.
    pub stop: &'a CancellationToken,
}

impl<'a> AgentStart<'a> {
    /// A fresh start whose transcript and spend go nowhere.
    pub fn new(site: &'a Site, call: &'a AgentCall, definition: &'a str, stop: &'a CancellationToken) -> Self {
        Self {
            site,
            call,
            definition,
            continuing: false,
            transcript: &|_| {},
            meter: &|_| {},
            tokens: &drop,
            model: &|_| {},
            refused: &drop,
            stop,
        }
    }
}

/// Runs set-up hooks and checks. Nothing that the command started is alive on return, or once the future is dropped.
#[async_trait]
pub trait CommandRunner: Send + Sync {
    /// A command that fails is `Ok`. `Err` means that no shell could be started.
    async fn run(&self, site: &Site, command: &ShellCommand, stop: &CancellationToken) -> Result<CommandOutput>;

    /// The programs that commands can start. They are looked for once.
    async fn tools(&self) -> Tools;
}
