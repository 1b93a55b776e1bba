//! A project's folder: its checkouts, which run has each, and their deletion.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use caf_domain::{TicketKey, UniqueId};

use super::files::{self, at, children};
use super::lock::{Lock, wait_for};
use crate::disk::temporary;

/// How long a dead worker's agent may take to be killed.
const REAPING: Duration = Duration::from_secs(2);

/// A checkout that neither a run nor the free list has named for this long was left by a killed worker.
const UNNAMED_FOR: Duration = Duration::from_mins(1);

/// A project's folder. Whatever else is in it is not ours, and is left alone.
#[derive(Clone)]
pub struct Folder(PathBuf);

/// The folder of one checkout.
#[derive(Clone)]
pub struct Slot(PathBuf);

/// A checkout, locked until this is dropped.
pub struct Held {
    pub slot: Slot,
    _lock: Lock,
}

impl Slot {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// A path in the part of the checkout that is deleted when its run ends.
    pub fn of_run(&self, name: &str) -> PathBuf {
        self.path("run").join(name)
    }

    pub fn busy_lock(&self) -> PathBuf {
        self.path("busy")
    }

    /// The file that names the commit of a spare checkout, until a run takes that.
    pub fn spare_mark(&self) -> PathBuf {
        self.path("spare")
    }

    /// This file exists once a run has left the checkout to the next, in `persistent` mode.
    pub fn reuse_mark(&self) -> PathBuf {
        self.path("reused")
    }

    pub fn key(&self) -> Option<TicketKey> {
        fs::read_to_string(self.of_run("key")).ok()?.parse().ok()
    }

    fn id(&self) -> &Path {
        Path::new(self.0.file_name().unwrap_or_default())
    }

    /// Locks it. `None` if it is already locked, a process still runs in it, or it was deleted.
    fn hold(&self) -> io::Result<Option<Held>> {
        let attempt = || {
            let Some(lock) = Lock::exclusive(&self.path("held"))? else { return Ok(None) };
            Ok(Lock::exclusive(&self.busy_lock())?.map(|_| Held { slot: Self(self.0.clone()), _lock: lock }))
        };
        attempt().or_else(|error: io::Error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })
    }

    fn last_used(&self) -> Option<SystemTime> {
        fs::metadata(&self.0).and_then(|folder| folder.modified()).ok()
    }

    pub fn touch(&self) {
        let _ = File::open(&self.0).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        files::make_dirs(path)?;
        // Sandboxes and git both go by real paths.
        Ok(Self(path.canonicalize().map_err(at(path))?))
    }

    pub fn mirrors(&self) -> PathBuf {
        self.0.join("mirrors")
    }

    pub fn submodule_mirrors(&self) -> PathBuf {
        self.0.join("submodules")
    }

    pub fn caches(&self) -> PathBuf {
        self.0.join("shared-caches")
    }

    pub fn kept(&self) -> PathBuf {
        self.0.join("kept")
    }

    pub fn remembered(&self) -> PathBuf {
        self.0.join("remembered")
    }

    pub fn all_mirrors(&self) -> Vec<PathBuf> {
        [children(&self.mirrors()), children(&self.submodule_mirrors())].concat()
    }

    fn free(&self) -> PathBuf {
        self.0.join("free")
    }

    fn claims(&self, run: UniqueId) -> PathBuf {
        self.0.join("runs").join(run.to_string())
    }

    /// The checkouts named in the folder `list`, the one last used first.
    fn listed(&self, list: &Path) -> Vec<Slot> {
        let slot = |entry: &PathBuf| Some(Slot(self.0.join("checkouts").join(entry.file_name()?)));
        let mut slots: Vec<_> = children(list).iter().filter_map(slot).filter(|slot| slot.0.exists()).collect();
        slots.sort_by_cached_key(|slot| std::cmp::Reverse(slot.last_used()));
        slots
    }

    /// The free checkouts that a run may have. Only in `persistent` mode may another run have used them.
    fn available(&self, persistent: bool) -> impl Iterator<Item = Slot> + use<> {
        self.listed(&self.free()).into_iter().filter(move |slot| persistent || slot.spare_mark().exists())
    }

    pub fn has_spare(&self) -> bool {
        self.available(false).next().is_some()
    }

    /// The run's own checkout if nothing runs in it, else a free one, else a new one.
    pub async fn claim(&self, key: &TicketKey, run: UniqueId, persistent: bool) -> io::Result<Held> {
        let claims = self.claims(run);
        if let Some(own) = self.listed(&claims).into_iter().next()
            && let Some(held) = wait_for(REAPING, || own.hold()).await?
        {
            return Ok(held);
        }
        let held = match self.take_free(persistent)? {
            Some(held) => held,
            None => self.create()?,
        };
        if !held.slot.spare_mark().exists() {
            self.throw_away(&held.slot.path("run"))?;
        }
        files::publish(&held.slot.of_run("key"), key.as_str())?;
        files::publish(&claims.join(held.slot.id()), "")?;
        Ok(held)
    }

    fn take_free(&self, persistent: bool) -> io::Result<Option<Held>> {
        for slot in self.available(persistent) {
            // If two runs race for it, the one that deletes its `free` marker wins.
            if let Some(held) = slot.hold()?
                && fs::remove_file(self.free().join(slot.id())).is_ok()
            {
                return Ok(Some(held));
            }
        }
        Ok(None)
    }

    pub fn create(&self) -> io::Result<Held> {
        let slot = Slot(self.0.join("checkouts").join(files::random_name()));
        files::make_dirs(&slot.0)?;
        slot.hold()?.ok_or_else(|| io::Error::other(format!("{} was taken as it was made", slot.0.display())))
    }

    pub fn offer(&self, slot: &Slot) -> io::Result<()> {
        files::publish(&self.free().join(slot.id()), "")
    }

    pub fn destroy(&self, slot: &Slot) -> io::Result<()> {
        self.throw_away(&slot.0)
    }

    /// Ends a run's claims. In `persistent` mode the one that it used last is kept for reuse. Any other has the
    /// unfinished work of a worker that lost the run.
    pub fn release(&self, run: UniqueId, persistent: bool) -> io::Result<()> {
        let claims = self.claims(run);
        let slots = self.listed(&claims);
        // Do this first, so that a repeated call cannot free a checkout that another run has taken since.
        files::delete(&claims)?;
        for (age, slot) in slots.iter().enumerate() {
            if let Some(key) = slot.key() {
                self.all_mirrors().iter().try_for_each(|dir| files::delete(&super::mirror::pins(dir, &key)))?;
            }
            warn_of_residue(slot);
            if persistent && age == 0 {
                self.throw_away(&slot.path("run"))?;
                files::publish(&slot.reuse_mark(), "")?;
                self.offer(slot)?;
            } else {
                self.destroy(slot)?;
            }
        }
        Ok(())
    }

    /// The tickets that have a checkout.
    pub fn tickets(&self) -> Vec<TicketKey> {
        self.listed(&self.0.join("checkouts")).iter().filter_map(Slot::key).collect()
    }

    /// Deletes the idle checkouts that were last used before `before`, or that no list names. Gives the tickets of
    /// those that remain.
    pub fn prune(&self, before: SystemTime) -> io::Result<Vec<TicketKey>> {
        let lists: Vec<_> = children(&self.0.join("runs")).into_iter().chain([self.free()]).collect();
        let mut live = Vec::new();
        for slot in self.listed(&self.0.join("checkouts")) {
            let is_named = lists.iter().any(|list| list.join(slot.id()).exists());
            let before = if is_named { before } else { before.max(SystemTime::now() - UNNAMED_FOR) };
            let held = if slot.last_used().is_some_and(|used| used < before) { slot.hold()? } else { None };
            match held {
                Some(_held) => {
                    warn_of_residue(&slot);
                    self.move_to_trash(&slot.0)?;
                }
                None => live.extend(slot.key()),
            }
        }
        for list in lists {
            let is_dead = |mark: &PathBuf| {
                let is_old = mark.metadata().and_then(|it| it.modified()).is_ok_and(|made| made < before);
                is_old && mark.file_name().is_some_and(|id| !self.0.join("checkouts").join(id).exists())
            };
            let dead: Vec<_> = children(&list).into_iter().filter(is_dead).collect();
            dead.iter().try_for_each(|mark| files::delete(mark))?;
            if !dead.is_empty() {
                // This removes the folder only if it is empty.
                let _ = fs::remove_dir(&list);
            }
        }
        super::kept::prune(&self.kept())?;
        self.empty_trash()?;
        Ok(live)
    }

    fn empty_trash(&self) -> io::Result<()> {
        temporary::delete_orphans();
        let outcomes: Vec<_> = children(&self.0.join("trash")).iter().map(|path| files::delete(path)).collect();
        outcomes.into_iter().collect()
    }

    /// Gets `path` out of the way at once, and deletes it in the background, with the temporary folders that it owned.
    /// Whatever an earlier process left in the trash goes too.
    pub fn throw_away(&self, path: &Path) -> io::Result<()> {
        if self.move_to_trash(path)?.is_some() {
            let folder = self.clone();
            tokio::task::spawn_blocking(move || folder.empty_trash());
        }
        Ok(())
    }

    fn move_to_trash(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        files::make_dirs(&self.0.join("trash"))?;
        let trash = self.0.join("trash").join(files::random_name());
        match fs::rename(path, &trash) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            result => result.map(|()| Some(trash)).map_err(at(path)),
        }
    }
}

fn warn_of_residue(slot: &Slot) {
    if super::turn::is_unfinished(slot) {
        let ticket = slot.key().map(|key| key.to_string());
        tracing::warn!(ticket, checkout = %slot.0.display(), "dropping the changes of an agent that was cut off");
    }
}
