//! The bare copy of a remote repository, shared by all runs and processes.
//!
//! Each fetch writes its refs under a new random name, so fetches can run at the same time, and the lock files of a
//! killed one block nothing. The fetched commits are then pinned by a ref, so they survive a force-push and a `gc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use caf_domain::{CommitId, Failure, TicketKey};

use super::error::Result;
use super::files::{self, children};
use super::lock::{Lock, wait_for};
use super::program::{Program, TIME_LIMIT};
use super::remote::Remote;
use super::repository::Repository;
use super::tags;

/// The base branch as last fetched. It is also `HEAD`, where git-lfs finds a `.lfsconfig` that can be trusted.
const BASE: &str = "refs/heads/base";
const INCOMING: &str = "refs/incoming";
const PINS: &str = "refs/pins";
const LOCK: &str = "caf-lock";

#[derive(Clone)]
pub struct Mirror {
    pub repository: Repository,
    pub remote: Remote,
}

/// Two branches of the remote, as they are now.
pub struct Tips {
    pub base: CommitId,
    pub branch: Option<CommitId>,
}

impl Mirror {
    /// The mirror of `remote` in `folder`, made empty if there is none.
    pub fn open(program: Arc<Program>, folder: &Path, remote: Remote) -> Result<Self> {
        let repository = Repository { program, dir: folder.join(remote.fingerprint()) };
        repository.create()?;
        Ok(Self { repository, remote })
    }

    pub async fn fetch_branches(&self, key: &TicketKey, base: &str, branch: &str) -> Result<Tips> {
        // The branch may not exist, and git allows that only for a refspec with a `*`. Any other branch that the
        // pattern matches is stored under a different name, and ignored.
        let pattern =
            branch.rsplit_once('/').map_or(format!("*{branch}"), |(folder, name)| format!("{folder}/*{name}"));
        let wanted =
            [(format!("refs/heads/{base}"), "base".into()), (format!("refs/heads/{pattern}"), "*branch".into())];
        let [base, branch] = self.fetch(key, &wanted, ["base", "branch"]).await?;
        let base = base.ok_or_else(|| Failure::crashed(format!("{} sent no base branch.", self.remote)))?;
        self.set_base(&base)?;
        Ok(Tips { base, branch })
    }

    /// Fetches a commit that may be on no branch any more. Not every server allows that.
    pub async fn fetch_commit(&self, key: &TicketKey, commit: &CommitId) -> Result<()> {
        self.fetch(key, &[(commit.to_string(), "commit".into())], ["commit"]).await.map(drop)
    }

    /// Fetches each `(remote ref, local name)` in `wanted`, and all tags. Returns the commit at each of `names`.
    async fn fetch<const N: usize>(
        &self,
        key: &TicketKey,
        wanted: &[(String, String)],
        names: [&str; N],
    ) -> Result<[Option<CommitId>; N]> {
        let lock = self.lock_for_fetch().await?;
        let incoming = format!("{INCOMING}/{}", files::random_name());
        let fetch = self.repository.git("fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules");
        let refspecs = wanted.iter().map(|(source, name)| format!("+{source}:{incoming}/{name}"));
        let refspecs = refspecs.chain([format!("+refs/tags/*:{incoming}/tags/*")]);
        fetch.args(["--update-shallow", "origin"]).args(refspecs).online(&self.remote).run().await?;

        let tips = names.map(|name| self.read_ref(&format!("{incoming}/{name}")));
        tips.iter().flatten().try_for_each(|tip| self.pin(key, tip))?;
        let (dir, incoming) = (self.repository.dir.clone(), self.repository.dir.join(incoming));
        let finish = tokio::task::spawn_blocking(move || {
            // Without the lock, another fetch could delete these tags as leftovers while they are read.
            let _lock = lock;
            tags::replace(&dir, &incoming.join("tags")).and_then(|()| files::delete(&incoming))
        });
        finish.await.map_err(Failure::crashed)??;
        Ok(tips)
    }

    /// The lock is exclusive for the first fetch, or every run would download everything. It is also exclusive in a
    /// shallow mirror, where a fetch rewrites the `shallow` file.
    async fn lock_for_fetch(&self) -> Result<Lock> {
        let dir = &self.repository.dir;
        let attempt = || {
            if self.base().is_some() && !dir.join("shallow").exists() {
                return Lock::shared(&dir.join(LOCK));
            }
            Lock::exclusive(&dir.join(LOCK))?.map(|lock| tidy(&self.repository, &lock).map(|()| lock)).transpose()
        };
        let held = || Failure::transient(format!("Another fetch of {} has not finished.", self.remote)).into();
        wait_for(TIME_LIMIT, attempt).await?.ok_or_else(held)
    }

    pub fn base(&self) -> Option<CommitId> {
        self.read_ref(BASE)
    }

    pub fn set_base(&self, commit: &CommitId) -> Result<()> {
        self.write_ref(BASE, commit)
    }

    /// Keeps a commit for as long as the ticket is worked on.
    pub fn pin(&self, key: &TicketKey, commit: &CommitId) -> Result<()> {
        self.write_ref(&format!("{PINS}/{key}/{commit}"), commit)
    }

    fn read_ref(&self, name: &str) -> Option<CommitId> {
        fs::read_to_string(self.repository.dir.join(name)).ok()?.trim().parse().ok()
    }

    fn write_ref(&self, name: &str, commit: &CommitId) -> Result<()> {
        Ok(files::publish(&self.repository.dir.join(name), format!("{commit}\n"))?)
    }
}

/// Where the mirror in `dir` keeps a ticket's pins.
pub fn pins(dir: &Path, key: &TicketKey) -> PathBuf {
    dir.join(PINS).join(key.as_str())
}

/// Drops the pins made before `before`, except those of the `live` tickets, and packs the mirror if it needs it.
pub async fn maintain(repository: &Repository, before: SystemTime, live: &[TicketKey]) -> Result<()> {
    let dir = &repository.dir;
    repository.create()?;
    for ticket in children(&dir.join(PINS)) {
        let is_old = fs::metadata(&ticket).and_then(|it| it.modified()).is_ok_and(|pinned| pinned < before);
        if is_old && !live.iter().any(|key| ticket == pins(dir, key)) {
            files::delete(&ticket)?;
        }
    }
    if let Some(lock) = Lock::exclusive(&dir.join(LOCK))? {
        tidy(repository, &lock)?;
    }
    let Some(_lock) = Lock::shared(&dir.join(LOCK))? else { return Ok(()) };
    // Refs must not be packed, since we read and write them as plain files.
    let settings = [("gc.packRefs", "false"), ("gc.autoDetach", "false"), ("gc.writeCommitGraph", "false")];
    repository.git("gc --auto --quiet").configs(settings).run().await
}

/// Deletes what killed fetches left.
fn tidy(repository: &Repository, _exclusive: &Lock) -> std::io::Result<()> {
    let is_leftover = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("tmp_") || name.ends_with(".keep")
    };
    children(&repository.objects().join("pack"))
        .into_iter()
        .filter(is_leftover)
        .try_for_each(|it| files::delete(&it))?;
    [INCOMING, "shallow.lock"].iter().try_for_each(|name| files::delete(&repository.dir.join(name)))
}
