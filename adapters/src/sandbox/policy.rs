//! The paths that are open to a confined process. All others are closed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

/// Writing includes reading, and reading includes running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Permit {
    Read,
    Write,
}

#[derive(Debug, Clone, Default)]
pub(super) struct PathPolicy {
    /// By canonical path. Each permit also covers everything below its path.
    permits: BTreeMap<PathBuf, Permit>,
    /// The symbolic links on the way to those paths, with their targets.
    links: BTreeMap<PathBuf, PathBuf>,
    /// Paths that are read-only although a folder above them is writable. Landlock cannot enforce that.
    sealed: Vec<PathBuf>,
    /// The folders that a process sees at another path, with that path. Only bubblewrap can do that.
    moved: BTreeMap<PathBuf, PathBuf>,
}

impl PathPolicy {
    pub fn allow(&mut self, path: &Path, permit: Permit) -> io::Result<()> {
        let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
        let real = path.canonicalize().map_err(named)?;
        if real != path {
            self.note_links(&std::path::absolute(path)?)?;
        }
        let held = self.permits.entry(real).or_insert(permit);
        *held = permit.max(*held);
        Ok(())
    }

    /// Opens `path`, and shows it at `seen`.
    pub fn allow_at(&mut self, path: &Path, seen: &Path, permit: Permit) -> io::Result<()> {
        self.allow(path, permit)?;
        let real = path.canonicalize()?;
        if real != seen {
            self.moved.insert(real, seen.to_owned());
        }
        Ok(())
    }

    /// Where a process finds the real path `path`.
    pub fn as_seen(&self, path: &Path) -> PathBuf {
        let moved =
            |(real, seen): (&PathBuf, &PathBuf)| Some(seen.iter().chain(path.strip_prefix(real).ok()?).collect());
        self.moved.iter().rev().find_map(moved).unwrap_or_else(|| path.to_owned())
    }

    pub fn allow_if_present(&mut self, path: &Path, permit: Permit) {
        let _ = self.allow(path, permit);
    }

    /// Opens `path`, if it is present, for reading alone.
    pub fn seal(&mut self, path: &Path) {
        self.allow_if_present(path, Permit::Read);
        self.sealed.extend(path.canonicalize());
    }

    /// Makes a program runnable without exposing its folder. Opens only its file, or the `node_modules` that holds it.
    pub fn allow_program(&mut self, program: &Path) -> io::Result<()> {
        self.allow(program, Permit::Read)?;
        match program.canonicalize()?.ancestors().filter(|dir| dir.ends_with("node_modules")).last() {
            Some(packages) => self.allow(packages, Permit::Read),
            None => Ok(()),
        }
    }

    /// The permits, parents first. One that a parent already covers is left out, unless it is sealed or moved.
    pub fn permits(&self) -> impl Iterator<Item = (&Path, Permit)> {
        let covered = |path: &Path, permit| path.ancestors().skip(1).any(|dir| self.permits.get(dir) >= Some(&permit));
        let all = self.permits.iter().map(|(path, permit)| (path.as_path(), *permit));
        let stands_apart = |path: &Path| self.sealed.iter().chain(self.moved.keys()).any(|apart| apart == path);
        all.filter(move |(path, permit)| !covered(path, *permit) || stands_apart(path))
    }

    /// The links that lie outside every open folder, with their targets.
    pub fn outer_links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.links.iter().filter(|(link, _)| !self.is_in_open_folder(link))
    }

    /// Drops the permits and links that an open folder already covers, so that each launch has fewer to process.
    pub fn simplify(&mut self) {
        self.links = self.outer_links().map(|(link, target)| (link.clone(), target.clone())).collect();
        self.permits = self.permits().map(|(path, permit)| (path.to_owned(), permit)).collect();
    }

    /// Whether the real path `path` can be read.
    pub fn is_open(&self, path: &Path) -> bool {
        path.ancestors().any(|dir| self.permits.contains_key(dir))
    }

    pub fn is_in_open_folder(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| self.is_open(folder))
    }

    /// The open path through which `path` can be read.
    pub fn opening(&self, path: &Path) -> Option<&Path> {
        real(path).ancestors().find_map(|dir| self.permits.get_key_value(dir)).map(|(open, _)| open.as_path())
    }

    /// Records the symlinks on the way to `path`. The recursion ends because `path` is known to resolve.
    fn note_links(&mut self, path: &Path) -> io::Result<()> {
        for step in path.ancestors() {
            if let (Ok(target), Some(parent), Some(name)) = (step.read_link(), step.parent(), step.file_name()) {
                let parent = parent.canonicalize()?;
                if self.links.insert(parent.join(name), target.clone()).is_none() {
                    self.note_links(&parent.join(target))?;
                }
            }
        }
        Ok(())
    }
}

/// `path` without links, even if its last parts do not exist yet.
pub(super) fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolved).unwrap_or(path)
}
