//! Moves files between a working tree and git's objects.
//!
//! `git add` and `git status` are never used: they run the filters and monitor that a nested repository configures.

use std::ffi::OsString;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use caf_domain::{CommitId, Failure};

use super::error::{Error, Result};
use super::files::{self, bytes_of, path_of};
use super::mirror::Mirror;
use super::program::{Call, records};
use super::repository::Repository;
use super::slots::Slot;
use crate::launcher::Output;

/// A reset cleans repeatedly, since deleting an untracked `.gitignore` reveals the files that it hid.
const RESET_ROUNDS: usize = 8;
const CHANGED_FILES: &str = "diff -z --name-only --no-renames --no-ext-diff --ignore-submodules=all";

#[derive(Clone)]
pub struct WorkTree {
    pub repository: Repository,
    pub mirror: Mirror,
    pub root: PathBuf,
    pub index: PathBuf,
    /// Patterns that count as ignored, whatever `.gitignore` says.
    pub ignored: Vec<OsString>,
}

/// How a working tree differs from its index.
#[derive(Default)]
pub struct Changes {
    /// Added, changed or deleted.
    pub files: Vec<PathBuf>,
    pub nested_repositories: Vec<PathBuf>,
}

impl WorkTree {
    /// The main working tree of a checkout.
    pub fn of_slot(slot: &Slot, repository: Repository, mirror: Mirror) -> Self {
        Self { repository, mirror, root: slot.path("repo"), index: slot.path("index"), ignored: Vec::new() }
    }

    pub fn git(&self, words: &'static str) -> Call {
        self.mirror.with_lfs(self.repository.git(words).work_tree(&self.root, &self.index))
    }

    /// The same files, seen through another index.
    pub fn with_index(&self, index: PathBuf) -> Self {
        Self { index, ..self.clone() }
    }

    /// Makes files and index those of `commit`. Ignored files stay, and submodules are not entered.
    pub async fn reset(&self, commit: &CommitId) -> Result<()> {
        files::make_dirs(&self.root)?;
        let was_empty = files::children(&self.root).is_empty();
        for _ in 0..RESET_ROUNDS {
            let Some(_) = self.unless_read_only(self.read_tree(commit)).await? else { continue };
            // What `clean` removes may have been hiding files, or standing in for a folder.
            let clean = self.excluding(self.git("clean -ffd"));
            if was_empty || self.unless_read_only(clean).await?.is_some_and(|removed| removed.is_empty()) {
                return Ok(());
            }
        }
        Err(self.stuck())
    }

    /// Makes the tracked files and the index those of `commit`. Files that are right already keep their times.
    pub async fn check_out(&self, commit: &CommitId) -> Result<()> {
        for _ in 0..RESET_ROUNDS {
            if self.unless_read_only(self.read_tree(commit)).await?.is_some() {
                return Ok(());
            }
        }
        Err(self.stuck())
    }

    fn read_tree(&self, commit: &CommitId) -> Call {
        let call = self.git("read-tree -u --reset --no-recurse-submodules").arg(commit.as_str());
        call.config("checkout.workers", "0").online(&self.mirror.remote)
    }

    fn stuck(&self) -> Error {
        Failure::crashed(format!("{} holds files that cannot be removed. Delete it.", self.root.display())).into()
    }

    /// What `call` printed. `None` if a read-only folder stopped it: that is now writable, so try again.
    async fn unless_read_only(&self, call: Call) -> Result<Option<Vec<u8>>> {
        // Git only warns of a file that it could not delete.
        let was_denied = |output: &Output| output.stderr.contains(": Permission denied\n");
        let output = call.answer(was_denied).await?;
        if was_denied(&output) {
            files::open_up_all(&self.root);
            return Ok(None);
        }
        Ok(Some(output.stdout))
    }

    /// Files in the folder `despite_ignores` count even if they are ignored.
    pub async fn changes(&self, despite_ignores: Option<&str>) -> Result<Changes> {
        let tracked = self.touched(true);
        let new = self.excluding(self.git("ls-files -z --others --exclude-standard")).bytes();
        let forced = async {
            match despite_ignores.filter(|folder| files::look(&self.root, Path::new(folder)).is_some()) {
                Some(folder) => self.git("ls-files -z --others --").arg(folder).bytes().await,
                None => Ok(Vec::new()),
            }
        };
        let (tracked, new, forced) = tokio::try_join!(tracked, new, forced)?;
        let mut paths: Vec<_> =
            tracked.iter().map(|path| bytes_of(path)).chain(records(&new)).chain(records(&forced)).collect();
        paths.sort_unstable();
        paths.dedup();

        let mut changes = Changes::default();
        for path in paths {
            match path.strip_suffix(b"/") {
                Some(folder) => changes.nested_repositories.push(path_of(folder)),
                None => changes.files.push(path_of(path)),
            }
        }
        // Git does not list a repository that took the place of a tracked file.
        let usurpers = changes.files.iter().filter(|path| files::look(&self.root, &path.join(".git")).is_some());
        changes.nested_repositories.extend(usurpers.cloned());
        Ok(changes)
    }

    /// The tracked files whose content is not the index's. A new mode or time alone does not count.
    pub async fn rewritten(&self) -> Result<Vec<PathBuf>> {
        self.touched(false).await
    }

    /// The tracked files that are not as a checkout writes them. Git also lists an untouched file that was stored
    /// against the repository's `.gitattributes`, such as with CRLF, since it would now store that one otherwise.
    async fn touched(&self, modes_count: bool) -> Result<Vec<PathBuf>> {
        let diff = self.git(CHANGED_FILES).config("core.fileMode", if modes_count { "true" } else { "false" });
        let mut paths: Vec<_> = records(&diff.bytes().await?).map(path_of).collect();
        let present: Vec<_> = paths.iter().filter(|path| self.holds_file(path)).cloned().collect();
        if present.is_empty() {
            return Ok(paths);
        }
        let (root, pristine) = (self.root.clone(), self.index.with_extension("pristine"));
        let prefix = path_of(&[b"--prefix=", bytes_of(&pristine), b"/"].concat());
        files::delete(&pristine)?;
        let write = self.git("checkout-index -z --stdin").arg(prefix).paths(&present);
        write.online(&self.mirror.remote).run().await?;
        let compare = move || {
            paths.retain(|path| !files::are_same(&root, &pristine, path, modes_count));
            files::delete(&pristine).map(|()| paths)
        };
        Ok(tokio::task::spawn_blocking(compare).await.map_err(Failure::crashed)??)
    }

    /// Untracked files and folders, as patterns that match each alone.
    pub async fn untracked_patterns(&self) -> Result<Vec<OsString>> {
        let listing =
            self.git("ls-files -z --others --exclude-standard --directory --no-empty-directory").bytes().await?;
        let escaped = |&byte: &u8| b"\\*?[ ".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
        let pattern = |path: &[u8]| [b'/'].into_iter().chain(path.iter().flat_map(escaped)).collect::<Vec<_>>();
        Ok(records(&listing).map(|path| path_of(&pattern(path)).into()).collect())
    }

    /// Stages `paths`. One that is neither a file nor a link, or lies behind a link, is staged as deleted.
    pub async fn stage(&self, paths: &[PathBuf]) -> Result<()> {
        let (present, gone): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| self.holds_file(path));
        if !gone.is_empty() {
            self.git("update-index --force-remove -z --stdin").paths(&gone).run().await?;
        }
        if !present.is_empty() {
            self.git("update-index --add --replace -z --stdin").paths(&present).run().await?;
        }
        Ok(())
    }

    /// Those of `paths` that cannot be staged faithfully, because they belong in Git LFS and it is not installed.
    pub async fn needing_lfs(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        if self.repository.program.has_lfs || paths.is_empty() {
            return Ok(Vec::new());
        }
        let answer = self.git("check-attr -z --stdin filter").paths(paths).bytes().await?;
        let fields: Vec<_> = answer.split(|&byte| byte == 0).collect();
        let large = fields.chunks_exact(3).filter(|record| record[2] == b"lfs").map(|record| path_of(record[0]));
        Ok(large.filter(|path| self.holds_file(path)).collect())
    }

    fn holds_file(&self, path: &Path) -> bool {
        files::look(&self.root, path)
            .as_ref()
            .map(Metadata::file_type)
            .is_some_and(|it| it.is_file() || it.is_symlink())
    }

    fn excluding(&self, call: Call) -> Call {
        let option = |pattern: &OsString| path_of(&[b"--exclude=", bytes_of(pattern.as_ref())].concat());
        call.args(self.ignored.iter().map(option))
    }
}
