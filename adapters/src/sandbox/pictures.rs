//! Reads the pictures that a command has left. It wrote that folder, so no link is followed, and sizes are bounded.

use std::fs;
use std::io::Read;
use std::path::Path;

use caf_domain::Picture;

use super::reports::open_plain;

/// How many of the folder's entries are looked at.
const MOST_ENTRIES: usize = 200;

/// Call it once the command is dead. It blocks.
pub(super) fn read(folder: &Path) -> Vec<Picture> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Vec::new();
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES);
    let mut files: Vec<_> = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).collect();
    files.sort_by_key(fs::DirEntry::file_name);
    let picture = |file: &fs::DirEntry| {
        let mut bytes = Vec::new();
        open_plain(&file.path()).ok()?.take(Picture::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
        Picture::new(&file.file_name().to_string_lossy(), bytes)
    };
    files.iter().filter_map(picture).take(Picture::MOST_PER_COMMAND).collect()
}
