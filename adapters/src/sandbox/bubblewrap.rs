//! Enforces a policy with namespaces: the process sees only the open paths, and only its own processes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::policy::{PathPolicy, Permit};
use super::{HostEnv, system};
use crate::launcher::{Launch, locate};

/// `bwrap` starts the namespace's first process, which starts the program.
const GENERATIONS: usize = 2;

const ISOLATION: &str = "--unshare-pid --unshare-ipc --die-with-parent --new-session --cap-drop ALL --tmpfs /tmp";
/// Mounted last: they contain many mounts of their own, and each mount slows all later ones.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// The path of a `bwrap` that works here, or why there is none.
pub(super) async fn probe(host: &HostEnv) -> Result<PathBuf, String> {
    let root = Path::new("/");
    let program = locate("bwrap", host.search_path(), root).map_err(|_| "bubblewrap is not installed")?;
    let trial = Launch::new(&program, Duration::from_secs(30)).args(arguments(&system::policy(), root));
    match trial.args(["/bin/sh", "-c", ":"]).output(4096).await {
        Ok(output) if output.end.is_success() => Ok(program),
        Ok(output) => Err(format!("bubblewrap fails ({})", output.stderr.trim())),
        Err(error) => Err(format!("bubblewrap fails ({error})")),
    }
}

/// Makes `bwrap` run what follows in `dir`, a real path, under `policy`.
pub(super) fn wrap(bwrap: Launch, policy: &PathPolicy, dir: &Path) -> Launch {
    bwrap.wrapped(GENERATIONS).args(arguments(policy, dir))
}

fn arguments(policy: &PathPolicy, dir: &Path) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = ISOLATION.split_whitespace().map(Into::into).collect();
    let opening = |(path, permit): (&Path, Permit)| -> [OsString; 3] {
        let option = match permit {
            Permit::Read => "--ro-bind-try",
            Permit::Write if path.starts_with("/dev") => "--dev-bind-try",
            Permit::Write => "--bind-try",
        };
        [option.into(), path.into(), policy.as_seen(path).into()]
    };
    let (of_kernel, others): (Vec<_>, Vec<_>) =
        policy.permits().partition(|(path, _)| KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder)));
    arguments.extend(others.into_iter().flat_map(opening));
    arguments.extend(["--proc", "/proc", "--dev", "/dev"].map(Into::into));
    arguments.extend(of_kernel.into_iter().flat_map(opening));
    for (link, target) in policy.outer_links() {
        arguments.extend(["--symlink".into(), target.into(), link.into()]);
    }
    arguments.extend(["--remount-ro".into(), "/".into(), "--chdir".into(), policy.as_seen(dir).into(), "--".into()]);
    arguments
}
