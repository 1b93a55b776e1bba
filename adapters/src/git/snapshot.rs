//! Reads what the domain needs to know of a commit. It comes from git's objects, so no link leads outside it.

use std::path::Path;

use caf_domain::{Agent, Artifact, CodeId, CommitId, Snapshot, TaskFile, TaskFiles, TicketKey, Work};
use gix_hash::ObjectId;

use super::error::Result;
use super::objects::{self, Entry, Objects};
use super::repository::Repository;

const CAF_FOLDER: &str = ".caf";

/// The commits of a [`Work`], before its `code` id has been computed.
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

    /// The same work, with both `parent` and `head` at the real commit `tip`.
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
        let (base, head, key) = (self.base.clone(), self.head.clone(), key.clone());
        let read = move |objects: &Objects| {
            let (old, root) = (objects.root_of(&base)?, objects.root_of(&head)?);
            Ok((
                code_id(objects, root)?,
                task_files(objects, root, &key)?,
                changed(objects, old, root)?,
                agents(objects, root)?,
            ))
        };
        let (code, files, changed, agents) = repository.look(read).await?;
        let [trusted, base, parent, head] = [self.trusted, self.base, self.parent, self.head].map(CommitId::clone);
        Ok((Snapshot { work: Work { trusted, base, parent, head, code }, files, changed }, agents))
    }
}

fn changed(objects: &Objects, old: ObjectId, new: ObjectId) -> Result<Vec<String>> {
    let paths = objects.differences(old, new)?.into_iter();
    Ok(paths.filter(|path| !Path::new(path).starts_with(CAF_FOLDER)).take(Snapshot::MAX_CHANGED).collect())
}

fn code_id(objects: &Objects, root: ObjectId) -> Result<CodeId> {
    let mut code = objects.tree(root)?;
    code.entries.retain(|entry| entry.filename != CAF_FOLDER);
    code.entries.iter_mut().for_each(|entry| entry.mode = entry.mode.kind().into());
    Ok(objects::hash(&code)?.to_string().parse()?)
}

fn task_files(objects: &Objects, root: ObjectId, key: &TicketKey) -> Result<TaskFiles> {
    let (entries, mut files) = (in_folder(objects, root, &key.task_dir())?, TaskFiles::default());
    for artifact in Artifact::ALL {
        let file = match find(&entries, &artifact.path(key)) {
            None => continue,
            Some(entry) if !entry.is_plain() => TaskFile::NotPlain,
            Some(entry) if objects.size(entry.id)? > Artifact::MAX_BYTES => TaskFile::TooLarge,
            Some(entry) => TaskFile::from_bytes(&objects.bytes(entry.id)?),
        };
        files.0.insert(artifact, file);
    }
    Ok(files)
}

fn agents(objects: &Objects, root: ObjectId) -> Result<Vec<Agent>> {
    let mut defined = Vec::new();
    for agent in Agent::ALL {
        let file = objects.resolve(root, Path::new(&agent.definition_path()))?;
        defined.extend(file.filter(Entry::is_plain).map(|_| agent));
    }
    Ok(defined)
}

fn in_folder(objects: &Objects, root: ObjectId, folder: &str) -> Result<Vec<Entry>> {
    objects.entry(root, Path::new(folder))?.map_or(Ok(Vec::new()), |folder| objects.children(&folder))
}

fn find<'a>(entries: &'a [Entry], path: &str) -> Option<&'a Entry> {
    entries.iter().find(|entry| entry.path == Path::new(path))
}
