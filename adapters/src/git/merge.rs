//! Merges made from objects alone, so that no working tree, attribute or merge driver can affect them.

use caf_domain::{CommitId, Failure, Snapshot, Work};

use super::checkout::RunCheckout;
use super::commits::Draft;
use super::error::Result;
use super::program::records;
use super::repository::Repository;
use super::snapshot::Position;
use crate::launcher::End;

pub struct MergedTree {
    /// With markers in the files that conflict.
    pub id: String,
    pub conflicts: Option<Vec<String>>,
}

impl Repository {
    pub async fn merge_trees(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergedTree> {
        self.program.version.check_merges()?;
        let merge = self.git("merge-tree --write-tree -z --name-only --no-messages");
        let merge = merge.args(["--allow-unrelated-histories", ours.as_str(), theirs.as_str()]);
        let output = merge.answer(|output| output.end == End::Exited(1) && !output.stdout.is_empty()).await?;
        let mut lines = records(&output.stdout).map(|line| String::from_utf8_lossy(line).into_owned());
        let id = lines.next().ok_or_else(|| Failure::crashed("`git merge-tree` gave no tree."))?;
        Ok(MergedTree { id, conflicts: (!output.end.is_success()).then(|| lines.collect()) })
    }
}

impl RunCheckout {
    pub async fn merge_in_base(&self, work: &Work) -> Result<Snapshot> {
        let merged = self.repository.merge_trees(&work.parent, &work.trusted).await?;
        let head =
            Draft::snapshot(&work.parent).merging(&work.trusted).commit_tree(&self.repository, &merged.id).await?;
        Position { base: &work.trusted, head: &head, ..Position::of(work) }.describe(&self.repository, &self.key).await
    }

    /// `work.base`, if it was merged into a snapshot but is not yet an ancestor of `work.parent`.
    pub async fn unrecorded_base<'a>(&self, work: &'a Work) -> Result<Option<&'a CommitId>> {
        let is_recorded = work.base == work.parent
            || self.repository.merge_base(&work.parent, &[&work.base]).await?.is_none_or(|shared| shared == work.base);
        Ok((!is_recorded).then_some(&work.base))
    }
}
