//! A git directory of our own, and reading from its objects.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use caf_domain::{CommitId, Failure};

use super::error::Result;
use super::files::{self, bytes_of, path_of};
use super::program::{Call, Program, records};

/// The most that [`Repository::read`] takes into memory.
const MAX_READ: u64 = 16 << 20;
const ALTERNATES: &str = "objects/info/alternates";

#[derive(Clone)]
pub struct Repository {
    pub program: Arc<Program>,
    pub dir: PathBuf,
}

/// A line of `git ls-tree`.
#[derive(Clone)]
pub struct Entry {
    pub mode: String,
    pub id: String,
    pub size: u64,
    pub path: PathBuf,
}

impl Entry {
    pub fn is_plain(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }

    fn parse(record: &[u8]) -> Option<Self> {
        let tab = record.iter().position(|&byte| byte == b'\t')?;
        let mut fields = str::from_utf8(&record[..tab]).ok()?.split_whitespace();
        let (mode, id) = (fields.next()?.to_owned(), fields.nth(1)?.to_owned());
        let size = fields.next().and_then(|size| size.parse().ok()).unwrap_or(0);
        Some(Self { mode, id, size, path: path_of(&record[tab + 1..]) })
    }
}

impl Repository {
    pub fn git(&self, words: &'static str) -> Call {
        self.program.call(&self.dir, words)
    }

    /// Makes it an empty bare repository, unless it is one. `HEAD` comes last, so half of one is made whole.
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

    /// Deletes what a git that was killed while it wrote a pack left. None may be writing one now.
    pub fn drop_unfinished_packs(&self) -> io::Result<()> {
        let is_leftover = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("tmp_") || name.ends_with(".keep")
        };
        files::children(&self.objects().join("pack"))
            .into_iter()
            .filter(is_leftover)
            .try_for_each(|it| files::delete(&it))
    }

    /// Lets the git directory `borrower` use these objects.
    pub fn lend_to(&self, borrower: &Path) -> Result<()> {
        // Git would find by itself what we borrow in turn, but git-lfs would not.
        let borrowed = fs::read(self.dir.join(ALTERNATES)).unwrap_or_default();
        files::publish(&borrower.join(ALTERNATES), [bytes_of(&self.objects()), b"\n", &borrowed].concat())?;
        // A person's own clone may be shallow, and git must know where its history ends.
        if let Ok(ends) = fs::read(self.dir.join("shallow")) {
            files::publish(&borrower.join("shallow"), ends)?;
        }
        Ok(())
    }

    /// Runs `command`, which is `ls-tree -z` with options.
    pub async fn list(&self, command: &'static str, tree: &str, paths: &[&str]) -> Result<Vec<Entry>> {
        let listing = self.git(command).args([tree, "--"]).args(paths).bytes().await?;
        Ok(records(&listing).filter_map(Entry::parse).collect())
    }

    pub async fn blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output = self.git("cat-file --batch=%(objectsize)").lines(ids).bytes().await?;
        let mut rest = output.as_slice();
        let mut next = || {
            let (size, tail) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
            let (blob, tail) = tail[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = tail.get(1..)?;
            Some(blob.to_vec())
        };
        ids.iter()
            .map(|id| next().ok_or_else(|| Failure::crashed(format!("Git lacks the file {id}.")).into()))
            .collect()
    }

    /// A plain file of a commit, as text.
    pub async fn read(&self, commit: &CommitId, path: &str) -> Result<Option<String>> {
        let Some(path) = inside(path) else { return Ok(None) };
        let entries = self.list("ls-tree -z -l", commit.as_str(), &[path]).await?;
        let Some(file) = entries.iter().find(|it| it.is_plain() && it.path == Path::new(path)) else { return Ok(None) };
        if file.size > MAX_READ {
            return Err(Failure::refused(format!("`{path}` is larger than 16 MiB. Make it smaller.")).into());
        }
        Ok(self.blobs(&[&file.id]).await?.first().map(|blob| String::from_utf8_lossy(blob).into_owned()))
    }

    /// Those of `commits` that are not here.
    pub async fn missing<'a>(&self, commits: &[&'a CommitId]) -> Result<Vec<&'a CommitId>> {
        let ids: Vec<_> = commits.iter().map(|commit| commit.as_str()).collect();
        let types = self.git("cat-file --batch-check=%(objecttype)").lines(ids).text().await?;
        Ok(commits.iter().zip(types.lines()).filter(|(_, kind)| *kind != "commit").map(|(id, _)| *id).collect())
    }

    /// The newest commit that `commit` shares with any of `others`.
    pub async fn merge_base(&self, commit: &CommitId, others: &[&CommitId]) -> Result<Option<CommitId>> {
        let call = self.git("merge-base").arg(commit.as_str()).args(others.iter().map(|other| other.as_str()));
        Ok(call.optional().await?.map(|id| id.parse()).transpose()?)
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
