//! Enforces a policy with namespaces: the process sees only the open paths, its own processes and its own network.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;

use super::kernel::{Namespace, keyring_filter};
use super::policy::{PathPolicy, Permit};
use super::{HostEnv, Network, system};
use crate::launcher::{Launch, Tail, locate};

/// `bwrap` starts the namespace's first process, which starts the program.
const GENERATIONS: usize = 2;

const ISOLATION: &str = "--unshare-pid --unshare-ipc --die-with-parent --new-session --cap-drop ALL --tmpfs /tmp";
/// Mounted last: they contain many mounts of their own, and each mount slows all later ones.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// Holds a sandbox back until its network is ready. Dropping it lets the program start.
pub(super) struct Gate {
    /// Bubblewrap reports the sandbox's process here.
    report: Option<PipeReader>,
    _hold: PipeWriter,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Report {
    child_pid: u32,
}

/// The path of a `bwrap` that works here, or why there is none.
pub(super) async fn probe(host: &HostEnv, network: Network) -> Result<PathBuf, String> {
    let root = Path::new("/");
    let program = locate("bwrap", host.search_path(), root).map_err(|_| "bubblewrap is not installed")?;
    let mut complaint = Tail::new(4096);
    let trial = async {
        let launch = Launch::new(&program, Duration::from_secs(30)).hostile("/dev/null");
        let (launch, gate) = wrap(launch, &system::policy(network), root, network)?;
        let running = launch.args(["/bin/sh", "-c", ":"]).spawn().await?;
        if let Some(mut gate) = gate
            && let Some(namespace) = gate.namespace().await?
        {
            namespace.bind_udp(([127, 0, 0, 1], 53).into())?;
        }
        running.follow(std::future::pending(), |_| {}, &mut complaint).await
    };
    match trial.await {
        Ok(end) if end.is_success() => Ok(program),
        Ok(_) => Err(format!("bubblewrap fails ({})", String::from_utf8_lossy(complaint.bytes()).trim())),
        Err(error) => Err(format!("bubblewrap fails ({error})")),
    }
}

/// Makes `bwrap` run what follows in `dir`, a real path, under `policy`. There is a gate unless the network is open.
pub(super) fn wrap(
    bwrap: Launch,
    policy: &PathPolicy,
    dir: &Path,
    network: Network,
) -> io::Result<(Launch, Option<Gate>)> {
    let (filter, mut writer) = io::pipe()?;
    writer.write_all(&keyring_filter()?)?;
    let (mut launch, mut gate) = (pass(bwrap.wrapped(GENERATIONS), "--seccomp", filter.into()), None);
    if network == Network::Allowlist {
        let ((report, reporter), (held, hold)) = (io::pipe()?, io::pipe()?);
        launch = pass(pass(launch.arg("--unshare-net"), "--info-fd", reporter.into()), "--block-fd", held.into());
        gate = Some(Gate { report: Some(report), _hold: hold });
    }
    Ok((launch.args(arguments(policy, dir)), gate))
}

impl Gate {
    /// Call it once, after the start. `None` if bubblewrap has failed, which its own output explains.
    pub async fn namespace(&mut self) -> io::Result<Option<Namespace>> {
        let (Some(report), mut json) = (self.report.take(), Vec::new()) else { return Ok(None) };
        BufReader::new(pipe::Receiver::from_owned_fd(report.into())?).read_until(b'}', &mut json).await?;
        let Ok(Report { child_pid }) = serde_json::from_slice(&json) else { return Ok(None) };
        match Namespace::of(child_pid) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}

/// Gives bubblewrap `option`, with a descriptor that it inherits.
fn pass(launch: Launch, option: &str, descriptor: OwnedFd) -> Launch {
    let launch = launch.args([option, &descriptor.as_raw_fd().to_string()]);
    // SAFETY: the closure makes one system call.
    unsafe { launch.confined(Box::new(move || Ok(fcntl_setfd(&descriptor, FdFlags::empty())?))) }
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
