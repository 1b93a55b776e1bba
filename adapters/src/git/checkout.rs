//! A run's checkout: the agents' working tree, and what is known of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use caf_domain::{CommitId, Edit, Layout, Project, Redactor, Revision, Side, Snapshot, TicketKey, Timestamp, Work};
use caf_ports::Site;
use tokio::sync::Mutex;

use super::agent_git::Head;
use super::commits::{self, Draft};
use super::error::Result;
use super::files;
use super::mirror::Mirror;
use super::repository::Repository;
use super::slots::{Folder, Held};
use super::snapshot::Position;
use super::submodules::{self, Submodule};
use super::work_tree::WorkTree;
use super::{GitSettings, spare, turn};

/// This file exists once the set-up hook has run. It lists the untracked files that the hook made.
pub const SET_UP: &str = "set-up";

pub struct RunCheckout {
    pub agent_settings: Vec<&'static str>,
    pub held: Held,
    /// CAF's own git directory, which holds the run's snapshots.
    pub repository: Repository,
    pub mirror: Mirror,
    pub key: TicketKey,
    pub base_branch: String,
    pub redactor: Redactor,
    pub site: Site,
    pub folder: Folder,
    pub sandbox_mounts_trees: bool,
    /// Also the lock on the agents' working tree: hold it while changing that.
    pub known: Mutex<Known>,
    /// The submodules of each check tree, as last laid.
    pub laid_submodules: std::sync::Mutex<BTreeMap<Side, Vec<WorkTree>>>,
}

/// A cache. Safe to drop.
#[derive(Default)]
pub struct Known {
    /// The working tree is exactly this commit, and nothing was asked to run in it since.
    pub clean_at: Option<CommitId>,
    /// It is a spare that has not been handed to an agent or command yet.
    is_unused: bool,
    /// The submodules of a commit.
    submodules: Option<(CommitId, Arc<[Submodule]>)>,
}

impl RunCheckout {
    pub fn open(
        held: Held,
        folder: &Folder,
        mirror: &Mirror,
        project: &Project,
        key: &TicketKey,
        settings: &GitSettings,
    ) -> Result<Self> {
        let slot = &held.slot;
        let repository = Repository { dir: slot.of_run("git"), ..mirror.repository.clone() };
        repository.create()?;
        mirror.repository.lend_to(&repository.dir)?;
        let (root, scratch) = (slot.path("repo"), slot.of_run("scratch"));
        let mut site = Site::new(&project.name, root, scratch, folder.caches(), slot.busy_lock());
        site.readable =
            vec![repository.objects(), mirror.repository.objects(), mirror.store(), folder.submodule_mirrors()];
        site.is_reused = slot.reuse_mark().exists();
        make_folders(&site)?;
        slot.touch();
        let spare = spare::take(slot)?;
        Ok(Self {
            known: Mutex::new(Known { is_unused: spare.is_some(), clean_at: spare, submodules: None }),
            held,
            repository,
            mirror: mirror.clone(),
            key: key.clone(),
            base_branch: project.base_branch.clone(),
            agent_settings: settings.agent_settings.clone(),
            redactor: settings.redactor.clone(),
            site,
            folder: folder.clone(),
            sandbox_mounts_trees: settings.sandbox_mounts_trees,
            laid_submodules: Default::default(),
        })
    }

    pub fn tree(&self) -> WorkTree {
        let ignored = files::read_list(&self.held.slot.of_run(SET_UP)).into_iter().map(Into::into).collect();
        WorkTree { ignored, ..WorkTree::of_slot(&self.held.slot, self.repository.clone(), self.mirror.clone()) }
    }

    /// The submodules of `parent`. A snapshot on it has the same ones, since agents' changes to them are left out.
    pub async fn submodules(&self, known: &mut Known, parent: &CommitId, work: &Work) -> Result<Arc<[Submodule]>> {
        if let Some((_, submodules)) = known.submodules.as_ref().filter(|(commit, _)| commit == parent) {
            return Ok(submodules.clone());
        }
        let found =
            submodules::fetch_all(&self.tree(), &self.folder.submodule_mirrors(), &self.key, parent, &work.trusted)
                .await?;
        Ok(known.submodules.insert((parent.clone(), found.into())).1.clone())
    }

    /// Makes the files of `tree` those of `commit`.
    pub async fn reset_files(&self, tree: &WorkTree, commit: &CommitId) -> Result<()> {
        // Git would not clean the task folder if the repository ignores it, and a stale report would stay.
        files::remove(&tree.root, Path::new(self.key.task_dir().trim_end_matches('/')))?;
        tree.reset(commit).await
    }

    /// Makes the main working tree `work.head`, with a new `.git`.
    pub async fn start_afresh(&self, known: &mut Known, work: &Work) -> Result<()> {
        let tree = self.tree();
        let is_clean = known.clean_at.take().as_ref() == Some(&work.head);
        known.is_unused = false;
        turn::forget(&self.held.slot)?;
        let files = async { if is_clean { Ok(()) } else { self.reset_files(&tree, &work.head).await } };
        let ((), submodules) = tokio::try_join!(files, self.submodules(known, &work.parent, work))?;
        submodules::reset_all(&submodules, &tree).await?;
        self.give_git(&tree, &submodules, &work.parent, &work.base)
    }

    pub fn give_git(
        &self,
        tree: &WorkTree,
        submodules: &[Submodule],
        parent: &CommitId,
        base: &CommitId,
    ) -> Result<()> {
        let branch = self.key.branch();
        let refs = BTreeMap::from([
            (format!("refs/heads/{}", self.base_branch), base),
            (format!("refs/remotes/origin/{}", self.base_branch), base),
            (format!("refs/heads/{branch}"), parent),
        ]);
        tree.give_git(Head::Branch(&branch), &refs)?;
        submodules.iter().try_for_each(|submodule| submodule.give_git(tree))
    }

    pub async fn reset(&self, work: &Work, revision: Revision) -> Result<()> {
        let work = match revision {
            Revision::Head => work,
            Revision::Base => &Work { parent: work.base.clone(), head: work.base.clone(), ..work.clone() },
        };
        let mut known = self.known.lock().await;
        if revision == Revision::Base && !known.is_unused && !files::children(&self.site.root).is_empty() {
            self.folder.throw_away(&self.site.root)?;
        }
        known.clean_at = None;
        self.start_afresh(&mut known, work).await
    }

    pub async fn diff(&self, work: &Work, limit: usize) -> Result<String> {
        // A layout has no task folders.
        let old = self.commit_layout(work, &Layout::of(Side::Base)).await?;
        let new = self.commit_layout(work, &Layout::of(Side::Change)).await?;
        let diff = |form| self.repository.git("diff-tree -r --find-renames").args([form, old.as_str(), new.as_str()]);
        let text = match diff("--patch").within(limit).await? {
            Some(patch) => String::from_utf8_lossy(&patch).into_owned(),
            None => diff("--stat=160").text().await?,
        };
        Ok(text[..text.floor_char_boundary(limit)].to_owned())
    }

    pub async fn mark_set_up(&self) -> Result<()> {
        let mut known = self.known.lock().await;
        known.clean_at = None;
        Ok(files::publish_list(&self.held.slot.of_run(SET_UP), self.tree().untracked_patterns().await?)?)
    }

    pub async fn commit(&self, work: &Work, edits: &[Edit], message: &str, at: Timestamp) -> Result<Snapshot> {
        let draft = Draft::new(&work.parent, message, at);
        let draft = self.unrecorded_base(work).await?.into_iter().fold(draft, Draft::merging);
        let (head, key, edits) = (work.head.clone(), self.key.clone(), edits.to_vec());
        let commit =
            draft.commit(&self.repository, move |objects| commits::edited(objects, &head, &key, &edits)).await?;
        Position::of(work).committed(&commit).describe(&self.repository, &self.key).await
    }
}

pub fn make_folders(site: &Site) -> Result<()> {
    Ok([&site.root, &site.scratch, &site.caches].into_iter().try_for_each(|folder| files::make_dirs(folder))?)
}

impl Drop for RunCheckout {
    fn drop(&mut self) {
        self.held.slot.touch();
    }
}
