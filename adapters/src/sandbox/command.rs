//! Runs set-up hooks and checks.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use caf_domain::runners::REPORT_VARIABLE;
use caf_domain::{CommandEnd, CommandOutput, CommandRun, Failure, Picture, Purpose, ShellCommand, Tools, text};
use caf_ports::{CancellationToken, CommandRunner, Result, Site, async_trait};
use tokio::task::spawn_blocking;

use super::reports::Report;
use super::scrub::ShortPaths;
use super::{LaunchSpec, PrivateHome, Sandbox, SandboxError, pictures};
use crate::launcher::{Launch, Tail};

/// A command that prints more than this is caught in a loop, and is ended as if its time were up.
const FLOOD_MIB: u64 = 256;
/// How many refused hosts are named in the output of a command that has failed.
const MOST_HOSTS_NAMED: usize = 5;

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
        self.create_home(&home, site).await.map_err(SandboxError::Io)?;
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
        self.shared.tools.get_or_init(|| self.find_tools()).await.clone()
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
        let mut variables = variables(site, command, report.as_ref().and_then(Report::file_to_write));
        let picture_folder = command.takes_pictures.then(|| home.pictures());
        variables.extend(picture_folder.clone().map(|folder| (Picture::VARIABLE, folder.into())));
        let root = self.root_as_seen(site).map_err(SandboxError::Io)?;
        let paths = self.short_paths(home, site, &root).await?;

        let refused = Mutex::new(Vec::new());
        let note = |host| refused.lock().unwrap_or_else(PoisonError::into_inner).push(host);
        let spec = LaunchSpec::new(site, home, Path::new("/bin/sh"), command.purpose.into(), command.time_limit);
        let spec = LaunchSpec { refused: &note, ..spec };
        let finish = |launch: Launch| launch.args(["-c", WITH_ONE_OUTPUT, "sh", &command.script]).envs(variables);

        let (started, mut search) = (Instant::now(), Search::new(&command.look_for));
        let hear = |bytes: &[u8]| {
            search.feed(bytes);
            report.iter_mut().for_each(|report| report.hear(bytes));
        };
        let (end, output) = self.follow(spec, finish, stop, hear).await?;
        let refused = refused.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (found_all, took) = (search.missing.is_empty(), started.elapsed());

        let redactor = self.settings().redactor.clone();
        let digest = move || {
            let text = paths.text(&output.redacted(&redactor));
            let has_passed = end == CommandEnd::Exited(0) && found_all;
            let mut tail = last(&text, CommandRun::TAIL_BYTES);
            if !has_passed && !refused.is_empty() {
                tail +=
                    &redactor.text(&format!("\n[{}]\n", text::refused_hosts(refused.iter().take(MOST_HOSTS_NAMED))));
            }
            let tests = report.and_then(|report| report.read(&root.to_string_lossy(), &redactor));
            CommandOutput {
                run: CommandRun { end, tail: last(&tail, CommandRun::TAIL_BYTES), found_all, took },
                tests: tests.map(|tests| paths.report(tests)),
                text: if has_passed { String::new() } else { last(&text, CommandOutput::TEXT_BYTES) },
                refused,
                pictures: picture_folder.as_deref().map(pictures::read).unwrap_or_default(),
            }
        };
        spawn_blocking(digest).await.map_err(Failure::crashed)
    }

    async fn short_paths(&self, home: &PrivateHome, site: &Site, root: &Path) -> Result<ShortPaths, SandboxError> {
        let caches = self.caches(site, false).await;
        let (home, tmp) = (home.path(), home.tmp(&self.enforcer)?.seen);
        let own = [(&*home, "~"), (&*tmp, "$TMPDIR"), (caches.path(), "$CACHES")];
        Ok(ShortPaths::new(root, own.into_iter().chain(self.settings().host.home().map(|home| (home, "~")))))
    }

    /// Runs the shell to its end, and gives the last of its output. `hear` gets all of it.
    async fn follow(
        &self,
        spec: LaunchSpec<'_>,
        finish: impl FnOnce(Launch) -> Launch,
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
        let ended = self.run_confined(spec, finish, end_early.cancelled(), take, &mut complaint).await?;
        let (end, note) = match ended.end {
            CommandEnd::Exited(1..) if output.total() == 0 && complaint.total() > 0 => {
                return Err(Failure::crashed(format!("cannot start a shell: {}", complaint.redacted(redactor).trim())));
            }
            CommandEnd::Interrupted if !stop.is_cancelled() => {
                (CommandEnd::TimedOut, Some(format!("[CAF ended this command: it printed more than {FLOOD_MIB} MiB]")))
            }
            end => (end, ended.note),
        };
        note.inspect(|note| output.push(format!("\n{note}\n").as_bytes()));
        Ok((end, output))
    }
}

/// The variables of an ordinary CI job, and the file that a test runner is to write.
fn variables(site: &Site, command: &ShellCommand, report: Option<&Path>) -> Vec<(&'static str, OsString)> {
    let mut plain = vec![("CI", "true")];
    plain.extend((command.purpose == Purpose::Check).then_some(NO_BYTECODE));
    plain.extend(VENV_IN_TREE.into_iter().filter(|_| site.is_for_checks));
    let plain = plain.into_iter().map(|(name, value)| (name, value.into()));
    plain.chain(report.map(|file| (REPORT_VARIABLE, file.into()))).collect()
}

fn last(text: &str, bytes: usize) -> String {
    text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..].to_owned()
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
