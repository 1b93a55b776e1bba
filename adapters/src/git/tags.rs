//! The remote's tags, as last fetched. They are all that a mirror's `packed-refs` holds.
//!
//! That one file is replaced whole, so fetches need no lock for it, and a tag that moved or went leaves no trace. CAF's
//! own git directory for a run has no tags, so no tag is pushed, or makes a commit count as already pushed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::files::{self, at, bytes_of};

const FILE: &str = "packed-refs";

/// The tags of the mirror in `dir`, as lines for a `packed-refs`.
pub fn packed(dir: &Path) -> Vec<u8> {
    fs::read(dir.join(FILE)).unwrap_or_default()
}

/// Makes the refs that a fetch wrote below `fetched` the tags of the mirror in `dir`.
pub fn replace(dir: &Path, fetched: &Path) -> io::Result<()> {
    let (mut waiting, mut lines) = (vec![PathBuf::new()], Vec::new());
    while let Some(folder) = waiting.pop() {
        for place in files::children(&fetched.join(&folder)) {
            let name = folder.join(place.file_name().unwrap_or_default());
            if place.is_dir() {
                waiting.push(name);
            } else {
                let id = fs::read(&place).map_err(at(&place))?;
                lines.push([id.trim_ascii(), b" refs/tags/", bytes_of(&name), b"\n"].concat());
            }
        }
    }
    // The same tags give the same file, which is then not written.
    lines.sort_unstable();
    files::publish(&dir.join(FILE), lines.concat())
}
