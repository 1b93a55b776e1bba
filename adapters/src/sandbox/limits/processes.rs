//! What a tree of processes uses, as Linux's `/proc` shows it.

use std::collections::BTreeMap;
use std::fs::{self, Metadata, read_to_string};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::statvfs;

use super::field;
use crate::disk::children;

/// The folders that bubblewrap keeps in memory. `/dev/shm` is part of `/dev`.
const IN_MEMORY: [&str; 2] = ["/tmp", "/dev"];

#[derive(Default)]
pub struct Processes {
    /// Parents first.
    pids: Vec<u32>,
    pub threads: u64,
}

impl Processes {
    /// The descendants of `watcher`. The search ends once it has found more than `most` threads.
    pub fn below(watcher: u32, most: u64) -> Self {
        let (mut found, mut next) = (Self { pids: vec![watcher], threads: 0 }, 0);
        while let Some(pid) = found.pids.get(next).copied().filter(|_| found.threads <= most) {
            for thread in children(format!("/proc/{pid}/task").as_ref()) {
                let listed = read_to_string(thread.join("children")).unwrap_or_default();
                found.pids.extend(listed.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
                found.threads += u64::from(pid != watcher);
            }
            next += 1;
        }
        found.pids.remove(0);
        found
    }

    /// Memory that the kernel can drop, such as a program's code, does not count.
    pub fn use_more_than(&self, bytes: u64) -> bool {
        if self.pids.is_empty() {
            return false;
        }
        let rough: Vec<u64> = self.pids.iter().map(|pid| sum(*pid, "status", &["RssAnon:", "VmSwap:"])).collect();
        let shared_on_machine = field(&read_to_string("/proc/meminfo").unwrap_or_default(), "Shmem:") * 1024;
        if rough.iter().sum::<u64>() + shared_on_machine <= bytes {
            return false;
        }
        // This is slower, but counts once a page that forks share. A process can hide it, and then gets the rough figure.
        let exact = |(pid, rough): (&u32, u64)| match sum(*pid, "smaps_rollup", &["Pss_Anon:", "SwapPss:"]) {
            0 if sum(*pid, "status", &["RssAnon:"]) > 0 => rough,
            exact => exact,
        };
        let private: u64 = self.pids.iter().zip(rough).map(exact).sum();
        let mapped: u64 = self.pids.iter().map(|pid| sum(*pid, "smaps_rollup", &["Pss_Shmem:"])).sum();
        private + mapped.max(self.files_in_memory()) > bytes
    }

    /// The files that are deleted, and take up space because they are still open.
    pub fn deleted_files(&self) -> Vec<Metadata> {
        self.open_files(|_, file| file.nlink() == 0)
    }

    fn files_in_memory(&self) -> u64 {
        let anonymous =
            self.open_files(|link, _| link.read_link().is_ok_and(|it| it.to_string_lossy().starts_with("/memfd:")));
        let device = |path: &str| Some(fs::metadata(path).ok()?.dev());
        let used = |folder: &str| {
            // The first process is the wrapper, which is outside the sandbox.
            let theirs = format!("/proc/{}/root{folder}", self.pids.get(1)?);
            let space = statvfs(&theirs).ok().filter(|_| device(&theirs) != device(folder))?;
            Some((space.f_blocks - space.f_bfree) * space.f_frsize)
        };
        anonymous.iter().map(|file| file.blocks() * 512).chain(IN_MEMORY.into_iter().filter_map(used)).sum()
    }

    /// Each file once.
    fn open_files(&self, is_wanted: impl Fn(&Path, &Metadata) -> bool) -> Vec<Metadata> {
        let links = self.pids.iter().flat_map(|pid| children(format!("/proc/{pid}/fd").as_ref()));
        let files = links.filter_map(|link| link.metadata().ok().filter(|it| it.is_file() && is_wanted(&link, it)));
        files.map(|file| ((file.dev(), file.ino()), file)).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

/// In bytes.
fn sum(pid: u32, file: &str, fields: &[&str]) -> u64 {
    let list = read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    fields.iter().map(|name| field(&list, name) * 1024).sum()
}
