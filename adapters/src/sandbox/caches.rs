//! The package caches as one process sees them.
//!
//! Only the set-up on the base's code changes the project's shared caches. Any other process starts from their content,
//! and what it changes stays with its site.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caf_ports::Site;

use super::kernel::mount_overlay;
use super::policy::{PathPolicy, Permit};
use crate::disk::{self, copy};
use crate::launcher::Launch;

/// The one writable folder that holds these caches. Each mount slows the start of a sandbox.
const PACKAGES: &str = "packages";
/// Each variable, and its folder. pip, uv, Go's builds and most others follow the first.
const CACHES: [(&str, &str); 6] = [
    ("XDG_CACHE_HOME", "xdg"),
    ("npm_config_cache", "npm"),
    ("pnpm_config_store_dir", PNPM_STORE),
    ("YARN_GLOBAL_FOLDER", "yarn"),
    ("GOMODCACHE", "go"),
    // A `.venv` needs the Python that uv downloaded for it. The person's own folder comes first, if they have one.
    ("UV_PYTHON_INSTALL_DIR", "python"),
];
const PNPM_STORE: &str = "pnpm";

/// Cargo's home is also where it saves a login, which the set-up must not leave for agents. So only its downloads and
/// their locks are writable.
const CARGO_HOME: &str = "cargo";
const CARGO_DOWNLOADS: [&str; 2] = ["registry", "git"];
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

/// How a site keeps its own changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layering {
    /// In a layer that is mounted over the shared caches.
    Overlay,
    /// In a copy of them, where nothing can be mounted. The base's set-up works on the copy too, since what it installs
    /// may name the caches' path.
    Copy,
}

#[derive(Debug, Clone)]
pub(super) struct Caches {
    shared: PathBuf,
    own: PathBuf,
    layering: Layering,
    /// It is the set-up on the base's code.
    is_trusted: bool,
}

impl Layering {
    /// Tries an overlay in `scratch`. The kernel, the file system or a security module may refuse it.
    pub async fn best_in(scratch: &Path) -> Self {
        let trial = async {
            let folder = tempfile::tempdir_in(scratch)?;
            let [lower, layer, work] = ["lower", "layer", "work"].map(|name| folder.path().join(name));
            [&lower.join("old"), &layer, &work].into_iter().try_for_each(fs::create_dir_all)?;
            // Replacing a folder needs extended attributes, which some file systems lack.
            let launch = Launch::new("/bin/sh", Duration::from_secs(30)).hostile("/dev/null");
            let launch =
                launch.args(["-c", r#"command -p rmdir "$0" && command -p mkdir "$0""#]).arg(lower.join("old"));
            // SAFETY: the mount only makes system calls.
            let output = unsafe { launch.confined(mount_overlay(&lower, &layer, &work)?) }.output(0).await;
            disk::delete(folder.path())?;
            output
        };
        match trial.await {
            Ok(output) if output.end.is_success() => Self::Overlay,
            _ => {
                tracing::warn!(
                    "no overlay can be mounted in {}, so caches are copied, which is slower",
                    scratch.display()
                );
                Self::Copy
            }
        }
    }
}

impl Caches {
    pub fn new(site: &Site, layering: Layering, is_trusted: bool) -> Self {
        Self { shared: site.caches.clone(), own: site.own_caches(), layering, is_trusted }
    }

    /// Where the process finds them.
    pub fn path(&self) -> &Path {
        if self.layering == Layering::Overlay { &self.shared } else { &self.own }
    }

    /// Where its writes end up.
    pub fn written(&self) -> PathBuf {
        match self.layering {
            Layering::Overlay if !self.is_trusted => self.own.join("layer"),
            _ => self.path().to_owned(),
        }
    }

    pub fn pnpm_store(&self) -> PathBuf {
        self.path().join(PACKAGES).join(PNPM_STORE)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let packages = CACHES.iter().map(|(variable, name)| (*variable, self.path().join(PACKAGES).join(name)));
        packages.chain([("CARGO_HOME", self.path().join(CARGO_HOME))])
    }

    pub fn open_in(&self, policy: &mut PathPolicy) -> io::Result<()> {
        policy.allow(&self.path().join(CARGO_HOME), Permit::Read)?;
        let cargo = CARGO_DOWNLOADS.iter().chain(&CARGO_LOCKS).map(|name| Path::new(CARGO_HOME).join(name));
        cargo.chain([PACKAGES.into()]).try_for_each(|path| policy.allow(&self.path().join(path), Permit::Write))
    }

    /// Makes all that a process needs before it starts. It blocks.
    pub fn prepare(&self, cargo_config: Option<&str>) -> io::Result<()> {
        if self.is_trusted {
            disk::delete(&self.own)?;
        }
        create_empty(&self.shared, cargo_config)?;
        match self.layering {
            Layering::Overlay if self.is_trusted => Ok(()),
            Layering::Overlay => {
                // If the worker died, the last mount has left a mark here, which would stop the next one.
                disk::delete(&self.own.join("work"))?;
                ["layer", "work"].into_iter().try_for_each(|name| disk::make_dirs(&self.own.join(name)))
            }
            Layering::Copy if self.own.join("is-whole").exists() => Ok(()),
            Layering::Copy => {
                let lock = File::open(&self.shared)?;
                lock.lock_shared()?;
                match copy::fits(&self.shared, self.own.parent().unwrap_or(&self.own)) {
                    true => copy::merge(&self.shared, &self.own, &[CARGO_HOME, PACKAGES])?,
                    false => create_empty(&self.own, cargo_config)?,
                }
                fs::write(self.own.join("is-whole"), "")
            }
        }
    }

    /// Has the site's layer mounted before `launch` starts, if it needs one.
    pub fn mount(&self, launch: Launch) -> io::Result<Launch> {
        if self.layering == Layering::Copy || self.is_trusted {
            return Ok(launch);
        }
        let mount = mount_overlay(&self.shared, &self.own.join("layer"), &self.own.join("work"))?;
        // SAFETY: the mount only makes system calls.
        Ok(unsafe { launch.confined(mount) })
    }

    /// Call it when the process has ended. It blocks.
    pub fn finish(&self, has_succeeded: bool) -> io::Result<()> {
        match self.layering {
            // The kernel leaves a folder there that is closed even to its owner.
            Layering::Overlay => disk::delete(&self.own.join("work")),
            // A set-up that has failed may have left half of a package.
            Layering::Copy if self.is_trusted && has_succeeded => {
                let lock = File::open(&self.shared)?;
                lock.lock()?;
                copy::merge(&self.own, &self.shared, &[CARGO_HOME, PACKAGES])
            }
            Layering::Copy => Ok(()),
        }
    }
}

/// Makes what is missing of the caches' folders.
fn create_empty(caches: &Path, cargo_config: Option<&str>) -> io::Result<()> {
    let (packages, cargo) = (caches.join(PACKAGES), caches.join(CARGO_HOME));
    CARGO_DOWNLOADS.map(|name| cargo.join(name)).iter().chain([&packages]).try_for_each(|it| disk::make_dirs(it))?;
    for (_, name) in CACHES {
        // Whatever a set-up has put in its place is left there, and never followed.
        let _ = fs::create_dir(packages.join(name));
    }
    for lock in CARGO_LOCKS {
        File::options().append(true).create(true).open(cargo.join(lock))?;
    }
    let config = cargo.join("config.toml");
    cargo_config.map_or_else(|| disk::delete(&config), |text| disk::publish(&config, text))
}
