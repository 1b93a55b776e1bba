//! File operations that git and the sandbox share. They are safe on files that a hostile process left, as long as no
//! such process is still running.

pub mod copy;
pub mod temporary;
pub mod texts;

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// How many files [`CheckTrees::rewritten`](caf_ports::CheckTrees::rewritten) names.
pub const MAX_REWRITTEN: usize = 100;
/// Where bubblewrap shows a tree for checks. It is the same for both sides, so that their outputs compare.
pub const MOUNTED_TREE: &str = "/caf/repo";
/// Where agents keep their specs and reports. Checks never see it.
pub const TASK_FOLDERS: &str = ".caf/tasks";

/// Adds the path to an error's message.
pub fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// The name is short, because it becomes part of socket paths, whose length is limited.
pub fn random_name() -> String {
    format!("{:010x}", fastrand::u64(..1 << 40))
}

pub fn make_dirs(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path).map_err(at(path))
}

/// What a folder holds. A missing folder holds nothing.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Writes one of our own files atomically.
pub fn publish(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    // Skip an unchanged file: most file systems flush to disk when a file is replaced.
    if fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), make_dirs)?;
    // The file may be a ref, and git ignores refs whose names end in `.lock`.
    let draft = path.with_file_name(random_name() + ".lock");
    fs::write(&draft, content).and_then(|()| fs::rename(&draft, path)).map_err(at(path))
}

/// Deletes a file, a link, or a folder with all that is in it, read-only or not.
pub fn delete(path: &Path) -> io::Result<()> {
    let attempt = || if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    let result = attempt().or_else(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            path.parent().into_iter().for_each(|folder| drop(open_up(folder)));
            open_up_all(path);
            attempt()
        }
        _ => Err(error),
    });
    match result {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(at(path)(error)),
        _ => Ok(()),
    }
}

/// Gives the owner full access to `top` and every folder below it.
pub fn open_up_all(top: &Path) {
    let mut waiting = vec![top.to_owned()];
    while let Some(path) = waiting.pop() {
        if open_up(&path).is_ok() {
            waiting.extend(children(&path));
        }
    }
}

/// Gives the owner full access to one folder.
pub fn open_up(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    match found.permissions().mode() {
        _ if !found.is_dir() => Err(ErrorKind::NotADirectory.into()),
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs::set_permissions(folder, Permissions::from_mode(mode | 0o700)),
    }
}

/// The metadata of `path` below `root`. `None` if it is missing, or if the way to it goes through a link.
pub fn look(root: &Path, path: &Path) -> Option<Metadata> {
    let (mut place, mut found) = (root.to_owned(), None::<Metadata>);
    for part in path {
        if found.is_some_and(|folder| !folder.is_dir()) {
            return None;
        }
        place.push(part);
        found = Some(place.symlink_metadata().ok()?);
    }
    found
}
