//! Keeps the texts of a tree's files within a bound.

use caf_domain::Files;

/// Of all the texts in one [`Files`].
const MAX_TOTAL_BYTES: u64 = 64 << 20;

/// Those of `files`, each given with its size, that may be read. The largest are left out first.
pub fn within_bounds<T>(mut files: Vec<(u64, T)>) -> impl Iterator<Item = T> {
    files.sort_by_key(|(size, _)| *size);
    files.into_iter().scan(0, |total, (size, file)| {
        *total += size;
        (size <= Files::MAX_TEXT_BYTES && *total <= MAX_TOTAL_BYTES).then_some(file)
    })
}
