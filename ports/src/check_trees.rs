use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::toolchain::Reusable;
use caf_domain::{Layout, Side, Sources, UniqueId, Work};

use crate::{Result, Site};

/// Picks files by their paths from the repository's root.
pub type PathFilter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// The two working trees in which checks run. They are built from commits, and are separate from the agents' tree.
///
/// Each tree has one user at a time. A call on one tree never waits for another tree. Any call may be dropped and
/// repeated.
#[async_trait]
pub trait CheckTrees: Send + Sync {
    /// Every path in `work.base` and `work.head`, with the text of each file that changed or that `wanted` picks.
    async fn sources(&self, work: &Work, wanted: PathFilter) -> Result<Sources>;

    /// Makes the tracked files of the working tree `tree` those of `layout`. With `fresh`, nothing else is left there;
    /// otherwise untracked files (installed packages, build output) stay.
    async fn lay(&self, work: &Work, tree: Side, layout: &Layout, fresh: bool) -> Result<Site>;

    /// The tracked files of that tree whose content now differs from its layout's (the first 100).
    async fn rewritten(&self, tree: Side) -> Result<Vec<String>>;

    /// Keeps a copy of `what` from the base's tree, for any run of the project. Only a few recent ones are kept.
    async fn keep(&self, _work: &Work, _what: &Reusable) {}

    /// Copies `what` into the tree, which holds `layout`. `false` unless it was kept for the same files and settings.
    async fn reuse(&self, _work: &Work, _tree: Side, _layout: &Layout, _what: &Reusable) -> bool {
        false
    }

    /// Reads from the project's cache, which agents and commands cannot reach. An entry may vanish at any time.
    async fn recall(&self, key: UniqueId) -> Option<Vec<u8>>;

    /// Keeps `bytes` for [`CheckTrees::recall`]. Only the newest few entries are kept.
    async fn remember(&self, key: UniqueId, bytes: Vec<u8>);
}
