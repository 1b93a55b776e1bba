//! Git's objects, read and written in this process. A ticket reads them dozens of times, and starting `git` each
//! time would cost more than the reads.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use caf_domain::{CommitId, Failure, Timestamp};
use gix_diff::tree::recorder::Change;
use gix_hash::{Kind as Hash, ObjectId};
use gix_object::tree::{Editor, EntryKind};
use gix_object::{FindExt, FindHeader, Kind, Tree, Write, WriteTo};
use gix_odb::{HeaderExt, loose};

use super::error::{Error, Result};
use super::files::{at, bytes_of, make_dirs, path_of};

/// How many links one path may lead through. It also stops a loop.
const MOST_LINKS: usize = 8;

/// A repository's objects and those that it borrows, as they are now. Its calls block.
pub struct Objects {
    all: gix_odb::Handle,
    own: loose::Store,
}

/// A file, link, folder or submodule of a tree.
#[derive(Clone)]
pub struct Entry {
    pub kind: EntryKind,
    pub id: ObjectId,
    pub path: PathBuf,
}

impl Entry {
    pub fn is_plain(&self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }
}

impl Objects {
    pub fn open(folder: &Path) -> Result<Self> {
        // The default asks for the working directory, which may be gone.
        let options = gix_odb::store::init::Options { current_dir: Some(folder.into()), ..Default::default() };
        let all = gix_odb::at_opts(folder, Hash::Sha1, None, options).map_err(at(folder))?;
        Ok(Self { all, own: loose::Store::at(folder, Hash::Sha1) })
    }

    pub fn has_commit(&self, commit: &CommitId) -> bool {
        let header = id_of(commit).ok().and_then(|id| self.all.try_header(&id).ok().flatten());
        header.is_some_and(|header| header.kind == Kind::Commit)
    }

    pub fn root_of(&self, commit: &CommitId) -> Result<ObjectId> {
        self.all.find_commit_iter(&id_of(commit)?, &mut Vec::new()).map_err(failed)?.tree_id().map_err(failed)
    }

    /// When it was committed.
    pub fn time_of(&self, commit: &CommitId) -> Result<Timestamp> {
        let mut bytes = Vec::new();
        let committer = self.all.find_commit_iter(&id_of(commit)?, &mut bytes).map_err(failed)?.committer();
        Ok(Timestamp(committer.map_err(failed)?.seconds().saturating_mul(1000)))
    }

    pub fn tree(&self, id: ObjectId) -> Result<Tree> {
        Ok(self.all.find_tree(&id, &mut Vec::new()).map_err(failed)?.into_owned())
    }

    pub fn size(&self, id: ObjectId) -> Result<u64> {
        Ok(self.all.header(id).map_err(failed)?.size())
    }

    pub fn bytes(&self, id: ObjectId) -> Result<Vec<u8>> {
        Ok(self.all.find(&id, &mut Vec::new()).map_err(failed)?.data.to_vec())
    }

    /// What the tree `root` has at `path`. No link is followed.
    pub fn entry(&self, root: ObjectId, path: &Path) -> Result<Option<Entry>> {
        let mut found = Entry { kind: EntryKind::Tree, id: root, path: PathBuf::new() };
        for name in path {
            match self.children(&found)?.into_iter().find(|child| child.path.file_name() == Some(name)) {
                Some(child) => found = child,
                None => return Ok(None),
            }
        }
        Ok(Some(found))
    }

    /// Like [`Objects::entry`], but it follows the links that stay inside `root`.
    pub fn resolve(&self, root: ObjectId, path: &Path) -> Result<Option<Entry>> {
        let mut way = vec![Entry { kind: EntryKind::Tree, id: root, path: PathBuf::new() }];
        let (mut ahead, mut links): (Vec<PathBuf>, _) = (path.iter().rev().map(Into::into).collect(), 0);
        while let (Some(name), Some(folder)) = (ahead.pop(), way.last()) {
            match self.children(folder)?.into_iter().find(|child| child.path.file_name() == Some(name.as_os_str())) {
                _ if name == Path::new(".") => {}
                _ if name == Path::new("..") => drop(way.pop()),
                Some(link) if link.kind == EntryKind::Link && links < MOST_LINKS => {
                    links += 1;
                    ahead.extend(path_of(&self.bytes(link.id)?).iter().rev().map(Into::into));
                }
                Some(child) => way.push(child),
                None => return Ok(None),
            }
        }
        Ok(way.pop())
    }

    /// The entries of a folder. Empty for anything else.
    pub fn children(&self, folder: &Entry) -> Result<Vec<Entry>> {
        let entries = if folder.kind == EntryKind::Tree { self.tree(folder.id)?.entries } else { Vec::new() };
        let child = |entry: gix_object::tree::Entry| Entry {
            kind: entry.mode.kind(),
            id: entry.oid,
            path: folder.path.join(path_of(&entry.filename)),
        };
        Ok(entries.into_iter().map(child).collect())
    }

    /// Every entry except folders, at or below `paths` in the tree `root`.
    pub fn files(&self, root: ObjectId, paths: &[impl AsRef<Path>]) -> Result<Vec<Entry>> {
        let (mut waiting, mut files) = (Vec::new(), Vec::new());
        for path in paths {
            waiting.extend(self.entry(root, path.as_ref())?);
        }
        while let Some(entry) = waiting.pop() {
            match entry.kind {
                EntryKind::Tree => waiting.extend(self.children(&entry)?),
                _ => files.push(entry),
            }
        }
        Ok(files)
    }

    /// The paths at which two trees differ, sorted and without folders.
    pub fn differences(&self, old: ObjectId, new: ObjectId) -> Result<Vec<String>> {
        let (mut old_bytes, mut new_bytes, mut changes) = (Vec::new(), Vec::new(), gix_diff::tree::Recorder::default());
        let old = self.all.find_tree_iter(&old, &mut old_bytes).map_err(failed)?;
        let new = self.all.find_tree_iter(&new, &mut new_bytes).map_err(failed)?;
        gix_diff::tree(old, new, gix_diff::tree::State::default(), &self.all, &mut changes).map_err(failed)?;
        let file = |change| match change {
            // Old versions of git stored modes that it now writes differently.
            Change::Modification { previous_oid, previous_entry_mode, oid, entry_mode, .. }
                if (previous_oid, previous_entry_mode.kind()) == (oid, entry_mode.kind()) =>
            {
                None
            }
            Change::Addition { entry_mode, path, .. }
            | Change::Deletion { entry_mode, path, .. }
            | Change::Modification { entry_mode, path, .. } => entry_mode.is_no_tree().then(|| path.to_string()),
        };
        let mut paths: Vec<_> = changes.records.into_iter().filter_map(file).collect();
        paths.sort_unstable();
        Ok(paths)
    }

    /// The tree `root`, with `put` in it and without `removed`.
    pub fn edit(&self, root: ObjectId, put: &[Entry], removed: &[PathBuf]) -> Result<ObjectId> {
        if put.is_empty() && removed.is_empty() {
            return Ok(root);
        }
        fn names(path: &Path) -> impl Iterator<Item = &[u8]> {
            bytes_of(path).split(|&byte| byte == b'/')
        }
        let mut editor = Editor::new(self.tree(root)?, &self.all, Hash::Sha1);
        for path in removed {
            editor.remove(names(path)).map_err(failed)?;
        }
        for entry in put {
            editor.upsert(names(&entry.path), entry.kind, entry.id).map_err(failed)?;
        }
        editor.write(|tree| self.write(tree))
    }

    /// Syncs the object before renaming it into place, since git fails on one that a power cut left empty.
    pub fn write(&self, object: &dyn WriteTo) -> Result<ObjectId> {
        let unfinished = loose::Store::at(self.own.path().join("unfinished"), Hash::Sha1);
        make_dirs(unfinished.path())?;
        let id = unfinished.write(object).map_err(failed)?;
        let (draft, place) = (unfinished.object_path(&id), self.own.object_path(&id));
        place.parent().map_or(Ok(()), make_dirs)?;
        File::open(&draft)
            .and_then(|file| file.sync_data())
            .and_then(|()| fs::rename(&draft, &place))
            // Another thread may have written the same object, and moved the temporary file.
            .or_else(|error| if place.exists() { Ok(()) } else { Err(error) })
            .map_err(at(&draft))?;
        Ok(id)
    }
}

/// The id that git would give `tree`.
pub fn hash(tree: &Tree) -> Result<ObjectId> {
    gix_odb::sink(Hash::Sha1).write(tree).map_err(failed)
}

pub fn id_of(hex: impl ToString) -> Result<ObjectId> {
    ObjectId::from_hex(hex.to_string().as_bytes()).map_err(failed)
}

/// Keeps the kind of a failed read or write, so that a full disk counts as a passing failure.
fn failed(error: impl std::error::Error + 'static) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source()).collect();
    let message = causes.iter().map(ToString::to_string).collect::<Vec<_>>().join(": ");
    match causes.iter().find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(cause) => std::io::Error::new(cause.kind(), message).into(),
        None => Failure::crashed(format!("Git's objects cannot be used: {message}")).into(),
    }
}
