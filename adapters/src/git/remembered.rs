//! A project's small cache, with a file for each key. Sandboxed programs cannot reach it.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use caf_domain::UniqueId;

use super::files;

const KEPT: usize = 20;

pub async fn recall(folder: &Path, key: UniqueId) -> Option<Vec<u8>> {
    tokio::fs::read(folder.join(key.to_string())).await.ok()
}

/// Also deletes all but the newest entries.
pub fn remember(folder: &Path, key: UniqueId, bytes: &[u8]) -> io::Result<()> {
    let path = folder.join(key.to_string());
    files::publish(&path, bytes)?;
    // `publish` skips a file that already holds these bytes, so mark it as the newest here.
    File::open(&path)?.set_modified(SystemTime::now())?;
    let mut entries = files::children(folder);
    entries.sort_by_cached_key(|entry| Reverse(fs::metadata(entry).and_then(|it| it.modified()).ok()));
    entries.iter().skip(KEPT).try_for_each(|entry| files::delete(entry))
}
