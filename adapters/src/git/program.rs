//! Runs git, with no configuration but ours.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use caf_domain::{Failure, FailureKind};
use tokio::io::BufReader;
use tokio::process::ChildStdout;

use super::error::{Error, Result, wants_login};
use super::files::bytes_of;
use super::pipes;
use super::remote::Remote;
use super::signing::Committer;
use super::version::GitVersion;
use crate::launcher::{self, End, Launch, Output, Running, Tail, drain};

/// Enough for the first fetch of a large repository. A stalled transfer is ended much sooner.
pub const TIME_LIMIT: Duration = Duration::from_mins(30);
const MAX_OUTPUT: usize = 256 << 20;

const CONFIG: [(&str, &str); 7] = [
    ("core.hooksPath", "/dev/null"),
    ("core.quotePath", "false"),
    ("maintenance.auto", "false"),
    // A pack arrives whole or not at all, so a commit that is here has all its files.
    ("fetch.unpackLimit", "1"),
    // A power cut must not leave a snapshot without its files.
    ("core.fsync", "loose-object"),
    ("core.fsyncMethod", "batch"),
    ("index.skipHash", "true"),
];

const VARIABLES: [(&str, &str); 7] = [
    ("LC_ALL", "C"),
    // Also keeps `.netrc` and a global ignore file out.
    ("HOME", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // A ref that a power cut left empty is skipped, instead of failing every fetch.
    ("GIT_REF_PARANOIA", "0"),
];

/// The installed git, and who it commits as.
pub struct Program {
    path: PathBuf,
    pub search_path: OsString,
    pub version: GitVersion,
    pub has_lfs: bool,
    pub committer: Committer,
}

impl Program {
    pub async fn find(committer: &Committer) -> Result<Self> {
        // A relative entry of `PATH` would find programs in the working tree.
        let folders = env::var_os("PATH").unwrap_or_default();
        let search_path = env::join_paths(env::split_paths(&folders).filter(|dir| dir.is_absolute()));
        let search_path = search_path.unwrap_or_default();
        let locate = |name| launcher::locate(name, &search_path, Path::new("/"));
        let unusable = |why: &str| Failure::crashed(format!("{why}. Install git {} or later.", GitVersion::OLDEST));

        let path = locate("git").map_err(|_| unusable("`git` is not on PATH"))?;
        let answer = Launch::new(&path, Duration::from_mins(1)).arg("--version").output(4096).await?;
        let answer = String::from_utf8_lossy(&answer.stdout);
        let version = GitVersion::read(&answer).filter(|version| *version >= GitVersion::OLDEST);
        let version = version.ok_or_else(|| unusable(&format!("{} is too old ({})", path.display(), answer.trim())))?;
        let has_lfs = locate("git-lfs").is_ok();
        Ok(Self { path, search_path, version, has_lfs, committer: committer.cleaned() })
    }

    /// A call of `git` with these space-separated `words`, in the bare repository `git_dir`.
    pub fn call(&self, git_dir: &Path, words: &'static str) -> Call {
        let launch = Launch::new(&self.path, TIME_LIMIT).args(words.split(' ')).dir(git_dir);
        let launch = launch.envs(VARIABLES).env("PATH", &self.search_path).env("GIT_DIR", git_dir);
        let name = words.split(' ').next().unwrap_or_default();
        Call { launch, name, settings: 0, remote: None, root: None }.configs(CONFIG)
    }
}

/// One run of git.
pub struct Call {
    launch: Launch,
    name: &'static str,
    settings: usize,
    remote: Option<Remote>,
    /// The working tree that it reads.
    root: Option<PathBuf>,
}

impl Call {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { launch: self.launch.args(args), ..self }
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        Self { launch: self.launch.env(name, value), ..self }
    }

    /// Settings travel in the environment, where other users cannot read them.
    pub fn config(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        let number = self.settings;
        let call = self.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        Self { settings: number + 1, ..call.env("GIT_CONFIG_COUNT", (number + 1).to_string()) }
    }

    pub fn configs(self, settings: impl IntoIterator<Item = (&'static str, &'static str)>) -> Self {
        settings.into_iter().fold(self, |call, (key, value)| call.config(key, value))
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { launch: self.launch.stdin(bytes), ..self }
    }

    /// Its input is these paths, for `-z --stdin`.
    pub fn paths(self, paths: &[PathBuf]) -> Self {
        self.input(paths.iter().flat_map(|path| [bytes_of(path), b"\0"]).collect::<Vec<_>>().concat())
    }

    /// Its input is these lines.
    pub fn lines(self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.input(lines.into_iter().flat_map(|line| [line.as_ref().as_bytes(), b"\n"].concat()).collect::<Vec<_>>())
    }

    pub fn work_tree(self, root: &Path, index: &Path) -> Self {
        // Nobody else uses this index, so a lock file can only be left from a killed git.
        let _ = fs::remove_file(index.with_added_extension("lock"));
        let launch = self.launch.dir(root).env("GIT_WORK_TREE", root).env("GIT_INDEX_FILE", index);
        Self { launch, root: Some(root.to_owned()), ..self }
    }

    /// It may talk to `remote`, which it knows as `origin`.
    pub fn online(self, remote: &Remote) -> Self {
        Self { remote: Some(remote.clone()), ..remote.equip(self) }
    }

    /// What it printed, if it succeeded.
    pub async fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.answer(|_| false).await?.stdout)
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end().to_owned())
    }

    /// What it printed, or `None` on exit code 1.
    pub async fn optional(self) -> Result<Option<String>> {
        let output = self.answer(|output| output.end == End::Exited(1)).await?;
        Ok(output.end.is_success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }

    /// `None` if it prints more than `limit` bytes.
    pub async fn within(self, limit: usize) -> Result<Option<Vec<u8>>> {
        let (name, remote) = (self.name, self.remote.clone());
        match self.output(limit).await {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Ok(None),
            output => Ok(Some(judge(name, remote, output?, |_| false)?.stdout)),
        }
    }

    /// Its output, if it succeeded or failed in an `expected` way.
    pub async fn answer(self, expected: impl FnOnce(&Output) -> bool) -> Result<Output> {
        let (name, remote) = (self.name, self.remote.clone());
        // Without a token git still tries: it may not need the network, or the repository may be public.
        let login = if let Some(remote) = &remote { remote.login().await } else { Ok(None) };
        let authorized = remote.as_ref().zip(login.as_ref().ok().and_then(Option::as_ref));
        let call = if let Some((remote, login)) = authorized { remote.authorize(self, login) } else { self };
        let output = call.output(MAX_OUTPUT).await?;
        if !output.end.is_success() && wants_login(&output.stderr) {
            if let Some((remote, login)) = authorized {
                remote.report_rejected(login).await;
            }
            login?;
        }
        judge(name, remote, output, expected)
    }

    async fn output(self, limit: usize) -> std::io::Result<Output> {
        tokio::select! {
            output = self.launch.output(limit) => output,
            never = pipes::keep_removing(self.root) => match never {},
        }
    }

    /// Lets `read` take what it prints, which may be more than fits in memory.
    pub async fn stream<T, F>(self, read: impl FnOnce(BufReader<ChildStdout>) -> F) -> Result<T>
    where
        F: Future<Output = std::io::Result<T>>,
    {
        let Running { process, stdout, stderr: errors, .. } = self.launch.spawn().await?;
        let mut stderr = Tail::new(4096);
        let complaints = drain(errors, |bytes| stderr.push(bytes));
        let (end, found, _) = tokio::join!(process.wait(), read(BufReader::new(stdout)), complaints);
        let output = Output { end: end?, stdout: Vec::new(), stderr: String::from_utf8_lossy(stderr.bytes()).into() };
        judge(self.name, self.remote, output, |_| false)?;
        Ok(found?)
    }
}

fn judge(name: &str, remote: Option<Remote>, output: Output, expected: impl FnOnce(&Output) -> bool) -> Result<Output> {
    if output.end.is_success() || expected(&output) {
        return Ok(output);
    }
    // `read-tree` uses the network only through git-lfs. Its other errors quote file names, which could look like a
    // server's message.
    let remote = remote.filter(|_| name != "read-tree" || output.stderr.contains("smudge filter lfs failed"));
    let doing = remote.as_ref().map_or(format!("`git {name}`"), |remote| format!("`git {name}` for {remote}"));
    Err(match output.end {
        End::TimedOut => {
            // Only a network time-out is worth waiting out.
            let kind = if remote.is_some() { FailureKind::Transient } else { FailureKind::Crashed };
            Failure { kind, message: format!("{doing} timed out after {TIME_LIMIT:?}.") }.into()
        }
        _ => Error::from_git(&doing, &output.stderr, remote.as_ref()),
    })
}

/// The records that `-z` prints.
pub fn records(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}
