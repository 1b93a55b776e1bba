//! Gives a gate agent the base branch's version of the runners' settings, so that the change it judges cannot weaken it.
//!
//! We write the bytes ourselves: git would convert them as the change's `.gitattributes` says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caf_domain::CommitId;
use gix_object::tree::EntryKind;

use super::error::Result;
use super::files::{self, at};
use super::objects::{Entry, id_of};
use super::repository::Repository;
use super::work_tree::WorkTree;

/// How many symlinks to folders are followed in a row. The limit also stops a loop.
const MAX_LINKED_FOLDERS: usize = 2;

pub fn covers(settings: &[&str], path: &Path) -> bool {
    settings.iter().any(|setting| path.starts_with(setting))
}

/// Replaces all the settings with those of `trusted`. The next reset brings back the change's own.
pub async fn lay(tree: &WorkTree, settings: &[&'static str], trusted: &CommitId) -> Result<()> {
    let entries = settings_of(&tree.repository, settings.into(), trusted).await?;
    let (submodules, entries): (Vec<_>, Vec<_>) = entries.into_iter().partition(|it| it.kind == EntryKind::Commit);
    let contents = tree.repository.contents(entries.iter().map(|it| &it.id)).await?;
    let mut wanted: BTreeMap<_, _> = entries.iter().zip(contents).map(|(it, bytes)| (&*it.path, (it, bytes))).collect();
    let folders: BTreeSet<_> = entries.iter().chain(&submodules).flat_map(|it| it.path.ancestors().skip(1)).collect();

    let mut changed = false;
    let mut waiting = Vec::from_iter(settings.iter().map(PathBuf::from));
    while let Some(path) = waiting.pop() {
        let place = tree.root.join(&path);
        let Ok(found) = place.symlink_metadata() else { continue };
        let is_right = |(entry, bytes): &(&Entry, Vec<u8>)| {
            let alike = found.is_file() && found.len() == bytes.len() as u64;
            alike
                && found.permissions().mode() & 0o700 == mode(entry) & 0o700
                && fs::read(&place).is_ok_and(|it| it == *bytes)
        };
        if found.is_dir() && folders.contains(&*path) {
            files::real_dirs(&tree.root, &path)?;
            waiting.extend(files::children(&place).iter().filter_map(|it| Some(path.join(it.file_name()?))));
        } else if wanted.get(&*path).is_some_and(is_right) {
            wanted.remove(&*path);
        } else if !submodules.iter().any(|submodule| submodule.path == path) {
            changed |= files::remove(&tree.root, &path)?;
        }
    }
    for (path, (entry, bytes)) in &wanted {
        files::put(&tree.root, path, bytes)?;
        fs::set_permissions(tree.root.join(path), Permissions::from_mode(mode(entry))).map_err(at(path))?;
    }
    if changed || !wanted.is_empty() {
        // The agent's `git diff` must still show what the change does to these files.
        let given = tree.as_given();
        let tracked = given.git("ls-files -z --").args(settings).bytes().await?;
        given.git("update-index --assume-unchanged -z --stdin").input(tracked).run().await?;
    }
    Ok(())
}

fn mode(entry: &Entry) -> u32 {
    if entry.kind == EntryKind::BlobExecutable { 0o755 } else { 0o644 }
}

/// Symlinks are resolved inside `trusted`. Copied as links, they would point at files that the change controls.
async fn settings_of(repository: &Repository, paths: Vec<&'static str>, trusted: &CommitId) -> Result<Vec<Entry>> {
    let commit = trusted.clone();
    let listed = repository.look(move |objects| objects.files(objects.root_of(&commit)?, &paths)).await?;
    let (mut waiting, mut settings) = (listed.into_iter().map(|entry| (entry, 0)).collect::<Vec<_>>(), Vec::new());
    while let Some((entry, depth)) = waiting.pop() {
        if entry.kind != EntryKind::Link {
            settings.push(entry);
            continue;
        }
        let follow = repository.git("cat-file --batch-check --follow-symlinks");
        let target = follow.lines([format!("{trusted}:{}", entry.path.display())]).text().await?;
        match target.split(' ').collect::<Vec<_>>()[..] {
            [id, "blob", _] => settings.push(Entry { kind: EntryKind::BlobExecutable, id: id_of(id)?, ..entry }),
            [id, "tree", _] if depth < MAX_LINKED_FOLDERS => {
                let folder = id_of(id)?;
                let inner = repository.look(move |objects| objects.files(folder, &[""])).await?.into_iter();
                waiting.extend(inner.map(|it| (Entry { path: entry.path.join(&it.path), ..it }, depth + 1)));
            }
            _ => {}
        }
    }
    Ok(settings)
}
