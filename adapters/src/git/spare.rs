//! A spare checkout with its check trees, made in advance so that the next run starts sooner.

use std::fs;
use std::time::Duration;

use caf_domain::{CommitId, Side};

use super::check_tree::CheckTree;
use super::error::Result;
use super::files;
use super::lock::Lock;
use super::mirror::Mirror;
use super::slots::{Folder, Slot};
use super::work_tree::WorkTree;

/// The wait before refreshing the index. Git keeps rereading any file modified in the same second as the index.
const NEXT_SECOND: Duration = Duration::from_millis(1050);

/// Makes one from the base branch as last fetched, unless one is there or under way.
pub async fn make(folder: &Folder, mirror: &Mirror, sandbox_mounts_trees: bool) -> Result<()> {
    let Some(_making) = Lock::exclusive(&mirror.repository.dir.join("caf-spare"))? else { return Ok(()) };
    let Some(commit) = mirror.base().filter(|_| !folder.has_spare()) else { return Ok(()) };
    let held = folder.create()?;
    let fill = async {
        let main = WorkTree::of_slot(&held.slot, mirror.repository.clone(), mirror.clone());
        main.reset(&commit).await?;
        let mut trees = vec![main];
        for side in [Side::Base, Side::Change] {
            let tree = CheckTree::open(&held.slot, side, &mirror.repository, mirror, sandbox_mounts_trees).await?;
            tree.fill(&tree.files, &commit, true).await?;
            trees.push(tree.files);
        }
        tokio::time::sleep(NEXT_SECOND).await;
        for tree in &trees {
            tree.git("update-index -q --ignore-submodules --refresh --force-write-index").run().await?;
        }
        Ok(())
    };
    if let Err(error) = fill.await {
        folder.destroy(&held.slot)?;
        return Err(error);
    }
    files::publish(&held.slot.spare_mark(), commit.as_str())?;
    Ok(folder.offer(&held.slot)?)
}

/// If this is a spare, unmarks it and returns the commit that its working tree holds.
pub fn take(slot: &Slot) -> Result<Option<CommitId>> {
    let commit = fs::read_to_string(slot.spare_mark()).ok().and_then(|text| text.parse().ok());
    files::delete(&slot.spare_mark())?;
    Ok(commit)
}
