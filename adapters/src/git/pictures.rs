//! Puts the evidence's pictures into the task folder.

use std::path::PathBuf;
use std::sync::Arc;

use caf_domain::{Picture, Snapshot, Work};
use gix_object::BlobRef;
use gix_object::tree::EntryKind;

use super::checkout::RunCheckout;
use super::commits::Draft;
use super::error::Result;
use super::objects::{Entry, Objects};
use super::snapshot::Position;

impl RunCheckout {
    pub async fn keep_pictures(&self, work: &Work, mut files: Vec<(String, Arc<[u8]>)>) -> Result<Option<Snapshot>> {
        if !files.is_empty() {
            // They are plain blobs, whatever the repository's own rules say of Git LFS or line ends.
            files.push((".gitattributes".into(), b"* -filter -text\n".as_slice().into()));
        }
        let (head, folder) = (work.head.clone(), PathBuf::from(self.key.task_dir() + Picture::FOLDER));
        let with_pictures = move |objects: &Objects| {
            let entry = |(name, bytes): &(String, Arc<[u8]>)| {
                Ok(Entry {
                    kind: EntryKind::Blob,
                    id: objects.write(&BlobRef { data: bytes })?,
                    path: folder.join(name),
                })
            };
            let (root, put) = (objects.root_of(&head)?, files.iter().map(entry).collect::<Result<Vec<_>>>()?);
            let earlier = objects.entry(root, &folder)?.map(|folder| folder.path);
            objects.edit(root, &put, earlier.as_slice())
        };
        let head = Draft::snapshot(&work.head).commit(&self.repository, with_pictures).await?;
        if head == work.head {
            return Ok(None);
        }
        Position { head: &head, ..Position::of(work) }.describe(&self.repository, &self.key).await.map(Some)
    }
}
