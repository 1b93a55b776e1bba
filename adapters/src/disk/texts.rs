//! Limits the total size of the files that are read from a tree.

use caf_domain::Files;

/// The limit on all the file contents in one [`Files`].
const MAX_TOTAL_BYTES: u64 = 64 << 20;

/// The `files`, each given with its size, that fit within the limit. The largest are dropped first.
pub fn within_bounds<T>(mut files: Vec<(u64, T)>) -> impl Iterator<Item = T> {
    files.sort_by_key(|(size, _)| *size);
    files.into_iter().scan(0, |total, (size, file)| {
        *total += size;
        (size <= Files::MAX_TEXT_BYTES && *total <= MAX_TOTAL_BYTES).then_some(file)
    })
}
