//! The `.git` that agents and commands see. CAF writes it anew each time, and never runs git with it afterwards.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use caf_domain::CommitId;

use super::error::Result;
use super::files::{self, bytes_of};
use super::tags;
use super::work_tree::WorkTree;

const LFS_FILTER: &str = "[filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n";

/// Enough for two million files.
const LARGEST_INDEX: u64 = 256 << 20;

pub enum Head<'a> {
    Branch(&'a str),
    Detached(&'a CommitId),
}

impl WorkTree {
    /// Gives the working tree a new `.git` with these `refs`, the remote's tags and a copy of our index.
    pub fn give_git(&self, head: Head<'_>, refs: &BTreeMap<String, &CommitId>) -> Result<()> {
        let dir = self.root.join(".git");
        files::delete(&dir)?;
        files::make_dirs(&dir.join("refs/heads"))?;
        self.repository.lend_to(&dir)?;
        files::copy_index(&self.index, &dir.join("index"))?;

        let program = &self.repository.program;
        let config = format!(
            "[core]\nrepositoryformatversion = 0\n[gc]\nauto = 0\n[user]\nname = \"{}\"\nemail = \"{}\"\n{}",
            program.committer.name,
            program.committer.email,
            if program.has_lfs { LFS_FILTER } else { "" },
        );
        let head = match head {
            Head::Branch(name) => format!("ref: refs/heads/{name}\n"),
            Head::Detached(commit) => format!("{commit}\n"),
        };
        let refs: String = refs.iter().map(|(name, commit)| format!("{commit} {name}\n")).collect();
        let ignored: Vec<_> = self.ignored.iter().map(|pattern| bytes_of(pattern.as_ref())).collect();
        let contents = [
            ("config", config.into_bytes()),
            ("packed-refs", [refs.into_bytes(), tags::packed(&self.mirror.repository.dir)].concat()),
            ("info/exclude", ignored.join(&b'\n')),
            ("HEAD", head.into_bytes()),
        ];
        Ok(contents.iter().try_for_each(|(name, content)| files::put(&dir, Path::new(name), content))?)
    }

    /// The files that the agent has added to its index and ours lacks, as with `git add -f`. Its index is parsed here
    /// and not by git, which trusts that file. One that cannot be read adds nothing.
    pub async fn staged_by_agent(&self) -> Vec<PathBuf> {
        let (root, ours) = (self.root.clone(), self.index.clone());
        let compare = move || {
            let theirs = Path::new(".git/index");
            files::look(&root, theirs).filter(|index| index.is_file() && index.len() <= LARGEST_INDEX)?;
            let (theirs, ours) = (fs::read(root.join(theirs)).ok()?, fs::read(ours).ok()?);
            if theirs == ours {
                return None;
            }
            let is_safe = |path: &Path| {
                path.components()
                    .all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
            };
            let is_there = |path: &Path| files::look(&root, path).is_some_and(|it| it.is_file() || it.is_symlink());
            let added = &paths_in(&theirs)? - &paths_in(&ours)?;
            Some(added.into_iter().filter(|path| is_safe(path) && is_there(path)).collect())
        };
        tokio::task::spawn_blocking(compare).await.ok().flatten().unwrap_or_default()
    }

    /// This tree, through the `.git` that [`WorkTree::give_git`] wrote. Safe only before anything runs there.
    pub fn as_given(&self) -> Self {
        self.with_index(self.root.join(".git/index"))
    }
}

fn paths_in(index: &[u8]) -> Option<HashSet<PathBuf>> {
    let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
    let (state, _) = gix_index::State::from_bytes(index, UNIX_EPOCH.into(), gix_hash::Kind::Sha1, options).ok()?;
    Some(state.entries().iter().map(|entry| files::path_of(entry.path(&state))).collect())
}
