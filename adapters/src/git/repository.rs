//! A git directory of our own, and reading from its objects.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caf_domain::{CommitId, Failure, LoggedCommit, Timestamp};

use super::error::Result;
use super::files::{self, bytes_of};
use super::objects::{Entry, Objects, id_of};
use super::program::{Call, Program};

/// The most that [`Repository::read`] takes into memory.
const MAX_READ: u64 = 16 << 20;
const ALTERNATES: &str = "objects/info/alternates";

#[derive(Clone)]
pub struct Repository {
    pub program: Arc<Program>,
    pub dir: PathBuf,
}

impl Repository {
    pub fn git(&self, words: &'static str) -> Call {
        self.program.call(&self.dir, words)
    }

    /// Makes it an empty bare repository, unless it is one. `HEAD` is written last, so an interrupted call is redone.
    pub fn create(&self) -> Result<()> {
        if !self.dir.join("HEAD").exists() {
            ["objects/info", "refs", "lfs"].iter().try_for_each(|name| files::make_dirs(&self.dir.join(name)))?;
            files::publish(&self.dir.join("config"), "[core]\nbare = true\n[lfs]\nrepositoryformatversion = 0\n")?;
            files::publish(&self.dir.join("HEAD"), "ref: refs/heads/base\n")?;
        }
        Ok(())
    }

    pub fn objects(&self) -> PathBuf {
        self.dir.join("objects")
    }

    /// Lets the git directory `borrower` use these objects.
    pub fn lend_to(&self, borrower: &Path) -> Result<()> {
        // List our own alternates too: git follows them recursively, but git-lfs does not.
        let borrowed = fs::read(self.dir.join(ALTERNATES)).unwrap_or_default();
        files::publish(&borrower.join(ALTERNATES), [bytes_of(&self.objects()), b"\n", &borrowed].concat())?;
        // A person's own clone may be shallow, and git must know where its history ends.
        if let Ok(ends) = fs::read(self.dir.join("shallow")) {
            files::publish(&borrower.join("shallow"), ends)?;
        }
        Ok(())
    }

    /// Does `job` on its objects, on a thread that may block.
    pub async fn look<T: Send + 'static>(&self, job: impl FnOnce(&Objects) -> Result<T> + Send + 'static) -> Result<T> {
        let folder = self.objects();
        tokio::task::spawn_blocking(move || job(&Objects::open(&folder)?)).await.map_err(Failure::crashed)?
    }

    pub async fn contents(&self, ids: impl IntoIterator<Item = impl ToString>) -> Result<Vec<Vec<u8>>> {
        let ids = ids.into_iter().map(id_of).collect::<Result<Vec<_>>>()?;
        self.look(|objects| ids.into_iter().map(|id| objects.bytes(id)).collect()).await
    }

    /// A file of a commit, as text. Links within the commit are followed.
    pub async fn read(&self, commit: &CommitId, path: &str) -> Result<Option<String>> {
        let (commit, path) = (commit.clone(), path.to_owned());
        let read = move |objects: &Objects| {
            let Some(path) = inside(&path) else { return Ok(None) };
            let entry = objects.resolve(objects.root_of(&commit)?, Path::new(path))?;
            let Some(file) = entry.filter(Entry::is_plain) else { return Ok(None) };
            if objects.size(file.id)? > MAX_READ {
                return Err(Failure::refused(format!("`{path}` is larger than 16 MiB. Make it smaller.")).into());
            }
            Ok(Some(String::from_utf8_lossy(&objects.bytes(file.id)?).into_owned()))
        };
        self.look(read).await
    }

    pub async fn has(&self, commits: &[&CommitId]) -> Result<bool> {
        let commits: Vec<_> = commits.iter().copied().cloned().collect();
        self.look(move |objects| Ok(commits.iter().all(|commit| objects.has_commit(commit)))).await
    }

    /// The newest commit that `commit` shares with any of `others`.
    pub async fn merge_base(&self, commit: &CommitId, others: &[&CommitId]) -> Result<Option<CommitId>> {
        let call = self.git("merge-base").arg(commit.as_str()).args(others.iter().map(|other| other.as_str()));
        Ok(call.optional().await?.map(|id| id.parse()).transpose()?)
    }

    /// Whether `commit` is one of `tips`, or an ancestor of one.
    pub async fn is_in_history(&self, commit: &CommitId, tips: &[&CommitId]) -> Result<bool> {
        Ok(tips.contains(&commit) || self.merge_base(commit, tips).await?.as_ref() == Some(commit))
    }

    /// The last hundred commits up to `tip`, newest first.
    pub async fn log(&self, tip: &CommitId) -> Result<Vec<LoggedCommit>> {
        let log = self.git("log -z --max-count=100").args(["--format=%H %at %B", tip.as_str()]).text().await?;
        let commit = |entry: &str| {
            let mut fields = entry.splitn(3, ' ');
            let (id, seconds) = (fields.next()?.parse().ok()?, fields.next()?.parse::<i64>().ok()?);
            Some(LoggedCommit { id, at: Timestamp(seconds.saturating_mul(1000)), message: fields.next()?.into() })
        };
        Ok(log.split('\0').filter_map(commit).collect())
    }

    /// Runs `command`, which is `rev-list --objects` with options, and gives each object's id and path.
    pub async fn objects_of(&self, command: &'static str, range: &[String]) -> Result<Vec<(String, String)>> {
        let listing = self.git(command).args(range).text().await?;
        let named = listing.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        Ok(named.map(|(id, path)| (id.to_owned(), path.to_owned())).collect())
    }
}

/// `path` as git names it, if it stays inside the repository.
pub fn inside(path: &str) -> Option<&str> {
    let path = path.trim_start_matches("./");
    Some(path).filter(|path| path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0')))
}
