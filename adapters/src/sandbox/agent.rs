//! The sandbox as an [`AgentRunner`](caf_ports::AgentRunner) outside this crate uses it.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use caf_domain::{AgentCall, CommandEnd, CommandRun, Failure};
use caf_ports::{AgentStart, Result, Site};
use tokio::task::spawn_blocking;

use super::{LaunchSpec, PrivateHome, Role, Sandbox, SandboxError};
use crate::launcher::{Launch, Lines, Tail, locate};

/// Runs an agent's program under the same confinement as CAF's own agents. Cheap to clone.
#[derive(Debug, Clone)]
pub struct AgentSandbox(Sandbox);

/// What to run in an [`AgentSandbox`].
#[derive(Clone)]
pub struct Program {
    command: PathBuf,
    args: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    input: Vec<u8>,
}

/// How a [`Program`] ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgramExit {
    pub end: CommandEnd,
    /// The last 4,000 bytes of its standard error, with credentials hidden.
    pub stderr: String,
}

impl Program {
    /// `command` is a path, or a name on `PATH`. The sandbox makes it readable.
    pub fn new(command: impl Into<PathBuf>) -> Self {
        Self { command: command.into(), args: Vec::new(), variables: Vec::new(), input: Vec::new() }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds a variable to the sandbox's allow-list and the project's `passEnv`.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Its whole standard input.
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }
}

/// Only the command is shown, since the rest may hold a credential.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("command", &self.command).finish_non_exhaustive()
    }
}

impl From<Sandbox> for AgentSandbox {
    fn from(sandbox: Sandbox) -> Self {
        Self(sandbox)
    }
}

impl AgentSandbox {
    /// The home that an earlier attempt of this conversation left at `site`, if there is one.
    pub fn earlier_home(&self, site: &Site, call: &AgentCall) -> Option<PrivateHome> {
        Some(home_of(site, call)).filter(|home| home.path().is_dir())
    }

    /// The home for this attempt: the earlier one if `start.continuing`, and otherwise a new one.
    pub async fn home(&self, start: &AgentStart<'_>) -> Result<PrivateHome> {
        if start.continuing
            && let Some(home) = self.earlier_home(start.site, start.call)
        {
            return Ok(home);
        }
        let home = home_of(start.site, start.call);
        let emptied = spawn_blocking(move || home.delete().map(|()| home));
        let home = emptied.await.map_err(Failure::crashed)?.map_err(SandboxError::Io)?;
        self.0.create_home(&home, start.site).await.map_err(SandboxError::Io)?;
        Ok(home)
    }

    /// Runs `program` in the checkout until it ends, passes a limit or the call's time, or `start.stop` is cancelled.
    /// Nothing that it started is alive on return, or once the future is dropped.
    ///
    /// `on_line` gets each line of its standard output, without the line end and with credentials hidden. A line over
    /// 8 MiB is dropped. `Err` means that the program could not be started.
    pub async fn run(
        &self,
        start: &AgentStart<'_>,
        home: &PrivateHome,
        program: Program,
        mut on_line: impl FnMut(&str) + Send,
    ) -> Result<ProgramExit> {
        let settings = self.0.settings();
        let here = std::path::absolute(".").unwrap_or_default();
        let path = locate(&program.command, settings.host.search_path(), &here).map_err(Failure::refused)?;
        let spec = LaunchSpec::new(start.site, home, &path, Role::Agent, start.call.time_limit);
        let spec = LaunchSpec { refused: start.refused, ..spec };
        let finish = |launch: Launch| launch.args(program.args).envs(program.variables).stdin(program.input);

        let mut emit = |line: Option<&[u8]>| {
            if let Some(line) = line {
                on_line(&settings.redactor.text(&String::from_utf8_lossy(line)));
            }
        };
        let mut lines = Lines::default();
        let mut stderr = Tail::for_redaction(CommandRun::TAIL_BYTES, &settings.redactor);
        let take = |bytes: &[u8]| lines.feed(bytes, &mut emit);
        let ended = self.0.run_confined(spec, finish, start.stop.cancelled(), take, &mut stderr).await?;
        lines.finish(&mut emit);
        ended.note.inspect(|note| (start.transcript)(&format!("{note}\n")));
        Ok(ProgramExit { end: ended.end, stderr: stderr.redacted(&settings.redactor) })
    }
}

fn home_of(site: &Site, call: &AgentCall) -> PrivateHome {
    PrivateHome::at(site, &format!("home-{}", call.conversation))
}
