//! A running process: waiting for it, and ending it.

use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use rustix::process::{Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::group::Group;
use super::launch::Containment;
#[cfg(target_os = "linux")]
use super::reaper::Reaper;

/// How long a process has to end by itself after SIGINT.
const GRACE: Duration = Duration::from_secs(2);
/// How long a drop waits for what it killed. That takes milliseconds, unless a process is stuck in the kernel.
const DROP_TIME_LIMIT: Duration = Duration::from_secs(1);

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// Its exit code; as in a shell, 128 plus the number of a signal that killed it.
    Exited(i32),
    TimedOut,
    /// The caller ended it.
    Stopped,
}

impl End {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

/// Dropping it kills the process and all that it started.
pub struct Process {
    child: Child,
    deadline: Instant,
    /// `None` once all has been killed.
    kill_guard: Option<KillGuard>,
    /// Held until a hostile program is dead.
    _busy_lock: Option<File>,
    /// Only a service has one.
    pub(super) service_grace: Option<Duration>,
    kill_switch: CancellationToken,
}

/// Dropping it kills the program and its descendants.
enum KillGuard {
    Group(Group),
    #[cfg(target_os = "linux")]
    Reaper(Reaper),
}

impl Process {
    pub(super) fn in_group(mut command: Command, time_limit: Duration, busy_lock: Option<File>) -> io::Result<Self> {
        let group = Group::start()?;
        let child = command.process_group(group.id().as_raw_pid()).kill_on_drop(true).spawn()?;
        Ok(Self::new(child, KillGuard::Group(group), time_limit, busy_lock))
    }

    #[cfg(target_os = "linux")]
    pub(super) fn contained(command: Command, time_limit: Duration, lock: File, how: Containment) -> io::Result<Self> {
        let (child, reaper) = Reaper::spawn(command, &lock, how)?;
        Ok(Self::new(child, KillGuard::Reaper(reaper), time_limit, Some(lock)))
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) fn contained(command: Command, time_limit: Duration, lock: File, _: Containment) -> io::Result<Self> {
        Self::in_group(command, time_limit, Some(lock))
    }

    fn new(child: Child, kill_guard: KillGuard, time_limit: Duration, busy_lock: Option<File>) -> Self {
        const FOREVER: Duration = Duration::from_secs(u32::MAX as u64);
        Self {
            child,
            deadline: Instant::now() + time_limit.min(FOREVER),
            kill_guard: Some(kill_guard),
            _busy_lock: busy_lock,
            service_grace: None,
            kill_switch: CancellationToken::new(),
        }
    }

    /// For a hostile program, the id of its watcher, from which all its processes descend.
    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    /// Cancelling this makes [`Process::wait_or`] kill the process at once, with no time to end by itself.
    pub fn kill_switch(&self) -> CancellationToken {
        self.kill_switch.clone()
    }

    pub(super) fn take_pipes(&mut self) -> (Option<ChildStdin>, ChildStdout, ChildStderr) {
        let outputs = self.child.stdout.take().zip(self.child.stderr.take());
        let (stdout, stderr) = outputs.expect("every launch pipes both outputs, and takes them once");
        (self.child.stdin.take(), stdout, stderr)
    }

    /// Waits until it exits or its time is up. Nothing that a hostile one started is alive on return.
    pub async fn wait(self) -> io::Result<End> {
        self.wait_or(std::future::pending()).await
    }

    /// Like [`Process::wait`], but also ends it when `stop` resolves: with SIGINT, and by force two seconds
    /// later, or once a service's grace is over.
    pub async fn wait_or(mut self, stop: impl Future<Output = ()>) -> io::Result<End> {
        let end = tokio::select! {
            biased;
            status = self.child.wait() => {
                let status = status?;
                return Ok(End::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())));
            }
            () = stop => End::Stopped,
            () = self.kill_switch.cancelled() => End::Stopped,
            () = sleep_until(self.deadline) => End::TimedOut,
        };
        self.interrupt();
        let ends_by_itself = timeout(self.service_grace.unwrap_or(GRACE), self.child.wait());
        if !matches!(self.kill_switch.run_until_cancelled(ends_by_itself).await, Some(Ok(_))) {
            self.kill_guard = None;
            self.child.wait().await?;
        }
        Ok(end)
    }

    fn interrupt(&self) {
        let group = match &self.kill_guard {
            Some(KillGuard::Group(group)) => Some(group.id()),
            #[cfg(target_os = "linux")]
            Some(KillGuard::Reaper(reaper)) => reaper.program_group(),
            None => None,
        };
        if let Some(group) = group {
            // It fails only if the group is gone already.
            let _ = kill_process_group(group, Signal::INT);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill_guard = None;
        let give_up = std::time::Instant::now() + DROP_TIME_LIMIT;
        while matches!(self.child.try_wait(), Ok(None)) && std::time::Instant::now() < give_up {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
