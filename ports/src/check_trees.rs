use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{Layout, Side, Sources, UniqueId, Work};

use crate::{Result, Site};

/// Picks files by their paths from the repository's root.
pub type PathFilter = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// The two working trees in which checks run. They are built from commits alone, apart from the agents' tree.
///
/// Each tree has one user at a time. Its calls wait neither for the other tree nor for the agents', and may be dropped
/// and repeated.
#[async_trait]
pub trait CheckTrees: Send + Sync {
    /// Both sides' paths, and the texts of those for which `wanted` holds or that changed. With `work.head` the same as
    /// `work.base`, the base is read once.
    async fn sources(&self, work: &Work, wanted: PathFilter) -> Result<Sources>;

    /// Makes the tracked files of the working tree `tree` those of `layout`. With `fresh`, nothing else is left there;
    /// otherwise untracked files (installed packages, build output) stay.
    async fn lay(&self, work: &Work, tree: Side, layout: &Layout, fresh: bool) -> Result<Site>;

    /// The tracked files of that tree whose content now differs from its layout's (the first 100).
    async fn rewritten(&self, tree: Side) -> Result<Vec<String>>;

    /// A cache for the whole project, out of agents' and commands' reach. Losing it is harmless.
    async fn recall(&self, key: UniqueId) -> Option<Vec<u8>>;

    /// Keeps `bytes` for [`CheckTrees::recall`]. Only the newest few entries are kept.
    async fn remember(&self, key: UniqueId, bytes: Vec<u8>);
}
