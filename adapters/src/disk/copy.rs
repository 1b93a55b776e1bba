//! Copies folders.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{at, delete, make_dirs, open_up, random_name};

/// Copies the entries `names` of `from` into `to`, leaving out files that are there already with the same size and
/// time. No link is followed. One that leads into `from` is made to lead into `to`.
pub fn merge(from: &Path, to: &Path, names: &[impl AsRef<OsStr>]) -> io::Result<()> {
    make_dirs(to)?;
    let mut waiting: Vec<PathBuf> = names.iter().map(Into::into).collect();
    while let Some(path) = waiting.pop() {
        let (source, target) = (from.join(&path), to.join(&path));
        let mut copy = || {
            let (found, old) = (source.symlink_metadata()?, target.symlink_metadata().ok());
            if found.is_dir() {
                if open_up(&target).is_err() {
                    delete(&target).and_then(|()| fs::create_dir(&target))?;
                }
                for entry in fs::read_dir(&source)? {
                    waiting.push(path.join(entry?.file_name()));
                }
            } else if found.is_symlink() {
                let link = source.read_link()?;
                delete(&target)?;
                symlink(link.strip_prefix(from).map_or(link.clone(), |inside| to.join(inside)), &target)?;
            } else if found.is_file() && !old.as_ref().is_some_and(|old| looks_same(old, &found)) {
                // Under another name first, so that a full disk leaves no half of a file in its place.
                let draft = target.with_file_name(random_name());
                fs::copy(&source, &draft).inspect_err(|_| drop(fs::remove_file(&draft)))?;
                File::open(&draft)?.set_modified(found.modified()?)?;
                old.filter(Metadata::is_dir).map_or(Ok(()), |_| delete(&target))?;
                fs::rename(draft, &target)?;
            }
            Ok(())
        };
        copy().map_err(at(&source))?;
    }
    Ok(())
}

/// Whether a copy of `folder` would leave as much free on the disk of `place` as it takes.
pub fn fits(folder: &Path, place: &Path) -> bool {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let bytes: u64 = entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum();
    rustix::fs::statvfs(place).is_ok_and(|space| 2 * bytes <= space.f_bavail * space.f_frsize)
}

fn looks_same(one: &Metadata, other: &Metadata) -> bool {
    one.is_file() && one.len() == other.len() && one.modified().ok() == other.modified().ok()
}
