//! How much memory and how many processes this service may use in all.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

use super::{cgroup, field};

#[derive(Debug)]
pub struct Machine {
    pub memory_mb: u64,
    pub processes: u64,
    /// The cgroup in which CAF may make others.
    pub cgroups: Option<PathBuf>,
}

impl Machine {
    /// Call it before starting any process: CAF takes a cgroup over only if it is alone in it.
    pub fn get() -> &'static Self {
        static MACHINE: LazyLock<Machine> = LazyLock::new(Machine::read);
        &MACHINE
    }

    fn read() -> Self {
        let own = cgroup::own();
        let number = |file: &Path| read_to_string(file).ok()?.trim().parse::<u64>().ok();
        let of_cgroups = |name| own.iter().flat_map(|own| own.ancestors()).filter_map(move |it| number(&it.join(name)));

        let installed = read_to_string("/proc/meminfo").ok().map(|list| field(&list, "MemTotal:") * 1024);
        let of_kernel = ["pid_max", "threads-max"].map(|name| number(&Path::new("/proc/sys/kernel").join(name)));
        let of_user = getrlimit(Resource::Nproc).current;
        Self {
            memory_mb: of_cgroups("memory.max").chain(installed).min().unwrap_or(u64::MAX) >> 20,
            processes: of_cgroups("pids.max")
                .chain(of_kernel.into_iter().flatten())
                .chain(of_user)
                .min()
                .unwrap_or(u64::MAX),
            cgroups: own.clone().filter(|own| cgroup::take_over(own).is_ok()),
        }
    }
}
