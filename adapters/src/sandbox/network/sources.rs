//! Finds a project's package sources without a list of registries.
//!
//! They are the hosts that the set-up reaches on the base's code, and those that the machine's package managers use.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use caf_domain::Destination;
use caf_ports::Site;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use crate::sandbox::{Role, Sandbox};

/// Has each installed package manager fetch something small, and run none of it. Only that shows its default registry,
/// and the host that the registry sends downloads to.
const FETCH_SAMPLES: &str = r#"
try() { command -v "$1" > /dev/null && { "$@" > /dev/null 2>&1 || echo "$1"; } & }
try npm pack --ignore-scripts --fetch-retries 0 --no-update-notifier ms
try yarn info ms version
printf '[package]\nname = "sample"\nversion = "0.0.0"\n[lib]\npath = "x"\n[dependencies]\nitoa = "1"' > Cargo.toml
try cargo fetch --config net.retry=0
try go mod download golang.org/x/sync@v0.1.0
echo six > wanted; try uv pip compile wanted
command -v pip3 > /dev/null || { python3 -m venv venv > /dev/null 2>&1; PATH=$PWD/venv/bin:$PATH; }
try pip3 download --no-deps --only-binary :all: --retries 0 --disable-pip-version-check six
wait"#;
/// A look-up of a name waits for this, and gives up after ten seconds.
const TIME_LIMIT: Duration = Duration::from_secs(8);
const TRY_AGAIN_AFTER: Duration = Duration::from_mins(10);

/// The hosts that a project's set-up has reached, one on each line. It lies among the shared caches, so the two are
/// deleted together: with full caches, a set-up reaches nothing. No confined process can see it.
pub struct SourceFile(PathBuf);

/// The sources of the machine's package managers, as far as they were found.
#[derive(Debug, Default, Clone)]
pub struct Discovery(Arc<Mutex<Found>>);

#[derive(Debug, Default)]
struct Found {
    sources: BTreeSet<Destination>,
    tried_at: Option<Instant>,
    is_complete: bool,
}

impl SourceFile {
    pub fn of(site: &Site) -> Self {
        Self(site.caches.join("sources"))
    }

    pub fn read(&self) -> BTreeSet<Destination> {
        fs::read_to_string(&self.0).unwrap_or_default().lines().filter_map(|line| line.parse().ok()).collect()
    }

    pub fn add(&self, source: &Destination) {
        let file = File::options().append(true).create(true).open(&self.0);
        if let Err(error) = file.and_then(|mut file| file.write_all(format!("{source}\n").as_bytes())) {
            tracing::warn!(%source, %error, "a package source cannot be remembered");
        }
    }
}

impl Discovery {
    /// What is known without asking or waiting.
    pub fn known(&self) -> BTreeSet<Destination> {
        self.0.try_lock().map(|found| found.sources.clone()).unwrap_or_default()
    }
}

impl Sandbox {
    /// Where the machine's package managers fetch from. They are asked only when a process wants an unknown host, such
    /// as to add a project's first package.
    pub(in crate::sandbox) fn default_sources(&self) -> BoxFuture<'static, BTreeSet<Destination>> {
        let sandbox = self.clone();
        let find = async move {
            let mut found = sandbox.shared.discovery.0.lock().await;
            if !found.is_complete && found.tried_at.is_none_or(|at| at.elapsed() > TRY_AGAIN_AFTER) {
                match sandbox.run_aside(Role::Discovery, FETCH_SAMPLES, &[], TIME_LIMIT).await {
                    Ok(aside) => {
                        found.is_complete = aside.has_passed && aside.output.is_empty();
                        found.sources.extend(aside.sources);
                    }
                    Err(error) => tracing::warn!(%error, "the package managers' sources were not found"),
                }
                found.tried_at = Some(Instant::now());
            }
            found.sources.clone()
        };
        // In a task of its own, so that it is not lost if the process that asked ends first.
        async { tokio::spawn(find).await.unwrap_or_default() }.boxed()
    }
}
