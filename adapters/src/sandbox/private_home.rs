//! The folders that a confined process has besides its checkout and the caches: its own home and temporary folder.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use caf_ports::Site;

use super::policy::{PathPolicy, Permit};
use super::{Enforcer, SandboxSettings};
use crate::disk::{self, temporary};

/// Where bubblewrap shows the temporary folder.
const MOUNTED_TMP: &str = "/caf/tmp";
/// The link that owns the temporary folder under the other enforcers.
const TMP_ELSEWHERE: &str = "elsewhere";

const GIT_IDENTITY: &str = "[user]\n\tname = CAF agent\n\temail = agent@caf.invalid\n";

/// The home and temporary folder of one conversation or command. No other confined process can reach them.
#[derive(Debug, Clone)]
pub struct PrivateHome {
    dir: PathBuf,
}

/// The temporary folder. The path that a process sees is short, since a socket's is limited to about 100 bytes.
pub(super) struct Tmp {
    pub real: PathBuf,
    pub seen: PathBuf,
}

impl PrivateHome {
    /// The home of this name, which need not exist.
    pub(crate) fn at(site: &Site, name: &str) -> Self {
        Self { dir: site.scratch.join(name) }
    }

    /// Makes its folders, and fails if it exists: CAF never writes into a home that a process has had.
    pub(super) fn create(&self, settings: &SandboxSettings, pnpm_store: &Path) -> io::Result<()> {
        for dir in [self.dir.clone(), self.path(), self.pictures()] {
            DirBuilder::new().mode(0o700).create(dir)?;
        }
        self.furnish_home(settings, pnpm_store)
    }

    /// Deletes it, with the read-only folders that tools such as Go make. It blocks.
    pub(crate) fn delete(&self) -> io::Result<()> {
        temporary::delete_folder_of(&self.dir.join(TMP_ELSEWHERE)).and(disk::delete(&self.dir))
    }

    /// The process can read this folder, but change only its home and temporary folder within it.
    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// The process's `$HOME`. Once a process has run here, it may hold symlinks to anywhere.
    pub fn path(&self) -> PathBuf {
        self.dir.join("home")
    }

    /// Where the process may leave pictures.
    pub(crate) fn pictures(&self) -> PathBuf {
        self.path().join("caf-artifacts")
    }

    /// Makes it if it is missing.
    pub(super) fn tmp(&self, enforcer: &Enforcer) -> io::Result<Tmp> {
        let is_mounted = enforcer.has_mounts();
        let parent = if is_mounted { self.dir.clone() } else { temporary::folder_of(&self.dir.join(TMP_ELSEWHERE))? };
        let real = parent.join("tmp");
        DirBuilder::new().mode(0o700).recursive(true).create(&real)?;
        Ok(Tmp { seen: if is_mounted { MOUNTED_TMP.into() } else { real.clone() }, real })
    }

    pub(super) fn open_in(&self, policy: &mut PathPolicy) -> io::Result<()> {
        policy.allow(&self.dir, Permit::Read)?;
        policy.allow(&self.path(), Permit::Write)
    }

    fn furnish_home(&self, settings: &SandboxSettings, pnpm_store: &Path) -> io::Result<()> {
        let opened = settings.read_paths.iter().chain(&settings.write_paths);
        let mut linked: Vec<_> =
            opened.filter_map(|path| Some((path.strip_prefix(settings.host.home()?).ok()?, path))).collect();
        // Outer folders first, and nothing below a link: that would be made in the person's own home.
        linked.sort();
        let is_free = |place: &Path| !place.ancestors().any(|step| self.path().join(step).is_symlink());
        let make_room = |place: &Path| {
            let path = self.path().join(place);
            path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
        };
        for (place, target) in linked {
            if place.file_name().is_some() && is_free(place) {
                symlink(target, make_room(place)?)?;
            }
        }
        // Before version 11, pnpm reads only a variable that npm warns about.
        let pnpm = format!("store-dir={}\n", pnpm_store.display());
        let own = [(".gitconfig", GIT_IDENTITY), (".config/pnpm/rc", &pnpm)];
        for (place, text) in own.into_iter().chain(settings.host.mirrors().home_files()) {
            let place = Path::new(place);
            if is_free(place) {
                File::create_new(make_room(place)?)?.write_all(text.as_bytes())?;
            }
        }
        Ok(())
    }
}
