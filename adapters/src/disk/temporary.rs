//! Private folders in the system's temporary folder, for when a path must be short, or have no hidden folder in it.
//!
//! Each folder has an *owner*: a symlink to it among CAF's own files. The folder links back to its owner, so it can be
//! deleted once the owner is gone, even if the process that made it was killed.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use super::{at, children, delete};

const PREFIX: &str = "caf-";
const BACK_LINK: &str = "owner";
/// Keeps a folder's `tmp` under 30 bytes. A socket's whole path is limited to about 100.
const LONGEST_PARENT: usize = 12;

/// Whether any part of `path` starts with a dot. Many web servers and globs skip everything below such a folder.
pub fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The folder that `owner` links to. If there is none, creates both the folder and the link.
pub fn folder_of(owner: &Path) -> io::Result<PathBuf> {
    // After a restart of the machine, another user may have taken the name.
    if let Some(folder) = owner.read_link().ok().filter(|folder| is_ours(folder)) {
        return Ok(folder);
    }
    let folder = parent().join(format!("{PREFIX}{:08x}", fastrand::u32(..)));
    delete(owner)?;
    // Create the owner first, or the folder could be deleted as an orphan.
    symlink(&folder, owner).map_err(at(owner))?;
    DirBuilder::new().mode(0o700).create(&folder).map_err(at(&folder))?;
    symlink(std::path::absolute(owner)?, folder.join(BACK_LINK)).map_err(at(&folder))?;
    Ok(folder)
}

/// Deletes the folder that the link `owner` names, if there is one.
#[cfg(feature = "sandbox")]
pub fn delete_folder_of(owner: &Path) -> io::Result<()> {
    owner.read_link().ok().filter(|folder| is_ours(folder)).map_or(Ok(()), |folder| delete_folder(&folder))
}

/// Deletes this user's folders whose owners are gone. What it misses, the next call gets.
pub fn delete_orphans() {
    for folder in children(&parent()).into_iter().filter(|folder| is_ours(folder) && is_orphan(folder)) {
        let _ = delete_folder(&folder);
    }
}

fn parent() -> PathBuf {
    let fits = |path: &PathBuf| path.as_os_str().len() <= LONGEST_PARENT && !is_hidden(path);
    let real = [env::temp_dir(), "/tmp".into()].into_iter().filter_map(|path| path.canonicalize().ok()).find(fits);
    real.unwrap_or_else(env::temp_dir)
}

fn is_ours(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
        && folder.symlink_metadata().is_ok_and(|it| it.is_dir() && it.uid() == rustix::process::geteuid().as_raw())
}

fn is_orphan(folder: &Path) -> bool {
    folder.join(BACK_LINK).read_link().is_ok_and(|owner| match owner.read_link() {
        Ok(owned) => owned != folder,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    })
}

/// Deletes the link back to the owner last, so that a half-deleted folder is still recognised as an orphan.
fn delete_folder(folder: &Path) -> io::Result<()> {
    children(folder).iter().filter(|path| !path.ends_with(BACK_LINK)).try_for_each(|path| delete(path))?;
    delete(folder)
}
