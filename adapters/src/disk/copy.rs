//! Copies folders.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use ignore::{WalkBuilder, WalkState};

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

/// Copies the paths `parts` of `from` into `to`, which must have none of them, on all cores. No link is followed, on
/// either side. `each` sees every file and link first, by its relative path, and gives the time for its copy.
pub fn parts(
    from: &Path,
    to: &Path,
    parts: &[PathBuf],
    each: impl Fn(&Path, &Metadata) -> io::Result<SystemTime> + Sync,
) -> io::Result<()> {
    let (root, tops): (_, HashSet<_>) = (from.to_owned(), parts.iter().map(|part| from.join(part)).collect());
    let above: HashSet<_> = tops.iter().flat_map(|top| top.ancestors().skip(1)).map(Path::to_owned).collect();
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(move |entry| {
        let is_on_the_way = above.contains(entry.path()) && entry.file_type().is_some_and(|kind| kind.is_dir());
        is_on_the_way || entry.path().ancestors().any(|path| tops.contains(path))
    });
    let copy = |source: &Path| {
        let (path, found) = (source.strip_prefix(from).map_err(io::Error::other)?, source.symlink_metadata()?);
        let target = to.join(path);
        if found.is_dir() {
            return if target.symlink_metadata().is_ok_and(|it| it.is_dir()) { Ok(()) } else { fs::create_dir(target) };
        }
        let time = each(path, &found)?;
        if found.is_symlink() {
            symlink(source.read_link()?, target)?;
        } else if found.is_file() {
            let mut file = File::options().write(true).create_new(true).mode(found.mode() & 0o777).open(target)?;
            io::copy(&mut File::open(source)?, &mut file)?;
            file.set_modified(time)?;
        }
        Ok(())
    };
    let failure = OnceLock::new();
    walk.build_parallel().run(|| {
        Box::new(|entry| match entry.map_err(io::Error::other).and_then(|it| copy(it.path()).map_err(at(it.path()))) {
            Ok(()) => WalkState::Continue,
            Err(error) => {
                let _ = failure.set(error);
                WalkState::Quit
            }
        })
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// The bytes that are free on the disk of `place`.
pub fn room_at(place: &Path) -> u64 {
    rustix::fs::statvfs(place).map_or(0, |space| space.f_bavail * space.f_frsize)
}

/// Whether a copy of `folder` would leave as much free on the disk of `place` as it takes.
pub fn fits(folder: &Path, place: &Path) -> bool {
    2 * size_of(folder) <= room_at(place)
}

pub fn size_of(path: &Path) -> u64 {
    let entries = WalkBuilder::new(path).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}

fn looks_same(one: &Metadata, other: &Metadata) -> bool {
    one.is_file() && one.len() == other.len() && one.modified().ok() == other.modified().ok()
}
