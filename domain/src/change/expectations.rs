//! Finds expected values that a change edits outside any test's body: snapshots, golden files and tables.

use std::collections::HashMap;

use super::{Change, paths, tokens};
use crate::Files;

impl<'a> Change<'a> {
    /// The base's test files that lose an expected value. A fallback for when a rename keeps the old tests from
    /// running.
    pub fn edited_expectations(&self) -> Vec<&'a str> {
        // Counted over all files, since a value may only have moved.
        let mut left: HashMap<&str, usize> = HashMap::new();
        for value in self.test_files.iter().flat_map(|path| values(&self.sources.change, path)) {
            *left.entry(value).or_default() += 1;
        }
        let mut is_lost = |value: &str| match left.get_mut(value) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        };
        let loses_value = |path: &&str| values(&self.sources.base, path).filter(|value| is_lost(value)).count() > 0;
        self.test_files.iter().copied().filter(loses_value).collect()
    }
}

/// The expected values in a file: every word of a data file, but only the numbers in code, where a rename changes
/// words.
fn values<'a>(files: &'a Files, path: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_code = paths::is_code(path);
    let words = tokens::words(files.text(path).unwrap_or_default());
    words.filter(move |word| !is_code || word.starts_with(|c: char| c.is_ascii_digit()))
}
