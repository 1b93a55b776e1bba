//! Enforces a policy with namespaces: the process sees only the open paths, and only its own processes.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::policy::{Permit, Policy};
use super::{Host, system};
use crate::launcher::{Launch, locate};

/// `bwrap` starts the namespace's first process, which starts the program.
const GENERATIONS: usize = 2;

const ISOLATION: &str = "--unshare-pid --unshare-ipc --die-with-parent --new-session --cap-drop ALL --tmpfs /tmp";
/// These bring many mounts of their own, each of which slows all later ones. So they come last.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// The path of a `bwrap` that works here, or why there is none.
pub(super) async fn probe(host: &Host) -> Result<PathBuf, String> {
    let root = Path::new("/");
    let program = locate("bwrap", host.search_path(), root).map_err(|_| "bubblewrap is not installed")?;
    let trial = Launch::new(&program, Duration::from_secs(30)).args(arguments(&system::policy(), root, &[]));
    match trial.args(["/bin/sh", "-c", ":"]).output(4096).await {
        Ok(output) if output.end.is_success() => Ok(program),
        Ok(output) => Err(format!("bubblewrap fails ({})", output.stderr.trim())),
        Err(error) => Err(format!("bubblewrap fails ({error})")),
    }
}

/// Makes `bwrap` run what follows in `dir`, a real path, under `policy`.
pub(super) fn wrap(bwrap: Launch, policy: &Policy, dir: &Path) -> Launch {
    let copies = copies(policy);
    let arguments = arguments(policy, dir, &copies);
    bwrap.wrapped(GENERATIONS, copies.into_iter().map(|(_, file)| file).collect()).args(arguments)
}

/// The system's settings files that are copied in, opened. `bwrap` rereads the table of mounts for each that it adds, so
/// mounting them would nearly double the time of a start.
fn copies(policy: &Policy) -> Vec<(&Path, File)> {
    // Name servers may change while an agent runs.
    let is_copied = |path: &Path| system::is_setting(path) && !path.ends_with("resolv.conf") && path.is_file();
    let files = policy
        .permits()
        .filter(|&(path, permit)| permit == Permit::Read && is_copied(path) && !policy.is_in_open_folder(path));
    files.filter_map(|(path, _)| Some((path, File::open(path).ok()?))).collect()
}

fn arguments(policy: &Policy, dir: &Path, copies: &[(&Path, File)]) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = ISOLATION.split_whitespace().map(Into::into).collect();
    let opening = |(path, permit): (&Path, Permit)| -> [OsString; 3] {
        if let Some((_, file)) = copies.iter().find(|(copied, _)| *copied == path) {
            return ["--file".into(), file.as_raw_fd().to_string().into(), path.into()];
        }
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
