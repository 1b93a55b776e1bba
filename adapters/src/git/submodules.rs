//! Submodules. Each has a mirror and an index of ours, and `git submodule` is never run.
//!
//! Their addresses come from the base branch alone, so an agent cannot redirect a fetch by editing `.gitmodules`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use caf_domain::{CommitId, Failure, TicketKey};
use sha2::{Digest, Sha256};

use super::agent_git::Head;
use super::error::Result;
use super::files::{self, bytes_of, path_of};
use super::mirror::Mirror;
use super::program::records;
use super::repository::Repository;
use super::work_tree::WorkTree;

/// The limit also stops at a repository that is its own submodule.
const MAX_DEPTH: usize = 5;

/// A submodule, at any depth.
pub struct Submodule {
    /// From the root of the outermost repository.
    path: PathBuf,
    commit: CommitId,
    /// `None` if the base branch gives no address for it, or says not to update it. Its folder then stays empty.
    mirror: Option<Mirror>,
}

/// Finds and fetches the submodules of `commit`, each before those inside it. Their mirrors are kept in `folder`.
pub async fn fetch_all(
    tree: &WorkTree,
    folder: &Path,
    key: &TicketKey,
    commit: &CommitId,
    trusted: &CommitId,
) -> Result<Vec<Submodule>> {
    let outermost = Submodule { path: PathBuf::new(), commit: commit.clone(), mirror: Some(tree.mirror.clone()) };
    let mut found = outermost.children(&tree.repository, trusted, folder, key).await?;
    let mut searched = 0;
    for _ in 1..MAX_DEPTH {
        let mut inner = Vec::new();
        for module in &found[searched..] {
            if let Some(mirror) = &module.mirror {
                inner.extend(module.children(&mirror.repository, &module.commit, folder, key).await?);
            }
        }
        searched = found.len();
        found.extend(inner);
    }
    Ok(found)
}

/// Makes each one's folder in `outer` hold its commit.
pub async fn reset_all(submodules: &[Submodule], outer: &WorkTree) -> Result<()> {
    for submodule in submodules {
        if let Some(tree) = submodule.make_folder(outer)? {
            tree.reset(&submodule.commit).await?;
        }
    }
    Ok(())
}

impl Submodule {
    async fn children(
        &self,
        repository: &Repository,
        trusted: &CommitId,
        folder: &Path,
        key: &TicketKey,
    ) -> Result<Vec<Self>> {
        let entries = listed_in(repository, &self.commit).await?;
        let Some(parent) = self.mirror.as_ref().filter(|_| !entries.is_empty()) else { return Ok(Vec::new()) };
        let addresses = addresses(repository, trusted).await?;
        let mut children = Vec::new();
        for (place, commit) in entries {
            let path = self.path.join(&place);
            let mut mirror = None;
            if let Some(address) = addresses.get(&place) {
                let context = format!("The submodule `{}` could not be fetched.", path.display());
                let local = || Failure::refused(format!("{context} Its address is a local path. Give it a URL."));
                let open = |remote| Mirror::open(repository.program.clone(), folder, remote);
                // Try the local copy first: it needs no login, though it may lack the commit.
                if let Some(copy) = parent.remote.checked_out(&place) {
                    mirror = provide(open(copy)?, key, &commit).await.ok();
                }
                if mirror.is_none() {
                    let remote = parent.remote.submodule(address).ok_or_else(local)?;
                    mirror = Some(provide(open(remote)?, key, &commit).await.map_err(|error| error.after(&context))?);
                }
            }
            children.push(Self { path, commit, mirror });
        }
        Ok(children)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(&self) -> &CommitId {
        &self.commit
    }

    /// Makes its place in `outer` a real folder, and gives the working tree to fill, unless it is to stay empty.
    pub fn make_folder(&self, outer: &WorkTree) -> Result<Option<WorkTree>> {
        let tree = self.tree(outer);
        if tree.is_none() {
            files::remove(&outer.root, &self.path)?;
        }
        files::real_dirs(&outer.root, &self.path)?;
        Ok(tree)
    }

    pub fn give_git(&self, outer: &WorkTree) -> Result<()> {
        let tree = self.tree(outer).filter(|_| self.is_in_place(outer));
        tree.map_or(Ok(()), |tree| tree.give_git(Head::Detached(&self.commit), &BTreeMap::new()))
    }

    pub async fn is_changed(&self, outer: &WorkTree) -> Result<bool> {
        Ok(match self.tree(outer) {
            _ if !self.is_in_place(outer) => true,
            None => !files::children(&outer.root.join(&self.path)).is_empty(),
            Some(tree) => {
                let changes = tree.changes(None).await?;
                !(changes.files.is_empty() && changes.nested_repositories.is_empty())
            }
        })
    }

    fn is_in_place(&self, outer: &WorkTree) -> bool {
        files::look(&outer.root, &self.path).is_some_and(|found| found.is_dir())
    }

    fn tree(&self, outer: &WorkTree) -> Option<WorkTree> {
        let mirror = self.mirror.clone()?;
        let index = outer.index.with_extension(hex::encode(&Sha256::digest(bytes_of(&self.path))[..8]));
        let (repository, root) = (mirror.repository.clone(), outer.root.join(&self.path));
        Some(WorkTree { repository, mirror, root, index, ignored: Vec::new() })
    }
}

/// The path and commit of each submodule. This reads every folder, which `git` does best.
async fn listed_in(repository: &Repository, commit: &CommitId) -> Result<Vec<(PathBuf, CommitId)>> {
    let listing = repository.git("ls-tree -z -r -d").arg(commit.as_str()).bytes().await?;
    let submodule = |record: &[u8]| {
        let mut fields = record.strip_prefix(b"160000 commit ")?.splitn(2, |&byte| byte == b'\t');
        let commit = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
        Some((path_of(fields.next()?), commit))
    };
    Ok(records(&listing).filter_map(submodule).collect())
}

/// Fetches `commit` into `mirror` if it is missing.
async fn provide(mirror: Mirror, key: &TicketKey, commit: &CommitId) -> Result<Mirror> {
    if !mirror.repository.has(&[commit]).await? {
        mirror.fetch_commit(key, commit).await?;
        mirror.set_base(commit)?;
    }
    mirror.pin(key, commit)?;
    Ok(mirror)
}

/// The address of each submodule that is to be updated, by its path.
async fn addresses(repository: &Repository, commit: &CommitId) -> Result<BTreeMap<PathBuf, String>> {
    if repository.read(commit, ".gitmodules").await?.is_none() {
        return Ok(BTreeMap::new());
    }
    let list = repository.git("config -z --list --no-includes --blob").arg(format!("{commit}:.gitmodules"));
    let listing = list.text().await?;
    let settings: BTreeMap<_, _> = listing.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
    let address = |(name, path): (&&str, &&str)| {
        let section = name.strip_suffix(".path")?;
        let get = |field: &str| settings.get(format!("{section}.{field}").as_str()).copied();
        Some((PathBuf::from(path), get("url").filter(|_| get("update") != Some("none"))?.to_owned()))
    };
    Ok(settings.iter().filter_map(address).collect())
}
