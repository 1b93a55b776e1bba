//! What one agent or command has written to disk, and deleting the bulk of it.
//!
//! Walking a tree is slow, and asking a file system for its free space is not. So a tree is walked only once its file
//! system has lost enough space for a limit to have been passed.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use caf_domain::{DiskSpace, Limit, Limits, WrittenFile, files_to_delete};
use rustix::fs::statvfs;

use crate::disk;

/// Files get their times from a clock that lags by up to this much.
const CLOCK_LAG: Duration = Duration::from_millis(10);
/// Each file counts as at least a block, since very many empty ones fill a disk too.
const BLOCK: u64 = 4096;
const MOST_NAMED: usize = 5;

/// Where a process can write.
pub struct Folders {
    pub tree: PathBuf,
    pub caches: PathBuf,
    pub home: PathBuf,
    pub tmp: PathBuf,
    /// Nothing is deleted in a person's own `tree`.
    pub is_persons_tree: bool,
    /// Other tickets are reading the `caches`.
    pub are_caches_shared: bool,
}

pub struct Disk {
    limits: Limits,
    folders: Folders,
    since: SystemTime,
    /// By device.
    volumes: BTreeMap<u64, Volume>,
}

/// A file system that holds some of the folders.
struct Volume {
    folders: Vec<PathBuf>,
    free_at_start: DiskSpace,
    free: DiskSpace,
    /// The most that the process can have written: what it had at the last walk, and all the space lost since.
    at_most: DiskSpace,
}

impl Disk {
    pub fn new(limits: Limits, folders: Folders) -> Self {
        let mut volumes = BTreeMap::new();
        for folder in folders.all() {
            let (Ok(found), Some(free)) = (folder.metadata(), free_space(folder)) else { continue };
            let new = || Volume { folders: Vec::new(), free_at_start: free, free, at_most: DiskSpace::default() };
            volumes.entry(found.dev()).or_insert_with(new).folders.push(folder.clone());
        }
        Self { limits, folders, since: SystemTime::now() - CLOCK_LAG, volumes }
    }

    /// `deleted` gives the process's files that are deleted, but still open.
    pub fn passed(&mut self, deleted: impl Fn() -> Vec<Metadata>) -> Option<Limit> {
        self.volumes.iter_mut().find_map(|(device, volume)| {
            let free = free_space(&volume.folders[0])?;
            let lost = volume.free.less(free);
            volume.at_most.bytes += lost.bytes;
            volume.at_most.files += lost.files;
            volume.free = free;
            self.limits.disk_passed(volume.at_most, volume.free_at_start, free)?;

            let mut written = DiskSpace::default();
            let mut count =
                |_, file: &Metadata| (written.bytes, written.files) = (written.bytes + size(file), written.files + 1);
            deleted().iter().filter(|file| file.dev() == *device).for_each(|file| count(PathBuf::new(), file));
            volume.at_most = match volume.folders.iter().try_for_each(|it| each_written(it, self.since, &mut count)) {
                Ok(()) => written,
                // A folder that cannot be read may hide anything, so the process is charged with all that is gone.
                Err(_) => volume.free_at_start.less(free),
            };
            self.limits.disk_passed(volume.at_most, volume.free_at_start, free)
        })
    }

    /// Deletes nine tenths of what was written, if that can be done without touching the work. Names the largest parts.
    pub fn free(&self) -> Vec<String> {
        let Folders { tree, caches, is_persons_tree, .. } = &self.folders;
        let mut written = Vec::new();
        for folder in self.folders.all().into_iter().filter(|folder| !is_persons_tree || *folder != tree) {
            disk::open_up_all(folder);
            let _ = each_written(folder, self.since, &mut |path, file| written.push((path, file.clone())));
        }
        written.sort_by_key(|(_, file)| (file.ctime(), file.ctime_nsec()));
        let bytes = |file: &Metadata| if file.is_dir() { 0 } else { size(file).max(BLOCK) };
        let tenth = written.iter().map(|(_, file)| bytes(file)).sum::<u64>() / 10;

        let (cached, mut deleted) =
            (Vec::from_iter(written.extract_if(.., |(path, _)| path.starts_with(caches))), Vec::new());
        if cached.iter().map(|(_, file)| bytes(file)).sum::<u64>() > tenth {
            self.undo_caches(cached);
            deleted.push("its additions to the package caches".to_owned());
        }
        let tracked = unignored(tree);
        let files = written.into_iter().filter(|(_, file)| !file.is_dir());
        let files =
            files.map(|(path, file)| WrittenFile { is_tracked: tracked.contains(&path), bytes: bytes(&file), path });
        for path in files_to_delete(files.collect(), tenth) {
            // Without its large files, a folder like `node_modules` would look installed and be broken. So it goes whole.
            let ignored = path.ancestors().take_while(|it| it.starts_with(tree) && !tracked.contains(*it)).last();
            let path = ignored.unwrap_or(&path);
            if path.symlink_metadata().is_ok() && disk::delete(path).is_ok() {
                deleted.push(self.folders.name_of(path));
            }
        }
        if deleted.len() > MOST_NAMED {
            let more = deleted.drain(MOST_NAMED..).len();
            deleted.push(format!("and {more} more"));
        }
        deleted
    }

    /// With only some of a package's files gone, a cache would be corrupt.
    fn undo_caches(&self, written: Vec<(PathBuf, Metadata)>) {
        let caches = &self.folders.caches;
        if !self.folders.are_caches_shared {
            return drop(disk::delete(caches));
        }
        let is_new = |file: &Metadata| !file.is_dir() || file.created().is_ok_and(|at| at >= self.since);
        for (path, _) in written.iter().filter(|(path, file)| is_new(file) && path.parent() != Some(caches)) {
            let _ = disk::delete(path);
        }
    }
}

impl Folders {
    fn all(&self) -> [&PathBuf; 4] {
        [&self.tree, &self.caches, &self.home, &self.tmp]
    }

    fn name_of(&self, path: &Path) -> String {
        let within = |(folder, name): (&PathBuf, &str)| Some(Path::new(name).join(path.strip_prefix(folder).ok()?));
        let name = [(&self.tree, ""), (&self.home, "~"), (&self.tmp, "$TMPDIR")].into_iter().find_map(within);
        name.unwrap_or_default().display().to_string()
    }
}

fn free_space(folder: &Path) -> Option<DiskSpace> {
    statvfs(folder).ok().map(|space| DiskSpace { bytes: space.f_bavail * space.f_frsize, files: space.f_favail })
}

/// Its share of the disk. A file's links divide that among them.
fn size(file: &Metadata) -> u64 {
    file.blocks() * 512 / file.nlink().max(1)
}

/// Calls `visit` for each entry below `top` that has changed since `since`. No link is followed.
fn each_written(top: &Path, since: SystemTime, visit: &mut impl FnMut(PathBuf, &Metadata)) -> io::Result<()> {
    let mut waiting = vec![top.to_owned()];
    while let Some(folder) = waiting.pop() {
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            entries => entries?,
        };
        for entry in entries.flatten() {
            let found = match entry.metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                found => found?,
            };
            waiting.extend(found.is_dir().then(|| entry.path()));
            // Unlike the time of the last write, a process cannot set this one.
            let changed = Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
            if SystemTime::UNIX_EPOCH + changed >= since {
                visit(entry.path(), &found);
            }
        }
    }
    Ok(())
}

/// The files in `tree` that git would commit, and git's own.
fn unignored(tree: &Path) -> HashSet<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(tree);
    walk.standard_filters(false).git_ignore(true).require_git(false);
    walk.build().flatten().map(ignore::DirEntry::into_path).collect()
}
