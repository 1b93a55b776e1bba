//! File operations. Those that take a `root` follow no link below it, so they are safe in a working tree while
//! nothing runs there.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::program::records;
pub use crate::disk::{at, children, delete, look, make_dirs, open_up, open_up_all, publish, random_name};

pub fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Atomically writes a list of names, which may hold any byte but NUL.
pub fn publish_list(list: &Path, names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<()> {
    let names: Vec<_> = names.into_iter().map(|name| name.as_ref().as_bytes().to_vec()).collect();
    publish(list, names.join(&0))
}

/// What [`publish_list`] wrote. A missing list holds nothing.
pub fn read_list(list: &Path) -> Vec<PathBuf> {
    records(&fs::read(list).unwrap_or_default()).map(path_of).collect()
}

/// Copies an index. Its modification time is kept, since git uses that to decide which entries to recheck.
pub fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let copy = || {
        fs::copy(from, to)?;
        File::options().write(true).open(to)?.set_modified(fs::metadata(from)?.modified()?)
    };
    copy().map_err(at(to))
}

/// Deletes what is at `path`, and says whether there was anything.
pub fn remove(root: &Path, path: &Path) -> io::Result<bool> {
    look(root, path).map_or(Ok(false), |_| delete(&root.join(path)).map(|()| true))
}

/// Makes `path` a real folder, deleting any link or file that is in the way.
pub fn real_dirs(root: &Path, path: &Path) -> io::Result<()> {
    let mut place = root.to_owned();
    for part in path {
        place.push(part);
        if open_up(&place).is_err() {
            delete(&place)?;
            fs::create_dir(&place).map_err(at(&place))?;
        }
    }
    Ok(())
}

/// Puts a new plain file in the place of whatever is at `path`.
pub fn put(root: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), |folder| real_dirs(root, folder))?;
    let place = root.join(path);
    delete(&place)?;
    fs::write(&place, content).map_err(at(&place))
}

/// Whether two folders have a plain file with the same bytes at `path`.
pub fn are_same(one: &Path, other: &Path, path: &Path, modes_count: bool) -> bool {
    let shape =
        |root| look(root, path).filter(|it| it.is_file()).map(|it| (it.len(), modes_count && it.mode() & 0o100 != 0));
    let bytes = |root: &Path| fs::read(root.join(path)).ok();
    shape(one).is_some() && shape(one) == shape(other) && bytes(one).is_some_and(|ours| Some(ours) == bytes(other))
}
