//! Describes a process, and starts it.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::Process;

/// How long to wait for the busy lock. It is held exclusively only to check that nothing runs in the checkout.
const LOCK_TIME_LIMIT: Duration = Duration::from_secs(30);

/// A process that has not started yet. Its environment and its input are empty by default.
///
/// It gets its own process group, which is killed when the process ends, times out or is dropped, and when we die. That
/// is enough for a trusted program. Use [`Launch::hostile`] for one that may try to escape.
pub struct Launch {
    command: Command,
    time_limit: Duration,
    input: Option<Vec<u8>>,
    containment: Option<Containment>,
    service_grace: Option<Duration>,
}

/// How a hostile program is contained.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) struct Containment {
    busy_lock: PathBuf,
    /// These run in the new process, in order, just before the program does.
    pub confine: Vec<Confine>,
    /// How many generations of wrapper processes stand between us and the real program.
    pub wrappers: usize,
}

pub(crate) type Confine = Box<dyn FnMut() -> io::Result<()> + Send + Sync>;

/// A started process and its pipes. Read both outputs while waiting, or it may block on a full pipe.
pub struct Running {
    pub process: Process,
    /// Only after [`Launch::stdin_pipe`].
    pub stdin: Option<ChildStdin>,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Launch {
    /// Give `program` as an absolute path (see [`locate`](super::locate)): it starts fastest that way.
    pub fn new(program: impl AsRef<OsStr>, time_limit: Duration) -> Self {
        let mut command = Command::new(program);
        command.env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, time_limit, input: None, containment: None, service_grace: None }
    }

    /// A program that stays up, with no time limit. Asked to stop, it has `grace` to do so.
    pub fn service(program: impl AsRef<OsStr>, grace: Duration) -> Self {
        Self { service_grace: Some(grace), ..Self::new(program, Duration::MAX) }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        self.command.envs(variables);
        self
    }

    /// The working directory.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    /// Sets its whole standard input, which it is free to ignore.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self.stdin_pipe()
    }

    /// Its input is written through [`Running::stdin`].
    pub fn stdin_pipe(mut self) -> Self {
        self.command.stdin(Stdio::piped());
        self
    }

    /// Kills all its descendants when it ends or we die. On Linux that includes those in other sessions; elsewhere,
    /// only its group. A shared `flock` is held on `busy_lock` until all of them are dead.
    pub fn hostile(mut self, busy_lock: impl Into<PathBuf>) -> Self {
        self.containment = Some(Containment { busy_lock: busy_lock.into(), confine: Vec::new(), wrappers: 0 });
        self
    }

    /// The program is a wrapper, and the real one runs this many generations below it.
    /// Call it after [`Launch::hostile`].
    #[cfg(feature = "sandbox")]
    pub(crate) fn wrapped(mut self, generations: usize) -> Self {
        self.containment.as_mut().expect("only a hostile program is wrapped").wrappers = generations;
        self
    }

    /// Runs `confine` in the new process, just before the program. Call it after [`Launch::hostile`].
    ///
    /// # Safety
    /// `confine` runs between fork and exec, so it may only make system calls.
    #[cfg(feature = "sandbox")]
    #[allow(unsafe_code)]
    pub(crate) unsafe fn confined(mut self, confine: Confine) -> Self {
        self.containment.as_mut().expect("only a hostile program is confined").confine.push(confine);
        self
    }

    /// Starts it. Its time limit counts from here.
    pub async fn spawn(self) -> io::Result<Running> {
        let mut process = match self.containment {
            None => Process::in_group(self.command, self.time_limit, None)?,
            Some(containment) => {
                let lock = share(&containment.busy_lock).await?;
                Process::contained(self.command, self.time_limit, lock, containment)?
            }
        };
        process.service_grace = self.service_grace;
        let (mut stdin, stdout, stderr) = process.take_pipes();
        if let Some(bytes) = self.input
            && let Some(mut pipe) = stdin.take()
        {
            // The write fails, and the task ends, when the process does.
            tokio::spawn(async move { pipe.write_all(&bytes).await });
        }
        Ok(Running { process, stdin, stdout, stderr })
    }
}

async fn share(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).open(path)?;
    let lock = async {
        loop {
            match file.try_lock_shared() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(10)).await,
                result => return result,
            }
        }
    };
    let held = |_| io::Error::new(io::ErrorKind::TimedOut, format!("another process holds {}", path.display()));
    tokio::time::timeout(LOCK_TIME_LIMIT, lock).await.map_err(held)??;
    Ok(file)
}
