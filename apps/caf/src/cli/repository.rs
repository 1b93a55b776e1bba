//! The user's own repository. Nothing here changes its commits or working tree.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use caf_adapters::launcher::{Launch, locate};
use caf_domain::{CommitId, RepoName};

use super::error::{Context, Error, Result};

const TIME_LIMIT: Duration = Duration::from_mins(1);
const MOST_OUTPUT: usize = 64 << 20;

#[derive(Clone)]
pub struct Repository {
    /// The root of the working tree.
    pub root: PathBuf,
    /// The git directory that all its working trees share.
    pub git_dir: PathBuf,
}

impl Repository {
    pub async fn around(dir: &Path) -> Result<Self> {
        let found = git(dir, &["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]).await?;
        let hint = "go to a git repository's working tree, or make one with `git init`";
        let paths = found.map_err(|said| Error::new(format!("git finds no repository here: {said}"), hint))?;
        let (root, git_dir) =
            paths.split_once('\n').ok_or("it names no git directory").context("cannot use this git")?;
        Ok(Self { root: root.into(), git_dir: git_dir.into() })
    }

    /// `None` if HEAD is detached.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        Ok(Some(self.read(&["branch", "--show-current"]).await?).filter(|name| !name.is_empty()))
    }

    /// `None` if the branch does not exist, or has no commit yet.
    pub async fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        let found = git(&self.root, &["rev-parse", "--verify", &format!("refs/heads/{branch}")]).await?;
        Ok(found.ok().and_then(|id| id.parse().ok()))
    }

    /// The local and remote-tracking branches, the latter without the remote's name.
    pub async fn branches(&self) -> Result<Vec<String>> {
        let local = self.read(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).await?;
        let remote = self.read(&["for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes"]).await?;
        Ok(local.lines().chain(remote.lines()).map(String::from).collect())
    }

    /// The address of the remote `origin`.
    pub async fn origin(&self) -> Result<Option<String>> {
        Ok(git(&self.root, &["remote", "get-url", "origin"]).await?.ok())
    }

    /// The default branch of `origin`. Falls back to `main` or `master`, since a repository that was pushed rather than
    /// cloned has no `origin/HEAD`.
    pub async fn origin_head(&self) -> Result<Option<String>> {
        for name in ["origin/HEAD", "origin/main", "origin/master"] {
            let found = git(&self.root, &["rev-parse", "--verify", "--symbolic-full-name", name]).await?;
            if let Some(branch) = found.unwrap_or_default().strip_prefix("refs/remotes/origin/") {
                return Ok(Some(branch.to_owned()));
            }
        }
        Ok(None)
    }

    /// Adds `file`'s name to `info/exclude`, if the file is in the working tree and is not yet ignored.
    pub async fn ignore(&self, file: &Path) -> Result<()> {
        // `check-ignore` fails without a message only for a path that is in the tree and not ignored.
        if git(&self.root, &["check-ignore", "--quiet", &file.to_string_lossy()]).await? != Err(String::new()) {
            return Ok(());
        }
        let (folder, name) = (self.git_dir.join("info"), file.file_name().unwrap_or_default().display());
        let list = fs::create_dir_all(&folder)
            .and_then(|()| fs::OpenOptions::new().create(true).append(true).open(folder.join("exclude")));
        list.and_then(|mut list| writeln!(list, "\n{name}")).context(format_args!("cannot make git ignore {name}"))
    }

    /// Whether a remote's address ends in `repo`.
    pub async fn is_clone_of(&self, repo: &RepoName) -> Result<bool> {
        let remotes = self.read(&["remote", "--verbose"]).await?;
        let addresses = remotes.lines().filter_map(|line| line.split_whitespace().nth(1));
        Ok(addresses.filter_map(RepoName::of_address).any(|remote| remote.is(repo)))
    }

    /// Whether any of its working trees is on the branch.
    pub async fn has_checked_out(&self, branch: &str) -> Result<bool> {
        let trees = self.read(&["worktree", "list", "--porcelain"]).await?;
        Ok(trees.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch)))
    }

    pub async fn has_uncommitted_changes(&self) -> Result<bool> {
        Ok(!self.read(&["--no-optional-locks", "status", "--porcelain"]).await?.is_empty())
    }

    pub async fn has_ignored_files(&self) -> Result<bool> {
        Ok(!self.read(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory"]).await?.is_empty())
    }

    pub async fn file(&self, commit: &CommitId, path: &str) -> Result<Option<String>> {
        Ok(git(&self.root, &["cat-file", "blob", &format!("{commit}:{path}")]).await?.ok())
    }

    async fn read(&self, arguments: &[&str]) -> Result<String> {
        git(&self.root, arguments).await?.context(format_args!("`git {}` failed", arguments.join(" ")))
    }
}

/// Runs git with the user's own settings. The inner result is its output, or its error message.
async fn git(dir: &Path, arguments: &[&str]) -> Result<Result<String, String>> {
    // Inside a hook, git's variables would point it at another repository.
    let environment = std::env::vars_os()
        .filter(|(name, _)| !["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().any(|own| name == own));
    run_git(dir, arguments, environment).await
}

pub async fn run_git(
    dir: &Path,
    arguments: &[&str],
    environment: impl IntoIterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
) -> Result<Result<String, String>> {
    let program = locate("git", std::env::var_os("PATH").unwrap_or_default(), dir);
    let program = program.map_err(|error| Error::new(error, "install git 2.31 or later"))?;
    let launch = Launch::new(&program, TIME_LIMIT).args(arguments).envs(environment).dir(dir);
    let output = launch.output(MOST_OUTPUT).await.context("cannot run git")?;
    Ok(match output.end.is_success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()),
        false => Err(output.stderr.trim().to_owned()),
    })
}

/// Blocks on a future, for callbacks that cannot await.
pub fn wait_for<T>(reading: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(reading))
}
