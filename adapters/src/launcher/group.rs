//! Process groups that die with us.
//!
//! A group's leader is a small shell, which kills the group when its input closes. It is there before any child joins,
//! so there is no moment at which our death would leave one behind. Children need no code between fork and exec, and
//! start by `posix_spawn`; and since groups are reused, most need no new shell either.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

const LEADER: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";
const MOST_IDLE: usize = 8;

static IDLE: Mutex<Vec<Group>> = Mutex::new(Vec::new());

/// Dropping it kills all that is in it.
pub(super) struct Group {
    leader: Child,
}

impl Group {
    pub fn take() -> io::Result<Self> {
        let reused = idle().pop();
        if let Some(group) = reused.filter(Self::has_leader) {
            return Ok(group);
        }
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", LEADER, "caf-watchdog"]).env_clear().current_dir("/").process_group(0);
        let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { leader })
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    fn has_leader(&self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(self.id()), peek), Ok(None))
    }

    /// Its program has ended by itself, and is trusted to have left nothing running.
    pub fn hand_back(self) {
        let mut idle = idle();
        if idle.len() < MOST_IDLE {
            idle.push(self);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Until the leader is waited for, even a dead one keeps the id from going to another process.
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.leader.wait();
    }
}

fn idle() -> MutexGuard<'static, Vec<Group>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}
