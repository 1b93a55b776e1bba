//! Turns a [`Layout`] into a commit, which a check tree then holds.

use std::collections::BTreeMap;
use std::path::Path;

use caf_domain::{CommitId, FileEdit, Layout, Side, Work};
use gix_hash::ObjectId;
use gix_object::BlobRef;
use gix_object::tree::EntryKind;

use super::checkout::RunCheckout;
use super::commits::Draft;
use super::error::Result;
use super::objects::{Entry, Objects};
use super::repository::inside;
use crate::disk::TASK_FOLDERS;

impl RunCheckout {
    /// A commit with the layout's files: the base if they are the same, or else a new one on top of that side's
    /// last real commit.
    pub async fn commit_layout(&self, work: &Work, layout: &Layout) -> Result<CommitId> {
        let (own, other, parent) = match layout.side {
            Side::Base => (work.base.clone(), work.head.clone(), &work.base),
            Side::Change => (work.head.clone(), work.base.clone(), &work.parent),
        };
        let (edits, base, dated_by) = (layout.edits.clone(), work.base.clone(), parent.clone());
        let read = move |objects: &Objects| {
            let files = edited(objects, objects.root_of(&own)?, objects.root_of(&other)?, &edits)?;
            // Builds may read the commit's date, so it is a real one.
            Ok((files, files == objects.root_of(&base)?, objects.time_of(&dated_by)?))
        };
        let (files, is_base, at) = self.repository.look(read).await?;
        if is_base {
            return Ok(work.base.clone());
        }
        let merged = if layout.side == Side::Change { self.unrecorded_base(work).await? } else { None };
        let draft = merged.into_iter().fold(Draft::new(parent, "Files under check", at), Draft::merging);
        draft.commit(&self.repository, move |_| Ok(files)).await
    }
}

/// The tree `own` after `edits`, without the task folders.
fn edited(objects: &Objects, own: ObjectId, other: ObjectId, edits: &BTreeMap<String, FileEdit>) -> Result<ObjectId> {
    let file = |root, path| objects.entry(root, path).map(|entry| entry.filter(|it| it.kind != EntryKind::Tree));
    let mut removed = Vec::from_iter(objects.entry(own, Path::new(TASK_FOLDERS))?.map(|folder| folder.path));
    let mut put = Vec::new();
    for (path, edit) in edits {
        let Some(path) = inside(path).map(Path::new).filter(|path| !path.starts_with(TASK_FOLDERS)) else { continue };
        let old = file(own, path)?;
        match edit {
            FileEdit::FromOtherSide => match file(other, path)? {
                Some(new) => put.push(new),
                None => removed.extend(old.map(|old| old.path)),
            },
            FileEdit::Write(text) => {
                let kind = old.filter(Entry::is_plain).map_or(EntryKind::Blob, |old| old.kind);
                put.push(Entry { kind, id: objects.write(&BlobRef { data: text.as_bytes() })?, path: path.into() });
            }
        }
    }
    objects.edit(own, &put, &removed)
}
