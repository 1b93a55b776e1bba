//! A cgroup (version 2) for each agent or command.

use std::fs::{self, File, read_to_string};
use std::io;
use std::path::{Path, PathBuf};

use super::field;
use crate::disk::{children, random_name};

/// The processes are one level below their limits, which they then cannot reach from a namespace of their own.
const MEMBERS: &str = "members";

/// It is deleted when dropped.
pub struct Cgroup(PathBuf);

/// The folder of this process's cgroup.
pub fn own() -> Option<PathBuf> {
    let listed = read_to_string("/proc/self/cgroup").ok()?;
    Some(Path::new("/sys/fs/cgroup").join(listed.lines().find_map(|line| line.strip_prefix("0::/"))?))
}

/// Prepares the cgroup `own` to hold others. Such a cgroup can have no process of its own, so CAF moves one level down.
pub fn take_over(own: &Path) -> io::Result<()> {
    let controllers = read_to_string(own.join("cgroup.controllers"))?;
    let has = |name| controllers.split_whitespace().any(|controller| controller == name);
    let is_alone = read_to_string(own.join("cgroup.procs"))?.trim() == std::process::id().to_string();
    if !(has("memory") && has("pids") && is_alone) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    fs::create_dir_all(own.join("service"))?;
    fs::write(own.join("service/cgroup.procs"), "0")?;
    fs::write(own.join("cgroup.subtree_control"), "+memory +pids")
}

impl Cgroup {
    pub fn create(parent: &Path, memory_mb: u64, processes: u64) -> io::Result<Self> {
        let cgroup = Self(parent.join(format!("sandbox-{}", random_name())));
        fs::create_dir_all(cgroup.0.join(MEMBERS))?;
        fs::write(cgroup.0.join("memory.max"), memory_mb.saturating_mul(1 << 20).to_string())?;
        fs::write(cgroup.0.join("pids.max"), processes.to_string())?;
        // Only a kernel with swap has this file.
        let _ = fs::write(cgroup.0.join("memory.swap.max"), "0");
        Ok(cgroup)
    }

    /// A process joins by writing `0` to this.
    pub fn members(&self) -> io::Result<File> {
        File::create(self.0.join(MEMBERS).join("cgroup.procs"))
    }

    pub fn ran_out_of_memory(&self) -> bool {
        self.count("memory.events", "oom ") > 0
    }

    pub fn ran_out_of_processes(&self) -> bool {
        self.count("pids.events", "max ") > 0
    }

    fn count(&self, file: &str, event: &str) -> u64 {
        field(&read_to_string(self.0.join(file)).unwrap_or_default(), event)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let (mut all, mut next) = (vec![self.0.clone()], 0);
        while let Some(inner) = all.get(next).map(|folder| children(folder)) {
            all.extend(inner.into_iter().filter(|path| path.is_dir()));
            next += 1;
        }
        all.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// A plain folder stands in for the kernel's.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cgroup_that_is_cafs_alone_is_taken_over() {
        let ours = std::process::id().to_string();
        for (controllers, members, is_taken) in [
            ("cpu memory pids", &*ours, true),
            ("cpu pids", &ours, false),
            ("memory pids", &format!("1\n{ours}"), false),
        ] {
            let own = tempfile::tempdir().unwrap();
            fs::write(own.path().join("cgroup.controllers"), controllers).unwrap();
            fs::write(own.path().join("cgroup.procs"), format!("{members}\n")).unwrap();
            assert_eq!(take_over(own.path()).is_ok(), is_taken, "{controllers}, {members}");
            assert_eq!(own.path().join("service/cgroup.procs").exists(), is_taken);
        }
    }

    #[test]
    fn it_sets_the_limits_and_reads_which_was_passed() {
        let parent = tempfile::tempdir().unwrap();
        let cgroup = Cgroup::create(parent.path(), 2, 30).unwrap();
        assert_eq!(["memory.max", "pids.max"].map(|it| read_to_string(cgroup.0.join(it)).unwrap()), ["2097152", "30"]);

        // Reaching `memory.max` only makes the kernel drop cached files.
        fs::write(cgroup.0.join("memory.events"), "low 0\nhigh 0\nmax 7\noom 0\noom_kill 0\n").unwrap();
        fs::write(cgroup.0.join("pids.events"), "max 2\n").unwrap();
        assert!(!cgroup.ran_out_of_memory() && cgroup.ran_out_of_processes());
        fs::write(cgroup.0.join("memory.events"), "low 0\nhigh 0\nmax 9\noom 1\noom_kill 1\n").unwrap();
        assert!(cgroup.ran_out_of_memory());
    }
}
