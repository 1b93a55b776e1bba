//! Clears a check tree for the next commit. Git alone would not do: it does not see pipes or a nested `.git`, and takes
//! a link to a folder for the folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use gix_object::tree::EntryKind;

use super::files::{self, at};
use super::objects::Entry;

/// Untracked files with these names would change how git treats the tracked files beside them.
const GITS_OWN: [&str; 2] = [".git", ".gitattributes"];

/// Deletes what stands in the way of the files `tracked`, and those of `earlier` that are not among them. With `fresh`,
/// it deletes all that is untracked too. Submodules are not entered, and no link is followed.
pub fn make_way(root: &Path, tracked: &[Entry], earlier: &[PathBuf], fresh: bool) -> io::Result<()> {
    let kinds: HashMap<&Path, EntryKind> = tracked.iter().map(|entry| (&*entry.path, entry.kind)).collect();
    let dropped: HashSet<&Path> = earlier.iter().map(PathBuf::as_path).filter(|it| !kinds.contains_key(it)).collect();
    let (folders, dropped_folders) = (folders_of(kinds.keys()), folders_of(&dropped));

    let (mut waiting, mut emptied) = (vec![PathBuf::new()], Vec::new());
    while let Some(folder) = waiting.pop() {
        let place = root.join(&folder);
        files::open_up(&place).map_err(at(&place))?;
        for entry in fs::read_dir(&place).map_err(at(&place))? {
            let entry = entry?;
            let (path, found) = (folder.join(entry.file_name()), entry.file_type()?);
            let stays = match kinds.get(&*path) {
                Some(EntryKind::Commit) => found.is_dir(),
                Some(_) => found.is_file() || found.is_symlink(),
                None if dropped.contains(&*path) => false,
                None if folders.contains(&*path) => found.is_dir(),
                None => !fresh && !GITS_OWN.iter().any(|name| path.ends_with(name)),
            };
            if !stays {
                files::delete(&entry.path())?;
            } else if folders.contains(&*path) {
                waiting.push(path);
            } else if found.is_dir() && dropped_folders.contains(&*path) {
                emptied.push(entry.path());
                waiting.push(path);
            }
        }
    }
    // Inner folders first. One that still holds untracked files stays.
    emptied.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    Ok(())
}

/// The folders that lead to `paths`.
fn folders_of<'a>(paths: impl IntoIterator<Item = &'a &'a Path>) -> HashSet<&'a Path> {
    let parents: HashSet<_> = paths.into_iter().filter_map(|path| path.parent()).collect();
    parents.into_iter().flat_map(Path::ancestors).collect()
}
