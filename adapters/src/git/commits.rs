//! Makes commits straight from objects, so no working tree or index has a say.

use std::path::Path;

use caf_domain::{CommitId, Edit, Failure, TicketKey, Timestamp};

use super::error::Result;
use super::files::bytes_of;
use super::repository::{Entry, Repository};

/// Fixed, so that the same files give the same snapshot. Late, because git walks history newest first, and would
/// go through all of it before it got to an old snapshot.
const SNAPSHOT_TIME: Timestamp = Timestamp(4_000_000_000_000);

/// A commit to be made. It starts with its parent's files.
pub struct Draft<'a> {
    parent: &'a CommitId,
    merged: Option<&'a CommitId>,
    message: &'a str,
    at: Timestamp,
    /// In the language of `git fast-import`.
    changes: Vec<u8>,
}

impl<'a> Draft<'a> {
    pub fn new(parent: &'a CommitId, message: &'a str, at: Timestamp) -> Self {
        Self { parent, merged: None, message, at, changes: Vec::new() }
    }

    /// One that is never pushed.
    pub fn snapshot(parent: &'a CommitId) -> Self {
        Self::new(parent, "Work in progress", SNAPSHOT_TIME)
    }

    pub fn merging(self, other: &'a CommitId) -> Self {
        Self { merged: Some(other), ..self }
    }

    pub fn tree(self, id: &str) -> Self {
        self.change(format!("M 040000 {id} \"\""))
    }

    pub fn file(self, entry: &Entry) -> Self {
        self.change(format!("M {} {} {}", entry.mode, entry.id, quoted(&entry.path)))
    }

    pub fn edit(self, key: &TicketKey, edit: &Edit) -> Self {
        self.change(match edit {
            Edit::Write(file, text) => format!("M 100644 inline {}\ndata {}\n{text}", file.path(key), text.len()),
            Edit::Remove(file) => format!("D {}", file.path(key)),
        })
    }

    fn change(mut self, command: String) -> Self {
        self.changes.extend(command.bytes().chain([b'\n']));
        self
    }

    /// The new commit, or the parent if this is no merge and changes nothing.
    pub async fn commit(self, repository: &Repository) -> Result<CommitId> {
        let Self { parent, merged, at, .. } = self;
        let (name, email) = (&repository.program.author_name, &repository.program.author_email);
        let message = format!("{}\n", self.message.trim_end().replace('\0', ""));
        let opening = format!(
            "commit refs/draft\nmark :1\ncommitter {name} <{email}> {seconds} +0000\ndata {length}\n{message}\
             from {parent}\n{merge}",
            seconds = at.0.max(0) / 1000,
            length = message.len(),
            merge = merged.map(|other| format!("merge {other}\n")).unwrap_or_default(),
        );
        // Asks for both trees and the commit's id. The reset keeps the ref from being written, and so from being locked.
        let closing = format!("ls \"\"\n\nls {parent} \"\"\nget-mark :1\nreset refs/draft\n\ndone\n");
        let script = [opening.as_bytes(), &self.changes, closing.as_bytes()].concat();
        // The same commit makes a pack of the same name, and git stops at its `.keep` file.
        repository.drop_unfinished_packs()?;
        let answer = repository.git("fast-import --quiet --done").input(script).text().await?;
        match answer.lines().collect::<Vec<_>>()[..] {
            [tree, parents_tree, _] if tree == parents_tree && merged.is_none() => Ok(parent.clone()),
            [_, _, commit] => Ok(commit.parse()?),
            _ => Err(Failure::crashed(format!("`git fast-import` made no commit: {answer}")).into()),
        }
    }
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", bytes_of(path).iter().map(|byte| format!("\\{byte:03o}")).collect::<String>())
}
