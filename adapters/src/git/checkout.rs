//! The [`Checkout`] port.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use caf_domain::{
    CommitId, Edit, Failure, Harvest, Merged, Project, Pushed, Redactor, Snapshot, TicketKey, Timestamp, Turf,
    UniqueId, Work,
};
use caf_ports::{Checkout, Site};
use tokio::sync::Mutex;

use super::agent_git::Head;
use super::commits::Draft;
use super::error::Result;
use super::files::{self, bytes_of, path_of};
use super::mirror::Mirror;
use super::program::records;
use super::repository::{Repository, inside};
use super::slots::{Folder, Held};
use super::snapshot::Position;
use super::submodules::{self, Submodule};
use super::work_tree::WorkTree;
use super::{attachments, installed, spare, turn};

/// Lists what the set-up hook made.
const SET_UP: &str = "set-up";

pub struct RunCheckout {
    pub held: Held,
    /// CAF's own git directory, which holds the run's snapshots.
    pub repository: Repository,
    pub mirror: Mirror,
    pub key: TicketKey,
    pub base_branch: String,
    pub redactor: Redactor,
    site: Site,
    submodule_mirrors: PathBuf,
    /// Whoever touches a working tree holds it.
    known: Mutex<Known>,
}

/// What saves work. Nothing is lost with it.
#[derive(Default)]
pub struct Known {
    /// The working tree is exactly this commit, and nothing was asked to run in it since.
    pub clean_at: Option<CommitId>,
    /// What the main working tree was last reset to, which is what a set-up hook runs on.
    reset_to: Option<CommitId>,
    /// The submodules of a commit.
    submodules: Option<(CommitId, Arc<[Submodule]>)>,
    /// Whether the base site could be given the main tree's packages, once that has been tried.
    base_has_packages: Option<bool>,
}

impl RunCheckout {
    pub fn open(
        held: Held,
        folder: &Folder,
        mirror: &Mirror,
        project: &Project,
        key: &TicketKey,
        redactor: &Redactor,
    ) -> Result<Self> {
        let slot = &held.slot;
        let repository = Repository { dir: slot.of_run("git"), ..mirror.repository.clone() };
        repository.create()?;
        mirror.repository.lend_to(&repository.dir)?;
        let large_files = mirror.repository.dir.join("lfs");
        let site = Site {
            project: project.name.clone(),
            root: slot.path("repo"),
            scratch: slot.of_run("scratch"),
            caches: folder.caches(),
            readable: vec![repository.objects(), mirror.repository.objects(), large_files, folder.submodule_mirrors()],
            busy_lock: slot.busy_lock(),
        };
        make_folders(&site)?;
        slot.touch();
        Ok(Self {
            known: Mutex::new(Known { clean_at: spare::take(slot)?, ..Known::default() }),
            held,
            repository,
            mirror: mirror.clone(),
            key: key.clone(),
            base_branch: project.base_branch.clone(),
            redactor: redactor.clone(),
            site,
            submodule_mirrors: folder.submodule_mirrors(),
        })
    }

    pub fn tree(&self) -> WorkTree {
        let made_by_set_up = fs::read(self.held.slot.of_run(SET_UP)).unwrap_or_default();
        let ignored = records(&made_by_set_up).map(|pattern| path_of(pattern).into()).collect();
        WorkTree { ignored, ..WorkTree::of_slot(&self.held.slot, self.repository.clone(), self.mirror.clone()) }
    }

    /// A snapshot has its parent's submodules, since no change to one is ever taken.
    pub async fn submodules(&self, known: &mut Known, parent: &CommitId, work: &Work) -> Result<Arc<[Submodule]>> {
        if let Some((_, submodules)) = known.submodules.as_ref().filter(|(commit, _)| commit == parent) {
            return Ok(submodules.clone());
        }
        let found =
            submodules::fetch_all(&self.tree(), &self.submodule_mirrors, &self.key, parent, &work.trusted).await?;
        Ok(known.submodules.insert((parent.clone(), found.into())).1.clone())
    }

    /// Makes the files of `tree` those of `commit`.
    pub async fn reset_files(&self, tree: &WorkTree, commit: &CommitId) -> Result<()> {
        // If the task folder is ignored, git would leave a stale report in it.
        files::remove(&tree.root, Path::new(self.key.task_dir().trim_end_matches('/')))?;
        tree.reset(commit).await
    }

    /// Makes the main working tree `work.head`, with a new `.git`.
    pub async fn start_afresh(&self, known: &mut Known, work: &Work) -> Result<()> {
        let tree = self.tree();
        let is_clean = known.clean_at.take().as_ref() == Some(&work.head);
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

    async fn fill_base_site(&self, work: &Work, with: &[String]) -> Result<(Site, bool)> {
        let mut known = self.known.lock().await;
        let slot = &self.held.slot;
        let site = Site { root: slot.of_run("base"), scratch: slot.of_run("base-scratch"), ..self.site.clone() };
        make_folders(&site)?;

        let paths: Vec<_> = with.iter().filter_map(|path| inside(path)).collect();
        let mut commit = work.base.clone();
        if !paths.is_empty() {
            let entries = self.repository.list("ls-tree -z -r", work.head.as_str(), &paths).await?;
            commit = entries.iter().fold(Draft::snapshot(&work.base), Draft::file).commit(&self.repository).await?;
        }
        // The set-up hook makes the same files here as it did in the main tree, so the same are ignored.
        let tree = WorkTree { root: site.root.clone(), index: slot.of_run("base-index"), ..self.tree() };
        self.reset_files(&tree, &commit).await?;
        let submodules = self.submodules(&mut known, &work.base, work).await?;
        submodules::reset_all(&submodules, &tree).await?;
        self.give_git(&tree, &submodules, &work.base, &work.base)?;
        if let Some(has_packages) = known.base_has_packages {
            return Ok((site, has_packages));
        }
        let (slot, base, from, to) = (slot.clone(), work.base.clone(), self.site.root.clone(), site.root.clone());
        let copy = tokio::task::spawn_blocking(move || installed::copy(&slot, &base, &from, &to));
        Ok((site, *known.base_has_packages.insert(copy.await.map_err(Failure::crashed)??)))
    }

    async fn redacted<T>(&self, job: impl Future<Output = Result<T>>) -> caf_ports::Result<T> {
        job.await.map_err(|error| error.redacted(&self.redactor))
    }
}

fn make_folders(site: &Site) -> Result<()> {
    let folders = [&site.root, &site.scratch, &site.caches].into_iter().chain(&site.readable);
    Ok(folders.map(PathBuf::as_path).try_for_each(files::make_dirs)?)
}

impl Drop for RunCheckout {
    fn drop(&mut self) {
        self.held.slot.touch();
    }
}

#[async_trait]
impl Checkout for RunCheckout {
    fn site(&self) -> &Site {
        &self.site
    }

    async fn has(&self, work: &Work) -> caf_ports::Result<bool> {
        self.redacted(self.has_commits(work)).await
    }

    async fn restore(&self, work: &Work, bundle: Option<Vec<u8>>) -> caf_ports::Result<()> {
        self.redacted(self.get_commits(work, bundle)).await
    }

    async fn bundle(&self, work: &Work) -> caf_ports::Result<Option<Vec<u8>>> {
        self.redacted(self.pack(work)).await
    }

    async fn read(&self, commit: &CommitId, path: &str) -> caf_ports::Result<Option<String>> {
        self.redacted(self.repository.read(commit, path)).await
    }

    async fn reset(&self, work: &Work) -> caf_ports::Result<()> {
        let mut known = self.known.lock().await;
        (known.clean_at, known.reset_to) = (None, Some(work.head.clone()));
        self.redacted(self.start_afresh(&mut known, work)).await
    }

    async fn is_set_up(&self) -> bool {
        self.held.slot.of_run(SET_UP).exists()
    }

    async fn mark_set_up(&self) -> caf_ports::Result<()> {
        let mut known = self.known.lock().await;
        known.clean_at = None;
        self.redacted(async {
            if let Some(commit) = &known.reset_to {
                installed::note(&self.held.slot, &self.tree(), commit).await?;
            }
            let patterns = self.tree().untracked_patterns().await?;
            let patterns: Vec<_> = patterns.iter().map(|pattern| bytes_of(pattern.as_ref())).collect();
            Ok(files::publish(&self.held.slot.of_run(SET_UP), patterns.join(&0))?)
        })
        .await
    }

    async fn holds_turn(&self, work: &Work, conversation: UniqueId) -> bool {
        turn::is_held(&self.held.slot, work, conversation)
    }

    async fn begin_turn(
        &self,
        work: &Work,
        turf: &Turf,
        conversation: UniqueId,
        continuing: bool,
    ) -> caf_ports::Result<()> {
        let mut known = self.known.lock().await;
        self.redacted(self.begin(&mut known, work, turf, conversation, continuing)).await
    }

    async fn end_turn(&self, work: &Work, turf: &Turf) -> caf_ports::Result<Harvest> {
        let mut known = self.known.lock().await;
        self.redacted(self.harvest(&mut known, work, turf)).await
    }

    async fn base_site(&self, work: &Work, with: &[String]) -> caf_ports::Result<(Site, bool)> {
        self.redacted(self.fill_base_site(work, with)).await
    }

    async fn attach(&self, attachments: Vec<(String, Vec<u8>)>) -> caf_ports::Result<()> {
        self.redacted(async { Ok(attachments::keep(&self.held.slot, &attachments)?) }).await
    }

    async fn has_attachments(&self) -> bool {
        attachments::are_kept(&self.held.slot)
    }

    async fn merge_base(&self, work: &Work) -> caf_ports::Result<Snapshot> {
        self.redacted(self.take_in_base(work)).await
    }

    async fn commit(&self, work: &Work, edits: &[Edit], message: &str, at: Timestamp) -> caf_ports::Result<Snapshot> {
        self.redacted(async {
            let files = self.repository.git("rev-parse").arg(format!("{}^{{tree}}", work.head)).text().await?;
            let draft = Draft::new(&work.parent, message, at).tree(&files);
            let draft = self.unrecorded_base(work).await?.into_iter().fold(draft, Draft::merging);
            let commit =
                edits.iter().fold(draft, |draft, edit| draft.edit(&self.key, edit)).commit(&self.repository).await?;
            Position::of(work).committed(&commit).describe(&self.repository, &self.key).await
        })
        .await
    }

    async fn push(&self, work: &Work, branch: &str) -> caf_ports::Result<Pushed> {
        self.redacted(self.publish(work, branch)).await
    }

    async fn merge_remote(&self, work: &Work, message: &str, at: Timestamp) -> caf_ports::Result<Merged> {
        self.redacted(self.merge(work, message, at)).await
    }

    async fn manual_changes(&self, work: &Work, since: &CommitId, own_subject: &str) -> caf_ports::Result<String> {
        self.redacted(self.changes_by_people(work, since, own_subject)).await
    }
}
