//! The promises that every workspace keeps.

use caf_domain::{CommitId, Project};
use caf_fixtures::contracts::checkout::{Driver, MACHINES};
use caf_fixtures::repo::{Repo, git, write};
use caf_ports::{Site, Workspace};

use crate::support::{Machine, SECRET};

caf_fixtures::checkout_contract!(RealGit::new());

struct RealGit {
    machines: [Machine; MACHINES],
    repo: Repo,
}

impl RealGit {
    fn new() -> Self {
        let repo = Repo::new();
        Self { machines: std::array::from_fn(|_| Machine::new(&repo)), repo }
    }
}

impl Driver for RealGit {
    fn project(&self) -> Project {
        self.repo.project()
    }

    fn machine(&self, number: usize) -> &dyn Workspace {
        &self.machines[number].git
    }

    fn credential(&self) -> &str {
        SECRET
    }

    fn push(&self, branch: &str, files: &[(&str, &str)]) -> CommitId {
        self.repo.push(branch, files)
    }

    fn delete_branch(&self, branch: &str) {
        git(&self.repo.remote(), &["branch", "-D", branch]);
    }

    fn rewind(&self, branch: &str, to: &CommitId) {
        git(&self.repo.remote(), &["update-ref", &format!("refs/heads/{branch}"), to.as_str()]);
    }

    fn tip(&self, branch: &str) -> Option<CommitId> {
        self.repo.head(branch)
    }

    fn parents(&self, commit: &CommitId) -> Vec<CommitId> {
        let parents = git(&self.repo.remote(), &["log", "-1", "--format=%P", commit.as_str()]);
        parents.split_whitespace().map(|id| id.parse().unwrap()).collect()
    }

    fn write(&self, site: &Site, path: &str, text: &str) {
        write(&site.root, path, text);
    }

    fn file(&self, site: &Site, path: &str) -> Option<String> {
        std::fs::read_to_string(site.root.join(path)).ok()
    }
}
