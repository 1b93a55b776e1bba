//! Opens what the installed toolchains need: the folders on `PATH`, and the installations that links in them lead to.
//!
//! These paths are guesses, so one is skipped if it is missing, or contains the user's home or one of CAF's secrets.

use std::collections::{BTreeSet, VecDeque};
use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::policy::{PathPolicy, Permit, real};
use super::{Enforcer, SandboxSettings};
use crate::disk::children;

/// Where the links in `~/.local/bin` lead. One mount covers all the tools in each.
const LINKED_TOOLS: [&str; 3] = [".local/pipx/venvs", ".local/share/pipx/venvs", ".local/share/uv/tools"];
/// Folders that hold only installed packages: npm's and Homebrew's.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "Cellar"];
/// The siblings of a `bin` folder that its programs need. Others, such as `etc`, may hold credentials.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// These identify a Go root and a JDK, which hold no secrets and are opened whole.
const WHOLE_TOOLCHAINS: [&str; 2] = ["pkg/tool", "lib/jvm.cfg"];
/// Each installation adds mounts to every launch. Further ones can be put in `sandbox.readPaths`.
const MAX_LINKED_INSTALLATIONS: usize = 24;

struct Opener<'a> {
    policy: &'a mut PathPolicy,
    /// Real paths that must stay closed.
    closed: Vec<PathBuf>,
}

pub(super) fn open_in(policy: &mut PathPolicy, settings: &SandboxSettings, enforcer: &Enforcer) {
    let host = &settings.host;
    let closed = settings.private_paths.iter().map(PathBuf::as_path).chain(host.home()).map(real).collect();
    let mut opener = Opener { policy, closed };

    host.locations().values().chain(host.mirrors().certificates()).for_each(|path| opener.open(path));
    host.home().iter().flat_map(|home| LINKED_TOOLS.map(|place| home.join(place))).for_each(|path| opener.open(&path));
    if !enforcer.has_mounts() {
        // Cargo looks for settings in each folder above the project, and fails at a file that it sees but cannot read.
        host.mirrors().harmless_cargo_file().into_iter().for_each(|file| opener.open(file));
    }
    let folders: Vec<_> = env::split_paths(host.search_path()).collect();
    folders.iter().for_each(|folder| opener.open_programs(folder));
    opener.follow_links(&folders);
    policy.simplify();
}

pub(super) fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

impl Opener<'_> {
    fn may_open(&self, path: &Path) -> bool {
        let path = real(path);
        self.closed.iter().all(|closed| !closed.starts_with(&path))
    }

    fn open(&mut self, path: &Path) {
        if self.may_open(path) {
            self.policy.allow_if_present(path, Permit::Read);
        }
    }

    /// The folder that holds the `bin` folder `programs`, unless that is the home or the like.
    fn prefix_of<'p>(&self, programs: &'p Path) -> Option<&'p Path> {
        let prefix = programs.parent().filter(|_| programs.ends_with("bin"))?;
        let home_or_above = |closed: &PathBuf| closed.is_dir() && closed.starts_with(real(prefix));
        (!self.closed.iter().any(home_or_above)).then_some(prefix)
    }

    fn open_programs(&mut self, folder: &Path) {
        self.open(folder);
        let Some(prefix) = self.prefix_of(folder) else { return };
        BESIDE_BIN.iter().for_each(|name| self.open(&prefix.join(name)));
        if WHOLE_TOOLCHAINS.iter().any(|mark| prefix.join(mark).exists()) {
            self.open(prefix);
        }
    }

    fn follow_links(&mut self, folders: &[PathBuf]) {
        // Most links are the system's own and lead to system files, which are open already.
        let is_system =
            |folder: &Path| ["/usr/bin", "/usr/sbin"].iter().any(|system| real(folder) == Path::new(system));
        let mut waiting = VecDeque::new();
        for folder in folders.iter().filter(|folder| self.policy.is_open(&real(folder))) {
            let mut links = children(folder);
            links.retain(|link| link.is_symlink());
            if is_system(folder) {
                links.retain(|link| !self.policy.is_open(&real(link)));
            }
            links.sort();
            waiting.extend(links);
        }
        let (mut opened, mut pythons) = (0, BTreeSet::new());
        while let Some(link) = waiting.pop_front() {
            let Some(program) = link.canonicalize().ok().filter(|program| is_program(program)) else { continue };
            if !self.policy.is_open(&program) {
                if opened == MAX_LINKED_INSTALLATIONS {
                    tracing::warn!(link = %link.display(), "too many links on PATH; add its target to sandbox.readPaths");
                    continue;
                }
                opened += 1;
                self.open_installation(&program);
            }
            // Also notes the links on the way.
            self.open(&link);
            if let Some(python) = python_of_venv(&program).filter(|python| pythons.insert(python.clone())) {
                waiting.push_front(python);
            }
        }
    }

    /// Opens what the real path `program` needs besides itself.
    fn open_installation(&mut self, program: &Path) {
        let packages = program.ancestors().filter(|dir| PACKAGE_FOLDERS.iter().any(|name| dir.ends_with(name))).last();
        match (packages, program.parent()) {
            (Some(packages), _) => self.open(packages),
            (None, Some(folder)) if self.prefix_of(folder).is_some() => self.open_programs(folder),
            _ => {}
        }
    }
}

/// If `program` is in a virtual environment: its Python, which is a link to another installation.
fn python_of_venv(program: &Path) -> Option<PathBuf> {
    let programs = program.parent()?;
    programs.with_file_name("pyvenv.cfg").exists().then(|| programs.join("python"))
}
