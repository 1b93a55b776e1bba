//! The environments that commands run in. Each is built from committed files alone.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Layout, Purpose, ShellCommand, Side};

/// How to prepare a check tree: empty it, write the files of `layout`, and run the set-up command.
#[derive(Debug, Clone)]
pub(super) struct Install {
    pub id: u64,
    pub tree: Side,
    pub layout: Layout,
    pub command: Option<ShellCommand>,
}

/// An install, plus the files that are in the tree when commands run.
#[derive(Debug, Clone)]
pub(super) struct Environment {
    pub id: u64,
    pub install: Install,
    pub layout: Layout,
    /// Describes the environment in progress messages, such as "on the base".
    pub place: &'static str,
}

impl Install {
    /// `code` identifies the commits that the layout's files come from.
    pub fn new(tree: Side, layout: Layout, code: impl Hash, command: Option<ShellCommand>) -> Self {
        let setup = command.as_ref().map(|command| (&command.script, command.purpose == Purpose::Setup));
        Self { id: digest((tree, &layout, code, setup)), tree, layout, command }
    }
}

impl Environment {
    pub fn new(install: Install, layout: Layout, code: impl Hash, place: &'static str) -> Self {
        Self { id: digest((install.id, &layout, code)), install, layout, place }
    }

    /// The same install with other files. If `layout` has no edits, returns this environment, so results are shared.
    pub fn with(&self, layout: Layout, code: impl Hash, place: &'static str) -> Self {
        if layout.edits.is_empty() { self.clone() } else { Self::new(self.install.clone(), layout, code, place) }
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
