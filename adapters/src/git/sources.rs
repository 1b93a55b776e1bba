//! Reads the paths and texts on both sides of a change, from git's objects.

use std::collections::BTreeSet;
use std::path::Path;

use caf_domain::{Files, Sources, Work};
use gix_hash::ObjectId;

use super::error::Result;
use super::objects::Objects;
use crate::disk::{TASK_FOLDERS, texts};

pub fn read(objects: &Objects, work: &Work, wanted: &dyn Fn(&str) -> bool) -> Result<Sources> {
    let (old, new) = (objects.root_of(&work.base)?, objects.root_of(&work.head)?);
    let changed: BTreeSet<_> = objects.differences(old, new)?.into_iter().filter(|path| is_source(path)).collect();
    let wanted = |path: &str| changed.contains(path) || wanted(path);
    let base = files(objects, old, &wanted, |_| None)?;
    let unchanged = |path: &str| base.texts.get(path).filter(|_| !changed.contains(path)).cloned();
    let change = if changed.is_empty() { base.clone() } else { files(objects, new, &wanted, unchanged)? };
    Ok(Sources { base, change, changed })
}

fn is_source(path: &str) -> bool {
    !Path::new(path).starts_with(TASK_FOLDERS)
}

/// The files of the tree `root`. A text that is `known` is not read again.
fn files(
    objects: &Objects,
    root: ObjectId,
    wanted: &dyn Fn(&str) -> bool,
    known: impl Fn(&str) -> Option<String>,
) -> Result<Files> {
    let (mut files, mut sized) = (Files::default(), Vec::new());
    for entry in objects.files(root, &[""])? {
        let path = entry.path.to_string_lossy().into_owned();
        if is_source(&path) {
            if entry.is_plain() && wanted(&path) {
                sized.push((objects.size(entry.id)?, (path.clone(), entry.id)));
            }
            files.paths.insert(path);
        }
    }
    for (path, id) in texts::within_bounds(sized) {
        let text = match known(&path) {
            None => String::from_utf8(objects.bytes(id)?).ok(),
            known => known,
        };
        files.texts.extend(text.map(|text| (path, text)));
    }
    Ok(files)
}
