//! Process groups that die with us.
//!
//! A group's leader is a small shell, which kills the group when its input closes. It starts before any child joins,
//! so no child is left behind, whenever we die.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

const LEADER: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

/// Dropping it kills every process in it.
pub(super) struct Group {
    leader: Child,
}

impl Group {
    pub fn start() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", LEADER, "caf-watchdog"]).env_clear().current_dir("/").process_group(0);
        let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { leader })
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Kill before waiting: until the leader is reaped, no other process can get the group's id.
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.leader.wait();
    }
}
