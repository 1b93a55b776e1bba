//! Enforces a policy with namespaces: the process sees only the open paths, and only its own processes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::policy::{Permit, Policy};
use super::{Host, system};
use crate::launcher::{Launch, locate};

/// `bwrap` starts the namespace's first process, which starts the program.
pub(super) const GENERATIONS: usize = 2;

const ISOLATION: &str = "--unshare-pid --unshare-ipc --die-with-parent --new-session --cap-drop ALL \
                         --proc /proc --dev /dev --tmpfs /tmp";

/// The path of a `bwrap` that works here, or why there is none.
pub(super) async fn probe(host: &Host) -> Result<PathBuf, String> {
    let root = Path::new("/");
    let program = locate("bwrap", host.search_path(), root).map_err(|_| "bubblewrap is not installed")?;
    let trial = Launch::new(&program, Duration::from_secs(30)).args(arguments(&system::policy(), root));
    match trial.args(["/bin/sh", "-c", ":"]).output(4096).await {
        Ok(output) if output.end.is_success() => Ok(program),
        Ok(output) => Err(format!("bubblewrap fails ({})", output.stderr.trim())),
        Err(error) => Err(format!("bubblewrap fails ({error})")),
    }
}

/// All that comes before the program.
pub(super) fn arguments(policy: &Policy, dir: &Path) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = ISOLATION.split_whitespace().map(Into::into).collect();
    for (path, permit) in policy.permits() {
        let option = match permit {
            Permit::Read => "--ro-bind-try",
            Permit::Write if path.starts_with("/dev") => "--dev-bind-try",
            Permit::Write => "--bind-try",
        };
        arguments.extend([option.into(), path.into(), path.into()]);
    }
    for (link, target) in policy.outer_links() {
        arguments.extend(["--symlink".into(), target.into(), link.into()]);
    }
    arguments.extend(["--remount-ro".into(), "/".into(), "--chdir".into(), dir.into(), "--".into()]);
    arguments
}
