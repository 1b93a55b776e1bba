//! A commit graph. Ids are counted, so that they stay readable: `c00000n` is a commit.

use std::collections::{BTreeMap, BTreeSet};

use caf_domain::{Artifact, CodeId, CommitId, Snapshot, TaskFile, TaskFiles, TicketKey, Timestamp, Work};

pub type Files = BTreeMap<String, String>;

#[derive(PartialEq)]
pub struct Commit {
    pub parents: Vec<CommitId>,
    pub message: String,
    pub files: Files,
}

#[derive(Default)]
pub struct Graph {
    commits: Vec<Commit>,
    codes: Vec<Files>,
    /// Of the commits that CAF made.
    pub times: BTreeMap<CommitId, Timestamp>,
    /// The remote's.
    pub branches: BTreeMap<String, CommitId>,
}

fn intern<T: PartialEq>(all: &mut Vec<T>, letter: char, one: T) -> String {
    let index = all.iter().position(|known| *known == one).unwrap_or_else(|| {
        all.push(one);
        all.len() - 1
    });
    format!("{letter}{index:06}{:033}", 0)
}

pub fn differing(one: &Files, other: &Files) -> BTreeSet<String> {
    one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path)).cloned().collect()
}

pub fn put(files: &mut Files, path: &str, text: Option<&String>) {
    match text {
        Some(text) => files.insert(path.into(), text.clone()),
        None => files.remove(path),
    };
}

pub fn outside(folder: &str, files: &Files) -> Files {
    files
        .iter()
        .filter(|(path, _)| !path.starts_with(folder))
        .map(|(path, text)| (path.clone(), text.clone()))
        .collect()
}

impl Graph {
    pub fn add(&mut self, parents: &[&CommitId], message: &str, files: Files) -> CommitId {
        let commit = Commit { parents: parents.iter().copied().cloned().collect(), message: message.into(), files };
        intern(&mut self.commits, 'c', commit).parse().unwrap()
    }

    pub fn get(&self, id: &CommitId) -> &Commit {
        &self.commits[id.short()[1..].parse::<usize>().unwrap()]
    }

    pub fn files(&self, id: &CommitId) -> &Files {
        &self.get(id).files
    }

    /// The commit and all before it. A later one has a greater id.
    pub fn history(&self, id: &CommitId) -> BTreeSet<CommitId> {
        self.get(id).parents.iter().flat_map(|parent| self.history(parent)).chain([id.clone()]).collect()
    }

    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> CommitId {
        self.history(one).intersection(&self.history(other)).max().unwrap().clone()
    }

    pub fn is_pushed(&self, id: &CommitId) -> bool {
        self.branches.values().any(|tip| self.history(tip).contains(id))
    }

    /// The merged files, and the paths that conflict, which hold markers.
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> (Files, Vec<String>) {
        let (base, ours, theirs) = (self.files(&self.merge_base(ours, theirs)), self.files(ours), self.files(theirs));
        let (changed, mut merged) = (differing(base, theirs), ours.clone());
        let conflicts: Vec<_> = (&(&changed & &differing(base, ours)) & &differing(ours, theirs)).into_iter().collect();
        changed.iter().for_each(|path| put(&mut merged, path, theirs.get(path)));
        merged.extend(conflicts.iter().map(|path| (path.clone(), "<<<<<<< csv".into())));
        (merged, conflicts)
    }

    pub fn describe(&mut self, key: &TicketKey, [trusted, base, parent, head]: [&CommitId; 4]) -> Snapshot {
        let files = self.files(head);
        let task_file = |artifact: Artifact| {
            let text = files.get(&artifact.path(key))?;
            let fits = text.len() as u64 <= Artifact::MAX_BYTES;
            Some((artifact, if fits { TaskFile::Text(text.clone()) } else { TaskFile::TooLarge }))
        };
        let task_files = TaskFiles(Artifact::ALL.into_iter().filter_map(task_file).collect());
        let changed =
            differing(self.files(base), files).into_iter().filter(|path| !path.starts_with(".caf/")).collect();
        let code = outside(".caf/", files);
        let code: CodeId = intern(&mut self.codes, 'd', code).parse().unwrap();
        let [trusted, base, parent, head] = [trusted, base, parent, head].map(CommitId::clone);
        Snapshot { work: Work { trusted, base, parent, head, code }, files: task_files, changed }
    }
}
