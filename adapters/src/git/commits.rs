//! Makes commits straight from objects, so that no working tree or index can affect them.

use caf_domain::{CommitId, Edit, TicketKey, Timestamp};
use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use gix_object::{BlobRef, Commit, WriteTo, date};

use super::error::Result;
use super::objects::{Entry, Objects, id_of};
use super::repository::Repository;
use super::signing;

/// Fixed, so that the same files give the same snapshot id. It is far in the future because git walks history newest
/// first, and would read all of it before reaching a snapshot with an old date.
const SNAPSHOT_TIME: Timestamp = Timestamp(4_000_000_000_000);

/// A commit to be made.
pub struct Draft {
    parent: CommitId,
    merged: Option<CommitId>,
    message: String,
    at: Timestamp,
}

impl Draft {
    pub fn new(parent: &CommitId, message: &str, at: Timestamp) -> Self {
        Self { parent: parent.clone(), merged: None, message: message.into(), at }
    }

    /// A commit of work in progress, which is never pushed.
    pub fn snapshot(parent: &CommitId) -> Self {
        Self::new(parent, "Work in progress", SNAPSHOT_TIME)
    }

    pub fn merging(self, other: &CommitId) -> Self {
        Self { merged: Some(other.clone()), ..self }
    }

    /// Commits the tree with this id, as `git` printed it.
    pub async fn commit_tree(self, repository: &Repository, tree: &str) -> Result<CommitId> {
        let tree = id_of(tree)?;
        self.commit(repository, move |_| Ok(tree)).await
    }

    /// Commits the tree that `files` builds. If that changes nothing and this is not a merge, returns the parent.
    pub async fn commit(
        self,
        repository: &Repository,
        files: impl FnOnce(&Objects) -> Result<ObjectId> + Send + 'static,
    ) -> Result<CommitId> {
        let Self { parent, merged, message, at } = self;
        let (program, is_snapshot) = (&repository.program, at == SNAPSHOT_TIME);
        let committer = &program.committer;
        let author = gix_actor::Signature {
            name: committer.name.as_str().into(),
            email: committer.email.as_str().into(),
            time: date::Time::new(at.0.max(0) / 1000, 0),
        };
        let message = if is_snapshot { message } else { committer.signed_off(&message) };
        let signing_key = committer.signing_key.as_ref().filter(|_| !is_snapshot);
        let must_sign = signing_key.is_some();
        let make = move |objects: &Objects| {
            let tree = files(objects)?;
            if merged.is_none() && tree == objects.root_of(&parent)? {
                return Ok(Made::Written(parent));
            }
            let commit = Commit {
                tree,
                parents: [parent].into_iter().chain(merged).map(id_of).collect::<Result<_>>()?,
                committer: author.clone(),
                author,
                encoding: None,
                message: format!("{}\n", message.replace('\0', "")).into(),
                extra_headers: Vec::new(),
            };
            if must_sign { Ok(Made::Unsigned(commit.into())) } else { write(objects, &commit).map(Made::Written) }
        };
        let mut commit = match repository.look(make).await? {
            Made::Written(id) => return Ok(id),
            Made::Unsigned(commit) => commit,
        };
        if let Some(key) = signing_key {
            let mut payload = Vec::new();
            commit.write_to(&mut payload)?;
            commit
                .extra_headers
                .push(("gpgsig".into(), signing::sign(key, &program.search_path, payload).await?.into()));
        }
        repository.look(move |objects| write(objects, &commit)).await
    }
}

enum Made {
    Written(CommitId),
    Unsigned(Box<Commit>),
}

fn write(objects: &Objects, commit: &Commit) -> Result<CommitId> {
    Ok(objects.write(commit)?.to_string().parse()?)
}

/// The files of `commit` after `edits`.
pub fn edited(objects: &Objects, commit: &CommitId, key: &TicketKey, edits: &[Edit]) -> Result<ObjectId> {
    let (mut put, mut removed) = (Vec::<Entry>::new(), Vec::new());
    for edit in edits {
        match edit {
            Edit::Write(file, text) => {
                let id = objects.write(&BlobRef { data: text.as_bytes() })?;
                put.push(Entry { kind: EntryKind::Blob, id, path: file.path(key).into() });
            }
            Edit::Remove(file) => {
                let path = file.path(key).into();
                put.retain(|earlier| earlier.path != path);
                removed.push(path);
            }
        }
    }
    objects.edit(objects.root_of(commit)?, &put, &removed)
}
