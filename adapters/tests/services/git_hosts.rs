//! The promises that every git host keeps.

use std::sync::Arc;

use caf_adapters::local::Local;
use caf_domain::{CommentId, CommitId, CommitStatus, PullThread, Thread};
use caf_fixtures::contracts::git_host::{Driver, People};
use caf_fixtures::repo::Repo;
use caf_fixtures::services::github::WRITER;
use caf_ports::GitHost;

use crate::{World, shop};

mod github {
    caf_fixtures::git_host_contract!(crate::World::new(), with people);
}

mod local {
    caf_fixtures::git_host_contract!(super::LocalHost::new());
}

impl Driver for World {
    fn host(&self) -> &dyn GitHost {
        &self.github
    }

    fn push(&self, branch: &str) -> CommitId {
        self.repo.push(branch, &[("export.txt", "row\n")])
    }

    fn say(&self, pull: u64, body: &str) {
        self.fakes.github.comment(pull, body, WRITER);
    }

    fn status(&self) -> Option<CommitStatus> {
        let set = self.fakes.github.statuses().pop()?;
        assert!(["success", "failure"].contains(&&*set.state), "{}", set.state);
        let (commit, passed) = (set.commit.parse().unwrap(), set.state == "success");
        Some(CommitStatus { commit, context: set.context, passed, description: set.description })
    }
}

impl People for World {
    fn close(&self, pull: u64) {
        self.fakes.github.close(pull, WRITER);
    }

    fn start_thread(&self, pull: u64, body: &str) -> CommentId {
        CommentId(self.fakes.github.comment_inline(pull, "export.txt", body, WRITER).to_string())
    }

    fn resolve(&self, root: &CommentId) {
        self.fakes.github.resolve(root.0.parse().unwrap());
    }
}

pub struct LocalHost {
    pub local: Local,
    pub repo: Arc<Repo>,
}

impl LocalHost {
    pub fn new() -> Self {
        let repo = Arc::new(Repo::new());
        let branches = repo.clone();
        Self { local: Local::new(move |branch| branches.head(branch)), repo }
    }
}

impl Driver for LocalHost {
    fn host(&self) -> &dyn GitHost {
        &self.local
    }

    fn push(&self, branch: &str) -> CommitId {
        self.repo.push(branch, &[("export.txt", "row\n")])
    }

    fn say(&self, pull: u64, body: &str) {
        self.local.say(Thread::Pull(PullThread::conversation(&shop(), pull)), body);
    }

    fn status(&self) -> Option<CommitStatus> {
        self.local.status()
    }
}
