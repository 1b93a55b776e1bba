//! Checks in a person's own folder, where there is no base and CAF changes nothing.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use caf_domain::{Failure, Files, Layout, Side, Sources, UniqueId, Work};
use caf_ports::{CheckTrees, PathFilter, Result, Site, async_trait};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::disk::{self, MAX_REWRITTEN, TASK_FOLDERS, texts};

/// [`CheckTrees`] for a folder as it is. That folder serves as both base and change, whatever the [`Work`].
pub struct InPlace {
    site: Site,
    /// Each file as [`CheckTrees::sources`] last found it.
    found: Mutex<Fingerprints>,
}

type Fingerprints = BTreeMap<PathBuf, Option<u64>>;

impl InPlace {
    pub fn new(mut site: Site) -> Self {
        site.is_persons_own = true;
        Self { site, found: Mutex::default() }
    }

    /// Works in a copy of the folder, inside the site's scratch folder, and leaves the folder itself read-only. That
    /// keeps its `.git` safe under Landlock, which cannot close a part of a writable folder. It blocks.
    pub fn in_copy(mut site: Site) -> io::Result<Self> {
        let (original, copy) = (site.root.canonicalize()?, site.scratch.join("repo"));
        let names = disk::children(&original).into_iter().filter_map(|path| Some(path.file_name()?.to_owned()));
        disk::copy::merge(&original, &copy, &Vec::from_iter(names.filter(|name| name != ".git")))?;
        std::os::unix::fs::symlink(original.join(".git"), copy.join(".git"))?;
        site.readable.push(original);
        site.root = copy;
        Ok(Self::new(site))
    }
}

#[async_trait]
impl CheckTrees for InPlace {
    async fn sources(&self, _: &Work, wanted: PathFilter) -> Result<Sources> {
        let root = self.site.root.clone();
        let (files, found) = spawn_blocking(move || read(&root, &*wanted)).await.map_err(Failure::crashed)?;
        *self.found.lock().await = found;
        Ok(Sources { base: files.clone(), change: files, changed: Default::default() })
    }

    async fn lay(&self, _: &Work, _: Side, _: &Layout, _: bool) -> Result<Site> {
        Ok(self.site.clone())
    }

    async fn rewritten(&self, _: Side) -> Result<Vec<String>> {
        let (root, found) = (self.site.root.clone(), self.found.lock().await.clone());
        let compare = move || {
            let changed = found.iter().filter(|(path, before)| fingerprint(&root, path) != **before);
            changed.take(MAX_REWRITTEN).map(|(path, _)| path.display().to_string()).collect()
        };
        spawn_blocking(compare).await.map_err(Failure::crashed)
    }

    async fn recall(&self, _: UniqueId) -> Option<Vec<u8>> {
        None
    }

    async fn remember(&self, _: UniqueId, _: Vec<u8>) {}
}

fn read(root: &Path, wanted: &dyn Fn(&str) -> bool) -> (Files, Fingerprints) {
    let tasks = root.join(TASK_FOLDERS);
    let mut walk = ignore::WalkBuilder::new(root);
    // Only git's rules count: hidden files are sources, and `.ignore` is for search tools.
    walk.hidden(false).ignore(false).filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != tasks);

    let (mut files, mut found, mut sized) = (Files::default(), Fingerprints::new(), Vec::new());
    for entry in walk.build().flatten() {
        let (Ok(path), Ok(metadata)) = (entry.path().strip_prefix(root), entry.metadata()) else { continue };
        if metadata.is_file() || metadata.is_symlink() {
            let name = path.to_string_lossy().into_owned();
            if metadata.is_file() && wanted(&name) {
                sized.push((metadata.len(), name.clone()));
            }
            files.paths.insert(name);
            found.insert(path.to_owned(), fingerprint(root, path));
        }
    }
    let text = |name: String| fs::read_to_string(root.join(&name)).ok().map(|text| (name, text));
    files.texts = texts::within_bounds(sized).filter_map(text).collect();
    (files, found)
}

/// A hash of a file's content or a link's target. `None` for all else, and for what cannot be read.
fn fingerprint(root: &Path, path: &Path) -> Option<u64> {
    let (mut hasher, place) = (DefaultHasher::new(), root.join(path));
    match disk::look(root, path)? {
        found if found.is_symlink() => place.read_link().ok()?.hash(&mut hasher),
        found if found.is_file() => hash_file(&place, &mut hasher).ok()?,
        _ => return None,
    }
    Some(hasher.finish())
}

fn hash_file(path: &Path, hasher: &mut impl Hasher) -> io::Result<()> {
    let mut file = BufReader::new(File::open(path)?);
    while let piece @ [_, ..] = file.fill_buf()? {
        let length = piece.len();
        hasher.write(piece);
        file.consume(length);
    }
    Ok(())
}
