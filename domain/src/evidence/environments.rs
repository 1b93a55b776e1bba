//! The environments that commands run in. Each is built from committed files alone.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::toolchain::Reuse;
use crate::{Layout, Purpose, ShellCommand, Side};

/// A set-up command, and what can save running it.
#[derive(Debug, Clone)]
pub struct Setup {
    pub command: ShellCommand,
    pub reuse: Reuse,
}

impl Setup {
    /// What must run in place of `command`, once the files of an earlier set-up are in the tree.
    pub fn afterwards(&self) -> Option<ShellCommand> {
        Some(ShellCommand { script: self.reuse.afterwards.clone()?, ..self.command.clone() })
    }
}

/// How to prepare a check tree: empty it, write the files of `layout`, and run the set-up command.
#[derive(Debug, Clone)]
pub(super) struct Install {
    pub id: u64,
    pub tree: Side,
    pub layout: Layout,
    pub setup: Option<Setup>,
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
    pub fn new(tree: Side, layout: Layout, code: impl Hash, setup: Option<Setup>) -> Self {
        let command = setup.as_ref().map(|Setup { command, .. }| (&command.script, command.purpose == Purpose::Setup));
        Self { id: digest((tree, &layout, code, command)), tree, layout, setup }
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
