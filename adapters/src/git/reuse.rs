//! Hands what the base's tree has installed and built to later trees.

use std::io;
use std::path::{Path, PathBuf};

use caf_domain::toolchain::Reusable;
use caf_domain::{CommitId, Failure, Layout, Revision, Side, UniqueId, Work};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;
use tracing::info;

use super::check_tree::CheckTree;
use super::checkout::RunCheckout;
use super::error::Result;
use super::files::{self, bytes_of};
use super::kept::{self, Tree};
use super::program::records;
use crate::disk::MOUNTED_TREE;

impl RunCheckout {
    pub async fn keep(&self, work: &Work, what: &Reusable) -> Result<()> {
        // A build may hold its own path, so it fits only if every check tree is mounted at the same one.
        if what.is_build_cache() && !self.sandbox_mounts_trees {
            return Ok(());
        }
        let base = self.check_tree(Side::Base).await?;
        let untracked = base.files.git("ls-files -z --others --directory").bytes().await?;
        let untracked = records(&untracked).map(String::from_utf8_lossy);
        let names_in = |folder: &str| {
            let paths = files::children(&base.files.root.join(folder));
            paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect()
        };
        let mut parts: Vec<PathBuf> =
            untracked.flat_map(|path| what.parts_of(path.trim_end_matches('/'), names_in)).map(Into::into).collect();
        parts.retain(|part| files::look(&base.files.root, part).is_some());
        // A set-up that installs somewhere else must run for each tree.
        if parts.is_empty() && !what.is_whole_setup() {
            return Ok(());
        }
        let key = self.key_of(&self.commit_layout(work, &Layout::of(Side::Base)).await?, what).await?;
        let (folder, tree, is_build_cache) = (self.folder.kept(), self.seen_by_checks(&base), what.is_build_cache());
        blocking(base, move || kept::keep(&folder, key, &tree, parts, is_build_cache)).await
    }

    pub async fn reuse(&self, work: &Work, side: Side, layout: &Layout, what: &Reusable) -> Result<bool> {
        let (key, check_tree) = (self.key_for(work, layout, what).await?, self.check_tree(side).await?);
        let (folder, tree) = (self.folder.kept(), self.seen_by_checks(&check_tree));
        let is_reused = blocking(check_tree, move || kept::reuse(&folder, key, &tree)).await?;
        log(is_reused, what, &format!("on the {}", layout.side));
        Ok(is_reused)
    }

    pub async fn reuse_for_agents(&self, work: &Work, revision: Revision, what: &Reusable) -> Result<bool> {
        let layout = Layout::of(if revision == Revision::Base { Side::Base } else { Side::Change });
        let (key, _known) = (self.key_for(work, &layout, what).await?, self.known.lock().await);
        let places = [&self.site.root, &self.site.own_caches()].map(|place| place.display().to_string());
        let (folder, tree) = (self.folder.kept(), Tree { root: self.site.root.clone(), places });
        let is_reused = blocking((), move || kept::reuse(&folder, key, &tree)).await?;
        log(is_reused, what, "for the agents");
        Ok(is_reused)
    }

    fn seen_by_checks(&self, tree: &CheckTree) -> Tree {
        let mut site = self.site.clone();
        site.scratch.clone_from(&tree.scratch);
        let root = if self.sandbox_mounts_trees { Path::new(MOUNTED_TREE) } else { &tree.files.root };
        Tree { root: tree.files.root.clone(), places: [root, &site.own_caches()].map(|it| it.display().to_string()) }
    }

    async fn key_for(&self, work: &Work, layout: &Layout, what: &Reusable) -> Result<UniqueId> {
        let base = Layout::of(Side::Base);
        self.key_of(&self.commit_layout(work, if what.is_build_cache() { &base } else { layout }).await?, what).await
    }

    /// Stands for the settings, and for each file of `commit` that `what` depends on.
    async fn key_of(&self, commit: &CommitId, what: &Reusable) -> Result<UniqueId> {
        let (commit, what) = (commit.clone(), what.clone());
        self.repository
            .look(move |objects| {
                let mut inputs = objects.files(objects.root_of(&commit)?, &[""])?;
                inputs.retain(|entry| what.depends_on(&entry.path.to_string_lossy()));
                let digest = inputs.iter().fold(Sha256::new_with_prefix(what.settings.to_string()), |digest, entry| {
                    digest.chain_update(bytes_of(&entry.path)).chain_update([0]).chain_update(entry.id.as_slice())
                });
                Ok(UniqueId::derive(&hex::encode(digest.finalize())))
            })
            .await
    }
}

/// `held` lives as long as the job, which goes on if its caller is dropped.
async fn blocking<T: Send + 'static>(
    held: impl Send + 'static,
    job: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let job = move || (job(), drop(held)).0;
    Ok(spawn_blocking(job).await.map_err(Failure::crashed)??)
}

fn log(is_reused: bool, what: &Reusable, place: &str) {
    if is_reused {
        info!("Reused {} {place}", if what.is_build_cache() { "the build cache" } else { "an earlier set-up" });
    }
}
