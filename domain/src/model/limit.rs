//! How much of the machine one agent or command may use.

use std::cmp::Reverse;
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

impl DiskSpace {
    pub fn less(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_sub(other.bytes), files: self.files.saturating_sub(other.files) }
    }
}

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

/// A file that a process wrote before it passed a limit on the disk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WrittenFile<P> {
    pub path: P,
    pub bytes: u64,
    /// Git would commit it.
    pub is_tracked: bool,
}

/// A tracked file up to this size is an agent's work.
const LARGEST_SOURCE: u64 = 1 << 20;
/// No more work than this fits in a checkpoint. What was written after that is a runaway's.
const MOST_WORK: u64 = 64 << 20;

/// The files to delete so that at most `keep` bytes of `written` remain, as far as that spares the work. `written` is
/// in the order of writing.
pub fn files_to_delete<P>(mut written: Vec<WrittenFile<P>>, keep: u64) -> Vec<P> {
    let (mut left, mut work) = (written.iter().map(|file| file.bytes).sum::<u64>(), 0);
    written.retain(|file| {
        let is_source = file.is_tracked && file.bytes <= LARGEST_SOURCE;
        work += if is_source { file.bytes } else { 0 };
        !is_source || work > MOST_WORK
    });
    // First any file that is too large by itself, then untracked files, and then the rest; the largest first.
    written.sort_by_key(|file| (Reverse(file.bytes > keep), file.is_tracked, Reverse(file.bytes)));
    let is_needed = |file: &WrittenFile<P>| {
        let is_too_much = left > keep;
        left -= file.bytes;
        is_too_much
    };
    written.into_iter().take_while(is_needed).map(|file| file.path).collect()
}
