//! The working trees in which checks run. Each has its own index and lock, so it waits for no other tree.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use caf_domain::{CommitId, Failure, Layout, Side, Work};
use caf_ports::Site;

use super::checkout::{RunCheckout, make_folders};
use super::error::Result;
use super::lock::{Lock, wait_for};
use super::mirror::Mirror;
use super::program::TIME_LIMIT;
use super::repository::Repository;
use super::slots::Slot;
use super::work_tree::WorkTree;
use super::{files, submodules, sweep};
use crate::disk::{MAX_REWRITTEN, temporary};

/// A check tree, locked until this is dropped.
pub struct CheckTree {
    pub files: WorkTree,
    pub scratch: PathBuf,
    /// Shared with blocking jobs, which go on after their caller is dropped. A repeated call then waits for them.
    lock: Arc<Lock>,
}

impl CheckTree {
    /// `is_mounted` is [`GitSettings::sandbox_mounts_trees`](super::GitSettings::sandbox_mounts_trees).
    pub async fn open(
        slot: &Slot,
        side: Side,
        repository: &Repository,
        mirror: &Mirror,
        is_mounted: bool,
    ) -> Result<Self> {
        let dir = slot.of_run(if side == Side::Base { "base" } else { "change" });
        files::make_dirs(&dir)?;
        let lock = wait_for(TIME_LIMIT, || Lock::exclusive(&dir.join("lock"))).await?;
        let lock = Arc::new(lock.ok_or_else(|| Failure::crashed(format!("{} is still in use.", dir.display())))?);
        let parent = match is_mounted || !temporary::is_hidden(&dir) {
            true => dir.clone(),
            false => temporary::folder_of(&dir.join("elsewhere"))?,
        };
        files::real_dirs(&parent, "repo".as_ref())?;
        let (repository, mirror) = (repository.clone(), mirror.clone());
        let (root, index) = (parent.join("repo"), dir.join("index"));
        let files = WorkTree { repository, mirror, root, index, ignored: Vec::new() };
        Ok(Self { files, scratch: dir.join("scratch"), lock })
    }

    /// Makes the tracked files of `tree`, which is this one or a submodule of it, those of `commit`.
    pub async fn fill(&self, tree: &WorkTree, commit: &CommitId, fresh: bool) -> Result<()> {
        // Lists every file that may have been checked out here. The index misses those that a killed git wrote.
        let list = tree.index.with_added_extension("tracked");
        let (root, id, noted, lock) = (tree.root.clone(), commit.clone(), list.clone(), self.lock.clone());
        let tracked = tree.repository.look(move |objects| {
            let _lock = lock;
            let tracked = objects.files(objects.root_of(&id)?, &[""])?;
            sweep::make_way(&root, &tracked, &files::read_list(&noted), fresh)?;
            Ok(tracked)
        });
        files::publish_list(&list, tracked.await?.iter().map(|entry| &entry.path))?;
        tree.check_out(commit).await
    }
}

impl RunCheckout {
    pub async fn check_tree(&self, side: Side) -> Result<CheckTree> {
        CheckTree::open(&self.held.slot, side, &self.repository, &self.mirror, self.sandbox_mounts_trees).await
    }

    pub async fn lay(&self, work: &Work, side: Side, layout: &Layout, fresh: bool) -> Result<Site> {
        let (tree, commit) = tokio::try_join!(self.check_tree(side), self.commit_layout(work, layout))?;
        let mirrors = self.folder.submodule_mirrors();
        let fetch = submodules::fetch_all(&tree.files, &mirrors, &self.key, &commit, &work.trusted);
        let ((), submodules) = tokio::try_join!(tree.fill(&tree.files, &commit, fresh), fetch)?;
        let mut inner_trees = Vec::new();
        for submodule in &submodules {
            if let Some(inner) = submodule.make_folder(&tree.files)? {
                tree.fill(&inner, submodule.commit(), fresh).await?;
                inner_trees.push(inner);
            }
        }
        self.give_git(&tree.files, &submodules, &commit, &work.base)?;
        self.laid_submodules.lock().unwrap_or_else(PoisonError::into_inner).insert(side, inner_trees);

        let mut site = self.site.clone();
        site.root = tree.files.root;
        site.scratch = tree.scratch;
        (site.is_for_checks, site.is_reused) = (true, false);
        if fresh {
            self.folder.throw_away(&site.own_caches())?;
        }
        make_folders(&site)?;
        Ok(site)
    }

    pub async fn rewritten(&self, side: Side) -> Result<Vec<String>> {
        let tree = self.check_tree(side).await?;
        let root = &tree.files.root;
        let mut paths = tree.files.rewritten().await?;
        let inner_trees = self.laid_submodules.lock().unwrap_or_else(PoisonError::into_inner).get(&side).cloned();
        for inner in inner_trees.unwrap_or_default() {
            let Ok(folder) = inner.root.strip_prefix(root) else { continue };
            match files::look(root, folder).is_some_and(|found| found.is_dir()) {
                true => paths.extend(inner.rewritten().await?.iter().map(|path| folder.join(path))),
                false => paths.push(folder.to_owned()),
            }
        }
        Ok(paths.iter().take(MAX_REWRITTEN).map(|path| path.display().to_string()).collect())
    }
}
