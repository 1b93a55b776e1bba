//! Kills our children's process groups if we die first.
//!
//! One small shell serves the whole program. It is told the live groups whenever they change, and kills the last
//! ones it heard of when its input closes. Children thus need no code between fork and exec, and start by `posix_spawn`.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};

const SCRIPT: &str = "trap '' HUP INT TERM; while read -r line; do groups=$line; done; kill -s KILL -- $groups";

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog { shell: None, groups: Vec::new() });

/// A process group that is killed when this is dropped, or when we die.
pub(super) struct Watched(Pid);

impl Watched {
    pub fn new(group: Pid) -> io::Result<Self> {
        let watched = Self(group);
        let mut watchdog = Watchdog::get();
        watchdog.groups.push(group);
        let told = watchdog.tell();
        drop(watchdog);
        told.map(|()| watched)
    }

    pub fn group(&self) -> Pid {
        self.0
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // The group is usually empty by now, and a watchdog that cannot be told kills nothing.
        let _ = kill_process_group(self.0, Signal::KILL);
        let mut watchdog = Watchdog::get();
        watchdog.groups.retain(|group| *group != self.0);
        let _ = watchdog.tell();
    }
}

struct Watchdog {
    shell: Option<Child>,
    groups: Vec<Pid>,
}

impl Watchdog {
    fn get() -> MutexGuard<'static, Self> {
        WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&mut self) -> io::Result<()> {
        let line: String = self.groups.iter().map(|group| format!("-{group} ")).chain(["\n".into()]).collect();
        self.shell.take_if(|shell| !matches!(shell.try_wait(), Ok(None)));
        let shell = match &mut self.shell {
            Some(shell) => shell,
            none => none.insert(start_shell()?),
        };
        shell.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
    }
}

fn start_shell() -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "caf-watchdog"]).env_clear().current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
