//! A project's copies of installed packages and build caches, a folder for each. Sandboxed programs cannot reach them.
//!
//! Trees get copies and never links, so nothing that runs in one can change what the next gets.

use std::cmp::Reverse;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use caf_domain::UniqueId;
use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::files::{self, bytes_of, path_of};
use super::lock::Lock;
use crate::disk::copy;

const MOST_ENTRIES: usize = 4;
const MOST_BYTES: u64 = 4 << 30;
/// Without a lock file, a new install would bring newer packages.
const LIFETIME: Duration = Duration::from_hours(7 * 24);
/// Moves a build cache's times before those of any checkout, and keeps their order.
const LONG_AGO: Duration = Duration::from_hours(10 * 365 * 24);
const LISTING: &str = "listing.json";

/// A working tree.
pub struct Tree {
    pub root: PathBuf,
    /// The paths at which its commands find it and its own caches. Installed files may name these.
    pub places: [String; 2],
}

#[derive(Serialize, Deserialize)]
struct Listing {
    parts: Vec<PathBuf>,
    places: [String; 2],
    /// The text files and links that name one of `places`.
    naming: Vec<PathBuf>,
    /// Some other file does, so this fits only a tree with the same places.
    is_pinned: bool,
}

/// Keeps these paths of `tree`, unless `key` is kept already or they are too large. It blocks.
pub fn keep(folder: &Path, key: UniqueId, tree: &Tree, parts: Vec<PathBuf>, is_build_cache: bool) -> io::Result<()> {
    prune(folder)?;
    let entry = folder.join(key.to_string());
    if entry.join(LISTING).exists() {
        return Ok(());
    }
    let bytes: u64 = parts.iter().map(|part| copy::size_of(&tree.root.join(part))).sum();
    if bytes > MOST_BYTES.min(copy::room_at(&tree.root) / 4) {
        return Ok(());
    }
    evict(folder, MOST_ENTRIES - 1)?;
    files::make_dirs(&entry)?;
    let Some(_lock) = Lock::exclusive(&entry.join("lock"))? else { return Ok(()) };
    let names_place = pattern(&tree.places)?;
    let listing =
        Mutex::new(Listing { parts: parts.clone(), places: tree.places.clone(), naming: vec![], is_pinned: false });
    let each = |path: &Path, found: &Metadata| {
        if is_build_cache {
            return Ok(found.modified()?.checked_sub(LONG_AGO).unwrap_or(SystemTime::UNIX_EPOCH));
        }
        // Python corrects the path in its compiled files as it loads them.
        if path.extension().is_none_or(|ending| ending != "pyc")
            && let content = content(&tree.root.join(path), found)?
            && names_place.is_match(&content)
        {
            let mut listing = listing.lock().unwrap_or_else(PoisonError::into_inner);
            listing.is_pinned |= content.contains(&0);
            listing.naming.push(path.into());
        }
        found.modified()
    };
    let copied = files::delete(&entry.join("files")).and_then(|()| {
        copy::parts(&tree.root, &entry.join("files"), &parts, each)?;
        // After a power cut, a listing must not stand beside empty files.
        rustix::fs::syncfs(File::open(&entry)?)?;
        files::publish(&entry.join(LISTING), serde_json::to_vec(&listing)?)
    });
    copied.inspect_err(|_| drop(files::delete(&entry)))
}

/// Copies what was kept as `key` into `tree`. `false` if there is nothing that fits. It blocks.
pub fn reuse(folder: &Path, key: UniqueId, tree: &Tree) -> io::Result<bool> {
    let entry = folder.join(key.to_string());
    let Ok(Some(_lock)) = Lock::shared(&entry.join("lock")) else { return Ok(false) };
    let Ok(listing) = fs::read(entry.join(LISTING)) else { return Ok(false) };
    let Listing { parts, places, mut naming, is_pinned } = serde_json::from_slice(&listing)?;
    naming.retain(|_| places != tree.places);
    // Scripts quote some paths and not others, so only a plain one can be put in.
    let is_plain = |place: &String| place.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    let can_move = naming.is_empty() || (!is_pinned && tree.places.iter().all(is_plain));
    if !can_move || is_expired(&entry) || parts.iter().any(|part| tree.root.join(part).symlink_metadata().is_ok()) {
        return Ok(false);
    }
    File::open(&entry)?.set_modified(SystemTime::now())?;
    let copied = copy::parts(&entry.join("files"), &tree.root, &parts, |_, found| found.modified());
    let moved = copied.and_then(|()| rename_places(&naming, &places, tree));
    moved.map(|()| true).inspect_err(|_| parts.iter().for_each(|part| drop(files::remove(&tree.root, part))))
}

/// Deletes the entries that have expired, and all but the `most` that were used last. One that is in use stays.
fn evict(folder: &Path, most: usize) -> io::Result<()> {
    let mut entries = files::children(folder);
    entries.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|it| it.modified()).ok()));
    for (_, entry) in entries.iter().enumerate().filter(|(place, entry)| *place >= most || is_expired(entry)) {
        if let Ok(Some(_lock)) = Lock::exclusive(&entry.join("lock")) {
            files::delete(&entry.join(LISTING))?;
            files::delete(entry)?;
        }
    }
    Ok(())
}

pub fn prune(folder: &Path) -> io::Result<()> {
    evict(folder, MOST_ENTRIES)
}

fn is_expired(entry: &Path) -> bool {
    let made = entry.join("lock").metadata().and_then(|lock| lock.modified());
    made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > LIFETIME))
}

/// Makes a virtual environment, and scripts such as pnpm's, point at `tree` instead of the tree that they were made in.
fn rename_places(naming: &[PathBuf], earlier: &[String; 2], tree: &Tree) -> io::Result<()> {
    let names_place = pattern(earlier)?;
    let renamed = |found: &Captures| {
        let place = &tree.places[usize::from(&found[2] != earlier[0].as_bytes())];
        [&found[1], place.as_bytes()].concat()
    };
    for path in naming.iter().map(|path| tree.root.join(path)) {
        let found = path.symlink_metadata()?;
        let content = names_place.replace_all(&content(&path, &found)?, renamed).into_owned();
        fs::remove_file(&path)?;
        if found.is_symlink() {
            symlink(path_of(&content), &path)?;
        } else {
            fs::write(&path, content)?;
            fs::set_permissions(&path, found.permissions())?;
        }
    }
    Ok(())
}

/// Matches either place as a whole path, with the character before it.
fn pattern(places: &[String; 2]) -> io::Result<Regex> {
    let [root, caches] = places.each_ref().map(|place| regex::escape(place));
    Regex::new(&format!(r"((?-u:^|[^\w.]))({caches}|{root})(?-u:\b)")).map_err(io::Error::other)
}

/// A file's bytes, or a link's target.
fn content(path: &Path, found: &Metadata) -> io::Result<Vec<u8>> {
    match found {
        _ if found.is_symlink() => Ok(bytes_of(&path.read_link()?).into()),
        _ if found.is_file() => fs::read(path),
        _ => Ok(Vec::new()),
    }
}
