//! The `.git` that agents and commands see. CAF writes it anew each time, and never reads it.

use std::collections::BTreeMap;
use std::path::Path;

use caf_domain::CommitId;

use super::error::Result;
use super::files::{self, bytes_of};
use super::tags;
use super::work_tree::WorkTree;

const LFS_FILTER: &str = "[filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n";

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
            program.author_name,
            program.author_email,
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

    /// This tree, through the `.git` that [`WorkTree::give_git`] wrote. Safe only before anything runs there.
    pub fn as_given(&self) -> Self {
        self.with_index(self.root.join(".git/index"))
    }
}
