//! How much of the machine one agent or command may use.

use std::fmt;

use serde::{Deserialize, Serialize};

/// `sandbox.limits`. One that is unset is a share of the machine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    pub memory_mb: Option<u64>,
    /// Threads count too.
    pub processes: Option<u64>,
    pub disk_mb: Option<u64>,
}

/// A limit that an agent or command has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Limit {
    MemoryMb(u64),
    Processes(u64),
    DiskMb(u64),
    /// It wrote more than the disk has left.
    FreeSpace,
}

/// An amount of a disk. A disk is full when it runs out of either.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DiskSpace {
    pub bytes: u64,
    pub files: u64,
}

/// Whoever wrote less than this did not fill the disk.
const HARMLESS: DiskSpace = DiskSpace { bytes: 4 << 20, files: 1000 };
const MOST_PROCESSES: u64 = 16_384;

impl Limits {
    pub fn memory_mb_of(&self, machine_mb: u64) -> u64 {
        self.memory_mb.unwrap_or(machine_mb / 3 * 2)
    }

    pub fn processes_of(&self, machine: u64) -> u64 {
        self.processes.unwrap_or((machine / 3).min(MOST_PROCESSES))
    }

    /// The disk limit, if any, that a process has passed by writing this much.
    ///
    /// It may write as much as it leaves free. Alone it thus gets half of the free space, and several cannot fill the
    /// disk together. One that took little of the space is not blamed for what others took.
    pub fn disk_passed(&self, written: DiskSpace, free_at_start: DiskSpace, free: DiskSpace) -> Option<Limit> {
        let takes_too_much = |of: fn(DiskSpace) -> u64| {
            // A file system with no limit on files reports none as free.
            of(free_at_start) > 0 && of(written) > of(free).max(of(free_at_start) / 8).max(of(HARMLESS))
        };
        match self.disk_mb {
            Some(mb) if written.bytes > mb.saturating_mul(1 << 20) => Some(Limit::DiskMb(mb)),
            _ => (takes_too_much(|it| it.bytes) || takes_too_much(|it| it.files)).then_some(Limit::FreeSpace),
        }
    }
}

impl Limit {
    pub fn is_of_disk(self) -> bool {
        matches!(self, Self::DiskMb(_) | Self::FreeSpace)
    }
}

/// Completes "it …".
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MemoryMb(mb) => write!(f, "used more than {mb} MB of memory (`sandbox.limits.memoryMb`)"),
            Self::Processes(most) => {
                write!(f, "ran more than {most} processes and threads (`sandbox.limits.processes`)")
            }
            Self::DiskMb(mb) => write!(f, "wrote more than {mb} MB to disk (`sandbox.limits.diskMb`)"),
            Self::FreeSpace => f.write_str("wrote more than the disk has left"),
        }
    }
}
