//! Holds one agent or command to its limits on memory, processes and disk.
//!
//! Where CAF has a cgroup, the kernel enforces the first two. Otherwise, and for the disk, CAF looks several times a
//! second.
#![allow(unsafe_code)]

mod cgroup;
mod disk;
mod machine;
mod processes;

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use caf_domain::{Limit, Limits};
use cgroup::Cgroup;
use disk::Disk;
pub(super) use disk::Folders;
pub(super) use machine::Machine;
use processes::Processes;
use tokio::task::spawn_blocking;

use crate::launcher::Launch;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The watch over one agent or command.
pub(super) struct Watch(Arc<Mutex<State>>);

struct State {
    memory_mb: u64,
    processes: u64,
    cgroup: Option<Cgroup>,
    disk: Disk,
}

/// A limit that was passed, and the largest of the files that were deleted for it.
pub(super) struct Excess {
    pub limit: Limit,
    pub deleted: Vec<String>,
}

impl Watch {
    /// Call it just before the start: the disk's use is measured from here.
    pub fn begin(limits: Limits, machine: &Machine, folders: Folders) -> Self {
        let (memory_mb, processes) = (limits.memory_mb_of(machine.memory_mb), limits.processes_of(machine.processes));
        let cgroup = machine.cgroups.as_ref().and_then(|parent| {
            let made = Cgroup::create(parent, memory_mb, processes);
            made.inspect_err(|error| tracing::warn!(%error, "no cgroup was made, so limits are kept by watching")).ok()
        });
        Self(Arc::new(Mutex::new(State { memory_mb, processes, cgroup, disk: Disk::new(limits, folders) })))
    }

    /// Has `launch` join its cgroup, and be what the kernel kills first if the machine runs out of memory.
    pub fn apply_to(&self, launch: Launch) -> io::Result<Launch> {
        let members = lock(&self.0).cgroup.as_ref().map(Cgroup::members).transpose()?;
        let join = move || {
            let _ = File::create("/proc/self/oom_score_adj").and_then(|mut score| score.write_all(b"1000"));
            members.as_ref().map_or(Ok(()), |mut members| members.write_all(b"0"))
        };
        // SAFETY: `join` only makes system calls. So short a path is not copied to the heap.
        Ok(unsafe { launch.confined(Box::new(join)) })
    }

    /// Resolves once the descendants of `watcher` have passed a limit.
    pub async fn passed(&self, watcher: u32) -> Limit {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let state = self.0.clone();
            if let Ok(Some(limit)) = spawn_blocking(move || lock(&state).look(Some(watcher))).await {
                return limit;
            }
        }
    }

    /// Call it when all is dead. A process can pass a limit and end between two looks, so this looks once more. It
    /// frees the disk if need be, and blocks.
    pub fn finish(self, passed: Option<Limit>) -> Option<Excess> {
        let mut state = lock(&self.0);
        let last = state.look(None);
        let limit = passed.or(last)?;
        let is_of_disk = limit.is_of_disk() || last.is_some_and(Limit::is_of_disk);
        Some(Excess { limit, deleted: if is_of_disk { state.disk.free() } else { Vec::new() } })
    }
}

impl State {
    fn look(&mut self, watcher: Option<u32>) -> Option<Limit> {
        let alive = || watcher.map(|pid| Processes::below(pid, self.processes)).unwrap_or_default();
        let (over_memory, over_processes) = match &self.cgroup {
            Some(cgroup) => (cgroup.ran_out_of_memory(), cgroup.ran_out_of_processes()),
            None => {
                let alive = alive();
                (alive.use_more_than(self.memory_mb.saturating_mul(1 << 20)), alive.threads > self.processes)
            }
        };
        let of_disk = self.disk.passed(|| alive().deleted_files());
        let of_processes = over_processes.then_some(Limit::Processes(self.processes));
        of_disk.or(of_processes).or(over_memory.then_some(Limit::MemoryMb(self.memory_mb)))
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The number after `name` in one of the kernel's lists, such as `/proc/meminfo`. Zero if it is not there.
fn field(list: &str, name: &str) -> u64 {
    let line = list.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
    line.and_then(|number| number.parse().ok()).unwrap_or_default()
}
