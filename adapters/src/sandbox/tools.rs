//! Finds the programs that commands can start.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::time::Duration;

use caf_domain::{Python, Tools};

use super::policy::real;
use super::toolchains::is_program;
use super::{Enforcer, Role, Sandbox};
use crate::disk::children;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const DEFAULT_PYTHON: &str = "python3";

/// A script that runs all the given Pythons in parallel. Each that works prints its version and name in one write.
const ASK_VERSIONS: &str = r#"
for python; do
    "$python" -c 'import sys; sys.stdout.write("%d.%d.%d %s\n" % (sys.version_info[:3] + (sys.argv[1],)))' "$python" &
done
wait"#;

impl Sandbox {
    pub(super) async fn find_tools(&self) -> Tools {
        let sandbox = self.clone();
        let (programs, fingerprint) = tokio::task::spawn_blocking(move || sandbox.programs()).await.unwrap_or_default();
        let candidates = self.python_candidates(&programs);
        let answers = self.run_aside(Role::Check, ASK_VERSIONS, &candidates, TIME_LIMIT).await;
        let answers = answers.map(|aside| aside.output).unwrap_or_else(|error| {
            tracing::warn!(%error, "could not look for Pythons");
            String::new()
        });
        let python = |program: String| {
            let version = answers.lines().find_map(|line| line.strip_suffix(&program)?.strip_suffix(' '))?;
            let numbers: Option<Vec<u64>> = version.split('.').map(|number| number.parse().ok()).collect();
            Some(Python { version: numbers?.try_into().ok()?, program })
        };
        let (mut pythons, mut others): (Vec<_>, Vec<_>) =
            candidates.into_iter().filter_map(python).partition(|python| python.program == DEFAULT_PYTHON);
        others.sort_by_key(|python| Reverse(python.version));
        others.dedup_by_key(|python| python.version);
        pythons.extend(others);
        Tools { programs, pythons, fingerprint }
    }

    /// Their names, and a hash of their paths and times.
    fn programs(&self) -> (BTreeSet<String>, u64) {
        let is_open = |path: &Path| self.enforcer == Enforcer::Off || self.policy.is_open(&real(path));
        let folders = env::split_paths(self.settings.host.search_path()).filter(|folder| is_open(folder));
        let files = folders.flat_map(|folder| children(&folder));
        let programs: BTreeSet<_> =
            files.filter(|path| is_program(path) && (!path.is_symlink() || is_open(path))).collect();
        let times: Vec<_> = programs.iter().map(|path| path.metadata().and_then(|it| it.modified()).ok()).collect();
        let fingerprint = BuildHasherDefault::<DefaultHasher>::new().hash_one((&programs, times));
        (programs.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect(), fingerprint)
    }

    /// Installed versions come before names on `PATH`, which may be shims whose version depends on the working
    /// directory.
    fn python_candidates(&self, programs: &BTreeSet<String>) -> Vec<String> {
        let locations = self.settings.host.locations();
        let pyenv = locations.get("PYENV_ROOT").map(|root| root.join("versions"));
        let mut installed: Vec<_> =
            pyenv.iter().chain(locations.get("UV_PYTHON_INSTALL_DIR")).flat_map(|folder| children(folder)).collect();
        // A link is another name for a version, or a virtual environment.
        installed.retain(|folder| !folder.is_symlink());
        installed.sort();
        let installed = installed.iter().map(|folder| folder.join("bin/python3")).filter(|path| is_program(path));

        let has_minor = |name: &str| name.strip_prefix("python3.").is_some_and(|minor| minor.parse::<u8>().is_ok());
        let named = programs.iter().filter(|name| *name == DEFAULT_PYTHON || has_minor(name)).cloned();
        installed.filter_map(|path| path.into_os_string().into_string().ok()).chain(named).collect()
    }
}
