//! Finds and reads the reports in which a command gives its results for single tests.
//!
//! The command wrote them, so no link is followed, only plain files are opened, and their size is bounded.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use caf_domain::runners::{self, Channel, NoResult, Place, TestResults};
use caf_domain::{CommandOutput, Redactor, ReportSource};
use caf_ports::Site;
use glob::{MatchOptions, Pattern};

use super::{PrivateHome, scrub};
use crate::disk;

/// The report of one command. Its calls block.
pub(super) struct Report {
    source: ReportSource,
    /// The checkout's real path.
    root: PathBuf,
    /// Where a runner's report is.
    file: PathBuf,
    /// The file that gets the command's output, if the output is itself the report.
    spool: Option<io::Result<BufWriter<File>>>,
    spooled: u64,
    /// The files that already matched the JUnit globs, with the time of their last change.
    stale: BTreeMap<PathBuf, Option<SystemTime>>,
}

impl Report {
    /// Call it before the command runs, since earlier JUnit files must not pass for this command's.
    pub fn prepare(source: ReportSource, site: &Site, home: &PrivateHome) -> io::Result<Self> {
        let (root, mut stale) = (site.root.clone(), BTreeMap::new());
        let (mut file, mut spool) = (home.path().join("report"), None);
        match &source {
            ReportSource::Runner { suite, .. } if suite.channel() == Channel::Output => {
                file = home.dir().join("output");
                spool = Some(Ok(BufWriter::new(File::create_new(&file)?)));
            }
            ReportSource::Runner { .. } => {}
            // Delete old reports: Gradle skips a test whose report still exists.
            ReportSource::JUnit { globs } if site.is_for_checks => {
                matching(&root, globs).iter().try_for_each(|path| disk::delete(path))?;
            }
            // Nothing is deleted in a person's own checkout.
            ReportSource::JUnit { globs } => {
                stale.extend(matching(&root, globs).iter().map(|path| (path.clone(), modified(path))));
            }
        }
        Ok(Self { source, root, file, spool, spooled: 0, stale })
    }

    /// The file that the runner is to write, if it writes one.
    pub fn file_to_write(&self) -> Option<&Path> {
        (matches!(self.source, ReportSource::Runner { .. }) && self.spool.is_none()).then_some(&self.file)
    }

    /// Takes the next piece of the command's output.
    pub fn hear(&mut self, bytes: &[u8]) {
        // Stop writing once past the limit: the report is then refused anyway.
        if let Some(Ok(spool)) = &mut self.spool
            && self.spooled <= CommandOutput::MAX_REPORT_BYTES
        {
            self.spooled += bytes.len() as u64;
            if let Err(error) = spool.write_all(bytes) {
                self.spool = Some(Err(error));
            }
        }
    }

    /// Call it once the command is dead. `seen_root` is the checkout's path as the command saw it.
    pub fn read(self, seen_root: &str, redactor: &Redactor) -> Option<Result<TestResults, NoResult>> {
        let open = |path: &Path| Ok(scrub::redacted(open_plain(path).map_err(unreadable)?, redactor));
        match &self.source {
            ReportSource::Runner { suite, dir } => Some((|| {
                self.spool.map_or(Ok(()), |spool| spool?.flush()).map_err(unreadable)?;
                vet([&self.file])?;
                suite.read(&mut open(&self.file)?, &Place { root: seen_root, dir })
            })()),
            ReportSource::JUnit { globs } => {
                let mut files = matching(&self.root, globs);
                files.retain(|path| self.stale.get(path) != Some(&modified(path)));
                if files.is_empty() {
                    return None;
                }
                let (place, mut results) = (Place { root: seen_root, dir: "" }, TestResults::default());
                let read = |path: &PathBuf| runners::read_junit(&mut open(path)?, &place, &mut results);
                Some(vet(&files).and_then(|()| files.iter().try_for_each(read)).map(|()| results))
            }
        }
    }
}

/// Refuses what is not a plain file, and files that are too large together.
fn vet<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), NoResult> {
    let mut total = 0_u64;
    for path in files {
        let found = path.symlink_metadata().map_err(unreadable)?;
        if !found.is_file() {
            return Err(NoResult("the report is not a plain file".into()));
        }
        total = total.saturating_add(found.len());
    }
    if total > CommandOutput::MAX_REPORT_BYTES {
        return Err(NoResult(format!("the report is larger than {} MiB", CommandOutput::MAX_REPORT_BYTES >> 20)));
    }
    Ok(())
}

/// The flags guard against an escaped process that swaps the file after [`vet`] has checked it.
pub(super) fn open_plain(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|found| found.modified()).ok()
}

fn unreadable(error: io::Error) -> NoResult {
    NoResult(match error.kind() {
        ErrorKind::NotFound => NoResult::MISSING.into(),
        kind => format!("the report cannot be read: {kind}"),
    })
}

/// The entries below `root`, other than folders, that match `globs`. It follows no link, and skips `.git`.
fn matching(root: &Path, globs: &[String]) -> BTreeSet<PathBuf> {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let mut found = BTreeSet::new();
    for glob in globs {
        let glob: PathBuf = Path::new(glob).components().filter(|part| *part != Component::CurDir).collect();
        let Ok(pattern) = Pattern::new(&glob.to_string_lossy()) else { continue };
        // The walk follows directory listings from the root, so `..` in a glob matches nothing.
        let mut waiting = vec![PathBuf::new()];
        while let Some(folder) = waiting.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let path = folder.join(entry.file_name());
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    found.extend(pattern.matches_path_with(&path, options).then(|| entry.path()));
                } else if entry.file_name() != ".git" && may_hold_match(&path, &glob) {
                    waiting.push(path);
                }
            }
        }
    }
    found
}

fn may_hold_match(folder: &Path, glob: &Path) -> bool {
    let mut parts = glob.iter().map(|part| part.to_string_lossy());
    for name in folder {
        match parts.next() {
            Some(part) if part == "**" => return true,
            Some(part) if Pattern::new(&part).is_ok_and(|part| part.matches(&name.to_string_lossy())) => {}
            _ => return false,
        }
    }
    parts.next().is_some()
}
