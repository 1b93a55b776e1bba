//! The promises that every tracker and every git host keeps.

use caf_domain::{CommentId, CommitId, CommitStatus, Issue, RepoName, TicketPhase};
use caf_fixtures::contracts::{git_host, tracker};
use caf_fixtures::services::Delivery;
use caf_fixtures::services::gitlab::{On, WRITER};
use caf_ports::{GitHost, Poller, Tracker, Webhook};

use super::{PULL, World, issue, shop, webhook};
use crate::MINUTE;
use crate::trackers::LABELS;

fn with_labels() -> World {
    let world = World::new();
    World { gitlab: world.gitlab.with_labels(LABELS.map(|(phase, name)| (phase, name.into())).into()), ..world }
}

mod as_tracker {
    caf_fixtures::tracker_contract!(super::with_labels);
}

mod as_git_host {
    caf_fixtures::git_host_contract!(super::World::new(), with people);
}

impl tracker::Driver for World {
    fn tracker(&self) -> &dyn Tracker {
        &self.gitlab
    }

    fn webhook(&self) -> Box<dyn Webhook> {
        Box::new(webhook())
    }

    fn poller(&self) -> Box<dyn Poller> {
        Box::new(self.poller())
    }

    fn open(&self, number: u64, title: &str, description: &str) -> Issue {
        self.fake.open_issue(number, title, description);
        issue(number)
    }

    /// A webhook dates a label only if the issue was quiet for the minute before. `polling` tests the other case.
    fn make_ready(&self, number: u64) -> Delivery {
        self.fakes.let_pass(MINUTE);
        self.fake.make_ready(number)
    }

    fn close(&self, number: u64) -> Delivery {
        self.fake.close(On::Issue(number), WRITER)
    }

    fn say(&self, number: u64, body: &str) {
        self.fake.comment(On::Issue(number), body, WRITER);
    }

    fn block(&self, number: u64, by: u64) {
        self.fake.block(number, by);
    }

    fn upload(&self, _number: u64, name: &str, bytes: &[u8]) -> String {
        self.fake.upload(name, bytes)
    }

    fn phases(&self, number: u64) -> Vec<TicketPhase> {
        let labels = self.fake.labels(number);
        labels.iter().filter_map(|label| Some(LABELS.iter().find(|(_, name)| name == label)?.0)).collect()
    }

    fn links(&self, _number: u64) -> Option<Vec<String>> {
        None
    }

    fn echoes(&self) -> Vec<Delivery> {
        self.fake.echoes()
    }
}

impl git_host::Driver for World {
    fn host(&self) -> &dyn GitHost {
        &self.gitlab
    }

    fn repo(&self) -> RepoName {
        shop()
    }

    fn push(&self, branch: &str) -> CommitId {
        self.repo.push(branch, &[("export.txt", "row\n")])
    }

    fn say(&self, pull: u64, body: &str) {
        self.fake.comment(On::MergeRequest(pull), body, WRITER);
    }

    fn status(&self) -> Option<CommitStatus> {
        let set = self.fake.statuses().pop()?;
        assert!(["success", "failed"].contains(&&*set.state), "{}", set.state);
        let (commit, passed) = (set.commit.parse().unwrap(), set.state == "success");
        Some(CommitStatus { commit, context: set.name, passed, description: set.description })
    }
}

impl git_host::People for World {
    fn close(&self, pull: u64) {
        self.fake.close(On::MergeRequest(pull), WRITER);
    }

    fn start_thread(&self, pull: u64, body: &str) -> CommentId {
        CommentId(self.fake.comment_inline(pull, "export.txt", body, WRITER).0.discussion)
    }

    fn resolve(&self, root: &CommentId) {
        self.fake.resolve(self.fake.notes(PULL).iter().find(|note| note.discussion == root.0).unwrap().id);
    }
}
