use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// A commit's files, by their paths from the repository's root. `.caf/tasks/` is left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Files {
    pub paths: BTreeSet<String>,
    /// Only of the files that were asked for, and are plain UTF-8 of at most [`Files::MAX_TEXT_BYTES`].
    pub texts: BTreeMap<String, String>,
}

impl Files {
    pub const MAX_TEXT_BYTES: u64 = 2 << 20;

    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Without a byte-order mark.
    pub fn text(&self, path: &str) -> Option<&str> {
        Some(self.texts.get(path)?.trim_start_matches('\u{feff}'))
    }
}

impl<P: Into<String>, T: Into<String>> FromIterator<(P, T)> for Files {
    fn from_iter<I: IntoIterator<Item = (P, T)>>(files: I) -> Self {
        let texts: BTreeMap<String, String> =
            files.into_iter().map(|(path, text)| (path.into(), text.into())).collect();
        Self { paths: texts.keys().cloned().collect(), texts }
    }
}

/// The files on both sides of a change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sources {
    pub base: Files,
    pub change: Files,
    /// Every path that was added, edited or deleted.
    pub changed: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Side {
    Base,
    Change,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Base => "base",
            Self::Change => "change",
        })
    }
}

/// The files that checks run on: those of one side, with some replaced.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Layout {
    pub side: Side,
    pub edits: BTreeMap<String, FileEdit>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum FileEdit {
    /// The file is as the other side has it, or absent if that side lacks it.
    FromOtherSide,
    Write(String),
}

impl Layout {
    pub fn of(side: Side) -> Self {
        Self { side, edits: BTreeMap::new() }
    }
}

/// The programs that commands can start on this machine.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tools {
    /// The names in the folders of `PATH`.
    pub programs: BTreeSet<String>,
    /// The one that `python3` starts comes first, then the newest.
    pub pythons: Vec<Python>,
    /// Changes when one of `programs` is upgraded.
    pub fingerprint: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Python {
    /// Major, minor and patch. The patch is 0 if it is not known.
    pub version: [u64; 3],
    /// A name on `PATH`, or an absolute path.
    pub program: String,
}
