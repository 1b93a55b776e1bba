//! An agent's turn: preparing the working tree, and then taking a snapshot of the changes that are allowed.
//!
//! Changes are found by comparing with CAF's own index. It holds the files as the turn began, and only changes inside
//! the scope are staged in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use caf_domain::{AgentChanges, Artifact, CommitId, Edit, Failure, LeftOut, Uncommittable, UniqueId, Work, WriteRules};
use serde::{Deserialize, Serialize};

use super::checkout::RunCheckout;
use super::commits::Draft;
use super::error::Result;
use super::slots::Slot;
use super::snapshot::Position;
use super::submodules::{self, Submodule};
use super::work_tree::WorkTree;
use super::{files, overlay};

const RECORD: &str = "turn.json";
const MAX_DIFF: usize = 4000;

/// The record of the turn whose changes are in the working tree.
#[derive(Serialize, Deserialize)]
struct Turn {
    conversation: UniqueId,
    from: CommitId,
    /// Its snapshot, once it has ended.
    up_to: Option<CommitId>,
    /// The changes that `end_turn` undid. They are saved because a repeated call must report them too.
    undone: Vec<(Artifact, String)>,
    out_of_scope: BTreeSet<String>,
    left_out: Vec<LeftOut>,
}

impl Turn {
    fn new(conversation: UniqueId, work: &Work) -> Self {
        Self {
            conversation,
            from: work.head.clone(),
            up_to: None,
            undone: Vec::new(),
            out_of_scope: BTreeSet::new(),
            left_out: Vec::new(),
        }
    }

    fn load(slot: &Slot) -> Option<Self> {
        serde_json::from_slice(&fs::read(slot.of_run(RECORD)).ok()?).ok()
    }

    fn of(slot: &Slot, work: &Work) -> Option<Self> {
        Self::load(slot).filter(|turn| turn.from == work.head || turn.up_to.as_ref() == Some(&work.head))
    }

    fn save(&self, slot: &Slot) -> Result<()> {
        Ok(files::publish(&slot.of_run(RECORD), serde_json::to_vec(self).map_err(Failure::crashed)?)?)
    }
}

pub fn holds_turn(slot: &Slot, work: &Work, conversation: UniqueId) -> bool {
    Turn::of(slot, work).is_some_and(|turn| turn.conversation == conversation)
}

pub fn is_unfinished(slot: &Slot) -> bool {
    Turn::load(slot).is_some_and(|turn| turn.up_to.is_none())
}

pub fn forget(slot: &Slot) -> Result<()> {
    Ok(files::delete(&slot.of_run(RECORD))?)
}

/// A turn's changes: those to commit, those that git cannot hold, and those outside the scope.
struct Sorted {
    taken: Vec<PathBuf>,
    left_out: Vec<LeftOut>,
    outside: BTreeSet<PathBuf>,
}

impl RunCheckout {
    pub async fn begin_turn(
        &self,
        work: &Work,
        rules: &WriteRules,
        conversation: UniqueId,
        continuing: bool,
    ) -> Result<()> {
        let known = &mut *self.known.lock().await;
        let (slot, tree) = (&self.held.slot, self.tree());
        let mut turn = Turn::new(conversation, work);
        match Turn::of(slot, work).filter(|earlier| continuing && earlier.conversation == conversation) {
            Some(earlier) => {
                known.clean_at = None;
                if earlier.from == work.head {
                    turn = Turn { up_to: None, ..earlier };
                }
                self.give_git(&tree, &self.submodules(known, &work.parent, work).await?, &work.parent, &work.base)?;
                tree.as_given().git("read-tree --reset").arg(work.head.as_str()).run().await?;
            }
            None => {
                self.start_afresh(known, work).await?;
                self.prepare(&tree, &rules.prepare).await?;
            }
        }
        super::attachments::hand_out(slot, &tree.root)?;
        if rules.trusted_settings {
            overlay::lay(&tree, &self.agent_settings, &work.trusted).await?;
        }
        turn.save(slot)
    }

    async fn prepare(&self, tree: &WorkTree, edits: &[Edit]) -> Result<()> {
        let (mut edited, mut cleared_folder) = (Vec::new(), false);
        for edit in edits {
            let (Edit::Write(artifact, _) | Edit::Remove(artifact)) = edit;
            let path = PathBuf::from(artifact.path(&self.key));
            cleared_folder |= files::look(&tree.root, &path).is_some_and(|found| found.is_dir());
            match edit {
                Edit::Write(_, text) => files::put(&tree.root, &path, text.as_bytes())?,
                Edit::Remove(_) if files::remove(&tree.root, &path)? => {}
                Edit::Remove(_) => continue,
            }
            edited.push(path);
        }
        if cleared_folder {
            // The files in the deleted folder must be staged as deleted too.
            edited.extend(tree.changes(None).await?.files);
        }
        tree.stage(&edited).await
    }

    pub async fn end_turn(&self, work: &Work, rules: &WriteRules) -> Result<AgentChanges> {
        let known = &mut *self.known.lock().await;
        let (slot, tree) = (&self.held.slot, self.tree());
        let not_begun = || Failure::crashed("The checkout does not hold the agent's turn any more.");
        let mut turn = Turn::of(slot, work).ok_or_else(not_begun)?;
        known.clean_at = None;
        let submodules = self.submodules(known, &work.parent, work).await?;
        let Sorted { taken, mut left_out, outside } = self.sort_changes(&tree, &submodules, rules).await?;

        tree.stage(&taken).await?;
        let files = tree.git("write-tree").text().await?;
        let head = Draft::snapshot(&work.parent).commit_tree(&self.repository, &files).await?;

        let undone = self.diffs(&tree, &head, &outside).await?;
        turn.undone.retain(|(earlier, _)| undone.iter().all(|(artifact, _)| artifact != earlier));
        turn.undone.extend(undone);
        turn.out_of_scope.extend(outside.iter().take(AgentChanges::MOST_NAMED).map(|path| path.display().to_string()));
        let is_clean = left_out.is_empty() || !outside.is_empty();
        left_out.retain(|change| !turn.left_out.contains(change));
        left_out.extend(turn.left_out.iter().cloned());
        if !outside.is_empty() {
            turn.left_out = left_out.clone();
        }
        turn.up_to = Some(head.clone());
        turn.save(slot)?;

        let undo = async {
            if !outside.is_empty() {
                self.reset_files(&tree, &head).await?;
                submodules::reset_all(&submodules, &tree).await?;
            }
            Ok(())
        };
        let describe = Position { head: &head, ..Position::of(work) }.describe(&self.repository, &self.key);
        let (snapshot, ()) = tokio::try_join!(describe, undo)?;
        known.clean_at = is_clean.then_some(head);
        let out_of_scope = turn.out_of_scope.into_iter().take(AgentChanges::MOST_NAMED).collect();
        Ok(AgentChanges { snapshot, undone: turn.undone, out_of_scope, left_out })
    }

    async fn sort_changes(&self, tree: &WorkTree, submodules: &[Submodule], rules: &WriteRules) -> Result<Sorted> {
        let task_dir = self.key.task_dir();
        let (changes, staged) = tokio::join!(tree.changes(Some(&task_dir)), tree.staged_by_agent());
        let changes = changes?;
        let files = BTreeSet::from_iter(changes.files.into_iter().chain(staged));
        let allows = |path: &Path, ending: &str| {
            rules.scope.allows(&format!("{}{ending}", path.display()))
                && !(rules.trusted_settings && overlay::covers(&self.agent_settings, path))
        };
        let (mut taken, outside): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| allows(path, ""));
        let mut outside = BTreeSet::from_iter(outside);

        let large: BTreeSet<_> = tree.needing_lfs(&taken).await?.into_iter().collect();
        taken.retain(|path| !large.contains(path));
        let entry = |path: &Path, why| LeftOut { path: path.display().to_string(), why };
        let mut left_out: Vec<_> = large.iter().map(|path| entry(path, Uncommittable::NeedsLfs)).collect();

        let nested = changes.nested_repositories.into_iter();
        let mut folders: Vec<_> = nested.map(|path| (path, Uncommittable::NestedRepository)).collect();
        for submodule in submodules {
            if submodule.is_changed(tree).await? {
                folders.push((submodule.path().to_owned(), Uncommittable::InsideSubmodule));
            }
        }
        for (path, why) in folders {
            match allows(&path, "/") {
                true => left_out.push(entry(&path, why)),
                false => drop(outside.insert(path)),
            }
        }
        Ok(Sorted { taken, left_out, outside })
    }

    /// How each of the task folder's files among `paths` differs from `head`.
    async fn diffs(
        &self,
        tree: &WorkTree,
        head: &CommitId,
        paths: &BTreeSet<PathBuf>,
    ) -> Result<Vec<(Artifact, String)>> {
        let mut diffs = Vec::new();
        for artifact in Artifact::ALL {
            let Some(path) = paths.get(Path::new(&artifact.path(&self.key))) else { continue };
            let aside = tree.with_index(self.held.slot.of_run("undone-index"));
            files::copy_index(&tree.index, &aside.index)?;
            aside.stage(std::slice::from_ref(path)).await?;
            let compare = aside.git("diff-index --cached --patch --text").args([head.as_str(), "--"]).arg(path);
            let diff = compare.within(4 * Artifact::MAX_BYTES as usize).await?;
            let diff = diff.as_deref().map_or("The change is too large to show.".into(), String::from_utf8_lossy);
            // Redact first: truncating could leave half a credential, which would not be recognised.
            let diff = self.redactor.text(&diff);
            diffs.push((artifact, diff[..diff.floor_char_boundary(MAX_DIFF)].to_owned()));
        }
        Ok(diffs)
    }
}
