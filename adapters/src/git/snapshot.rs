//! Reads what the domain needs to know of a commit. It comes from git's objects, so no link is ever followed.

use std::path::Path;

use caf_domain::{Agent, Artifact, CodeId, CommitId, Snapshot, TaskFile, TaskFiles, TicketKey, Work};

use super::error::Result;
use super::files::bytes_of;
use super::program::records;
use super::repository::{Entry, Repository};

const CAF_FOLDER: &str = ".caf";

/// A [`Work`] whose code is not known yet.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub trusted: &'a CommitId,
    pub base: &'a CommitId,
    pub parent: &'a CommitId,
    pub head: &'a CommitId,
}

impl<'a> Position<'a> {
    pub fn of(work: &'a Work) -> Self {
        Self { trusted: &work.trusted, base: &work.base, parent: &work.parent, head: &work.head }
    }

    pub fn start(tip: &'a CommitId) -> Self {
        Self { trusted: tip, base: tip, parent: tip, head: tip }
    }

    /// The same work, with all of it in the real commit `tip`.
    pub fn committed(self, tip: &'a CommitId) -> Self {
        Self { parent: tip, head: tip, ..self }
    }

    pub async fn describe(self, repository: &Repository, key: &TicketKey) -> Result<Snapshot> {
        Ok(self.describe_with_agents(repository, key).await?.0)
    }

    /// Also gives the agents that `head` defines.
    pub async fn describe_with_agents(
        self,
        repository: &Repository,
        key: &TicketKey,
    ) -> Result<(Snapshot, Vec<Agent>)> {
        let contents = async {
            let folders = [".", &key.task_dir(), ".claude/agents/"];
            let entries = repository.list("ls-tree -z -l -t", self.head.as_str(), &folders).await?;
            let (code, files) = tokio::try_join!(code_id(repository, &entries), task_files(repository, key, &entries))?;
            let defined = |agent: &Agent| find(&entries, &agent.definition_path()).is_some_and(Entry::is_plain);
            Ok((code, files, Agent::ALL.into_iter().filter(defined).collect()))
        };
        let ((code, files, agents), changed) = tokio::try_join!(contents, self.changed(repository))?;
        let [trusted, base, parent, head] = [self.trusted, self.base, self.parent, self.head].map(CommitId::clone);
        Ok((Snapshot { work: Work { trusted, base, parent, head, code }, files, changed }, agents))
    }

    async fn changed(self, repository: &Repository) -> Result<Vec<String>> {
        if self.base == self.head {
            return Ok(Vec::new());
        }
        let compare = repository.git("diff-tree -r -z --name-only").args([self.base.as_str(), self.head.as_str()]);
        let listing = compare.bytes().await?;
        let paths = records(&listing).map(|path| String::from_utf8_lossy(path).into_owned());
        Ok(paths.filter(|path| !Path::new(path).starts_with(CAF_FOLDER)).take(Snapshot::MAX_CHANGED).collect())
    }
}

fn find<'a>(entries: &'a [Entry], path: &str) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.path == Path::new(path))
}

async fn code_id(repository: &Repository, entries: &[Entry]) -> Result<CodeId> {
    let code = entries.iter().filter(|it| it.path.iter().count() == 1 && it.path != Path::new(CAF_FOLDER));
    let as_stored = |entry: &Entry| {
        let id = hex::decode(&entry.id).unwrap_or_default();
        [entry.mode.trim_start_matches('0').as_bytes(), b" ", bytes_of(&entry.path), b"\0", &id].concat()
    };
    let tree: Vec<_> = code.flat_map(as_stored).collect();
    Ok(repository.git("hash-object -t tree --literally --stdin").input(tree).text().await?.parse()?)
}

async fn task_files(repository: &Repository, key: &TicketKey, entries: &[Entry]) -> Result<TaskFiles> {
    let (mut files, mut readable, mut ids) = (TaskFiles::default(), Vec::new(), Vec::new());
    for artifact in Artifact::ALL {
        match find(entries, &artifact.path(key)) {
            None => {}
            Some(entry) if !entry.is_plain() => drop(files.0.insert(artifact, TaskFile::NotPlain)),
            Some(entry) if entry.size > Artifact::MAX_BYTES => drop(files.0.insert(artifact, TaskFile::TooLarge)),
            Some(entry) => {
                readable.push(artifact);
                ids.push(entry.id.as_str());
            }
        }
    }
    let blobs = repository.blobs(&ids).await?;
    files.0.extend(readable.into_iter().zip(blobs.iter().map(|blob| TaskFile::from_bytes(blob))));
    Ok(files)
}
