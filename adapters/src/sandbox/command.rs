//! Runs set-up hooks and checks.

use std::path::Path;
use std::time::Instant;

use caf_domain::runners::REPORT_VARIABLE;
use caf_domain::{CommandEnd, CommandOutput, CommandRun, Failure, Purpose, ShellCommand, Tools};
use caf_ports::{CancellationToken, CommandRunner, Result, Site, async_trait};
use tokio::task::spawn_blocking;

use super::reports::Report;
use super::scrub::ShortPaths;
use super::{LaunchSpec, PrivateHome, Sandbox, SandboxError};
use crate::launcher::{End, Launch, Tail};

/// A command that prints more than this is caught in a loop, and is ended as if its time were up.
const FLOOD_MIB: u64 = 256;

/// Sends the script's stderr to its stdout, which keeps their order. The stderr pipe then has only the enforcer's
/// errors.
const WITH_ONE_OUTPUT: &str = r#"exec /bin/sh -c -- "$1" sh 2>&1"#;

/// Python reuses bytecode if the source's size and time, in seconds, are unchanged. A file that CAF swaps may match
/// both.
const NO_BYTECODE: (&str, &str) = ("PYTHONDONTWRITEBYTECODE", "1");
/// By default Poetry and Pipenv name an environment after the project's path, so all check trees would share one.
const VENV_IN_TREE: [(&str, &str); 2] = [("POETRY_VIRTUALENVS_IN_PROJECT", "true"), ("PIPENV_VENV_IN_PROJECT", "1")];

#[async_trait]
impl CommandRunner for Sandbox {
    async fn run(&self, site: &Site, command: &ShellCommand, stop: &CancellationToken) -> Result<CommandOutput> {
        let home = PrivateHome::at(site, &format!("{:08x}", fastrand::u32(..)));
        home.create(self.settings()).map_err(SandboxError::Io)?;
        let output = self.run_in(&home, site, command, stop).await;
        // What cannot be deleted goes with the rest of the scratch folder.
        let removal = spawn_blocking(move || home.delete());
        if command.purpose == Purpose::Setup {
            // The hook may have saved its token there.
            let _ = removal.await;
        }
        output
    }

    async fn tools(&self) -> Tools {
        self.tools.get_or_init(|| self.find_tools()).await.clone()
    }
}

impl Sandbox {
    async fn run_in(
        &self,
        home: &PrivateHome,
        site: &Site,
        command: &ShellCommand,
        stop: &CancellationToken,
    ) -> Result<CommandOutput> {
        let mut report = None;
        if let Some(source) = command.report.clone() {
            let (site, home) = (site.clone(), home.clone());
            let prepared = spawn_blocking(move || Report::prepare(source, &site, &home)).await;
            report = Some(prepared.map_err(Failure::crashed)?.map_err(SandboxError::Io)?);
        }
        let report_file = report.as_ref().and_then(Report::file_to_write);
        let launch = self.shell(home, site, command)?.envs(report_file.map(|file| (REPORT_VARIABLE, file)));
        let root = self.root_as_seen(site).map_err(SandboxError::Io)?;
        let paths = self.short_paths(home, site, &root)?;

        let (started, mut search) = (Instant::now(), Search::new(&command.look_for));
        let hear = |bytes: &[u8]| {
            search.feed(bytes);
            report.iter_mut().for_each(|report| report.hear(bytes));
        };
        let (end, output) = self.follow(launch, stop, hear).await?;
        let (found_all, took) = (search.missing.is_empty(), started.elapsed());

        let redactor = self.settings().redactor.clone();
        let digest = move || {
            let text = paths.text(&output.redacted(&redactor));
            let last = |bytes| text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..].to_owned();
            let has_passed = end == CommandEnd::Exited(0) && found_all;
            let tests = report.and_then(|report| report.read(&root.to_string_lossy(), &redactor));
            CommandOutput {
                run: CommandRun { end, tail: last(CommandRun::TAIL_BYTES), found_all, took },
                tests: tests.map(|tests| paths.report(tests)),
                text: if has_passed { String::new() } else { last(CommandOutput::TEXT_BYTES) },
            }
        };
        spawn_blocking(digest).await.map_err(Failure::crashed)
    }

    /// The command, with the variables of an ordinary CI spec.
    fn shell(&self, home: &PrivateHome, site: &Site, command: &ShellCommand) -> Result<Launch> {
        let ShellCommand { script, purpose, time_limit, .. } = command;
        let spec = LaunchSpec { site, home, program: Path::new("/bin/sh"), purpose: *purpose, time_limit: *time_limit };
        Ok(self
            .launch(&spec)?
            .args(["-c", WITH_ONE_OUTPUT, "sh", script])
            .env("CI", "true")
            .envs((*purpose == Purpose::Check).then_some(NO_BYTECODE))
            .envs(VENV_IN_TREE.into_iter().filter(|_| site.is_for_checks)))
    }

    fn short_paths(&self, home: &PrivateHome, site: &Site, root: &Path) -> Result<ShortPaths, SandboxError> {
        let (home, tmp) = (home.path(), home.tmp(&self.enforcer)?.seen);
        let own = [(&*home, "~"), (&*tmp, "$TMPDIR"), (&*site.caches, "$CACHES")];
        Ok(ShortPaths::new(root, own.into_iter().chain(self.settings().host.home().map(|home| (home, "~")))))
    }

    /// Runs `launch` to its end, and gives the last of its output. `hear` gets all of it.
    async fn follow(
        &self,
        launch: Launch,
        stop: &CancellationToken,
        mut hear: impl FnMut(&[u8]),
    ) -> Result<(CommandEnd, Tail)> {
        let redactor = &self.settings().redactor;
        let mut output = Tail::for_redaction(CommandOutput::TEXT_BYTES, redactor);
        let mut complaint = Tail::for_redaction(CommandRun::TAIL_BYTES, redactor);
        let end_early = stop.child_token();
        let take = |bytes: &[u8]| {
            hear(bytes);
            output.push(bytes);
            if output.total() > FLOOD_MIB << 20 {
                end_early.cancel();
            }
        };
        let follow = async { launch.spawn().await?.follow(end_early.cancelled(), take, &mut complaint).await };
        let no_shell = |cause: String| Failure::crashed(format!("cannot start a shell: {}", cause.trim()));
        let end = match follow.await.map_err(|error| no_shell(error.to_string()))? {
            End::Exited(1..) if output.total() == 0 && complaint.total() > 0 => {
                return Err(no_shell(complaint.redacted(redactor)));
            }
            End::Exited(code) => CommandEnd::Exited(code),
            End::TimedOut => CommandEnd::TimedOut,
            End::Stopped if stop.is_cancelled() => CommandEnd::Interrupted,
            End::Stopped => {
                output.push(format!("\n[CAF ended this command: it printed more than {FLOOD_MIB} MiB]\n").as_bytes());
                CommandEnd::TimedOut
            }
        };
        Ok((end, output))
    }
}

/// Searches a stream for several strings, even across chunk boundaries.
struct Search<'a> {
    missing: Vec<&'a str>,
    /// The end of the stream so far, which may hold the start of a string that is not found yet.
    window: Vec<u8>,
}

impl<'a> Search<'a> {
    fn new(texts: &'a [String]) -> Self {
        Self { missing: texts.iter().map(String::as_str).filter(|text| !text.is_empty()).collect(), window: Vec::new() }
    }

    fn feed(&mut self, bytes: &[u8]) {
        let Some(longest) = self.missing.iter().map(|text| text.len()).max() else { return };
        self.window.extend_from_slice(bytes);
        let seen = String::from_utf8_lossy(&self.window);
        self.missing.retain(|text| !seen.contains(text));
        self.window.drain(..self.window.len().saturating_sub(longest));
    }
}

#[cfg(test)]
mod tests {
    use super::Search;

    #[test]
    fn finds_a_text_however_the_stream_is_cut() {
        let texts = ["注文 ok".to_owned(), "absent".to_owned()];
        for size in 1..12 {
            let mut search = Search::new(&texts);
            "é before 注文 ok after".as_bytes().chunks(size).for_each(|piece| search.feed(piece));
            assert_eq!(search.missing, ["absent"], "in pieces of {size}");
        }
    }
}
