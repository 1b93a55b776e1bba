//! The trackers and the git host.

use std::collections::BTreeMap;

use caf_domain::*;
use caf_ports::*;

use super::{Process, State};

/// Owns the token, so CAF's comments bear this name too.
pub const OWNER: &str = "owner";
pub const WRITER: &str = "ana";
/// Wrote the tickets, and may not write to the repository.
pub const AUTHOR: &str = "reporter";
pub const STRANGER: &str = "stranger";

pub struct Posted {
    pub thread: Thread,
    pub id: Option<UniqueId>,
    pub comment: Comment,
}

#[derive(Default)]
pub struct Host {
    /// It takes no comment.
    pub tracker_down: Option<TrackerName>,
    pub comments: Vec<Posted>,
    pub pulls: Vec<PullRequest>,
    /// When each of `pulls` was opened, or last changed by a person.
    pub changed: Vec<Timestamp>,
    pub closed_tickets: Vec<Issue>,
    pub reviews: Vec<(u64, UniqueId, NewReview)>,
    pub statuses: Vec<CommitStatus>,
    pub resolved: Vec<CommentId>,
    pub edited: BTreeMap<CommentId, Timestamp>,
    /// The texts of people's reviews.
    pub their_reviews: Vec<Comment>,
    pub acknowledged: Vec<CommentId>,
    /// The token's owner did not open the pull requests, and so may pass verdicts on them.
    pub takes_verdicts: bool,
    /// What a poll finds, each with its time.
    pub feed: Vec<(Timestamp, Trigger)>,
    pub last_id: u64,
    pub failed_jobs: Vec<FailedJob>,
    pub blockers: Vec<Blocker>,
    pub attachments: Vec<(&'static str, Result<Vec<u8>, String>)>,
    pub phases: Vec<TicketPhase>,
    /// People's pushes: when, to which branch, and from which tip.
    pub pushes: Vec<(Timestamp, String, CommitId)>,
}

pub fn is_progress(body: &str) -> bool {
    body.starts_with('🤖')
}

pub fn name(thread: &Thread) -> String {
    match thread {
        Thread::Issue(issue) => format!("the {} ticket", issue.tracker),
        Thread::Pull(PullThread { root: None, .. }) => "the pull request".into(),
        Thread::Pull(PullThread { root: Some(root), .. }) => format!("thread {root}"),
    }
}

impl State {
    pub fn add_comment(&mut self, thread: Thread, id: Option<UniqueId>, author: &str, body: &str) -> Comment {
        let voice = match id {
            Some(_) => Voice::Caf,
            None if author.ends_with("[bot]") => Voice::Bot,
            None => Voice::Person,
        };
        self.host.last_id += 1;
        let (number, at) = (CommentId(self.host.last_id.to_string()), self.now());
        let comment = Comment { id: number, author: author.into(), voice, body: body.into(), at };
        self.host.comments.push(Posted { thread, id, comment: comment.clone() });
        comment
    }

    pub fn pull(&mut self, number: u64) -> &mut PullRequest {
        let pull = self.host.pulls.iter_mut().find(|pull| pull.number == number).unwrap();
        pull.head_commit = self.graph.branches.get(&pull.head_branch).unwrap_or(&pull.head_commit).clone();
        pull
    }

    pub fn open_pull_of(&mut self, branch: &str) -> Option<PullRequest> {
        let number = self.host.pulls.iter().find(|pull| pull.open && pull.head_branch == branch)?.number;
        Some(self.pull(number).clone())
    }

    pub fn add_pull(&mut self, repo: &RepoName, new: NewPull) -> PullRequest {
        let number = 100 + self.host.pulls.len() as u64;
        self.host.changed.push(self.now());
        self.host.pulls.push(PullRequest {
            number,
            node_id: String::new(),
            url: format!("https://git.test/{repo}/pull/{number}"),
            title: new.title,
            body: new.body,
            open: true,
            draft: new.draft,
            head_commit: self.graph.branches[&new.head_branch].clone(),
            head_branch: new.head_branch,
            head_repo: Some(repo.clone()),
        });
        self.pull(number).clone()
    }

    fn in_thread(&self, thread: Thread) -> impl Iterator<Item = &Posted> {
        self.host.comments.iter().filter(move |posted| posted.thread == thread)
    }
}

pub struct Desk {
    pub process: Process,
    pub name: TrackerName,
}

#[async_trait]
impl Tracker for Desk {
    fn name(&self) -> TrackerName {
        self.name.clone()
    }

    fn dialect(&self) -> caf_domain::TrackerDialect {
        if self.name == TrackerName::GITHUB { caf_domain::TrackerDialect::OF_GIT_HOST } else { Default::default() }
    }

    async fn show_phase(&self, _: &Issue, phase: TicketPhase) -> Result<()> {
        self.process.write("show_phase", |state| state.host.phases.push(phase)).await
    }

    async fn state(&self, issue: &Issue) -> Result<IssueState> {
        self.process.read("is_closed", |state| IssueState::closed_if(state.host.closed_tickets.contains(issue))).await
    }

    async fn blockers(&self, _: &Issue) -> Result<Vec<Blocker>> {
        self.process.read("blockers", |state| state.host.blockers.clone()).await
    }

    async fn attachments(&self, _: &Issue, _: &str) -> Result<Vec<Attachment>> {
        let attachment = |(name, bytes): (&str, _)| Attachment { name: name.into(), bytes };
        self.process.read("attachments", |state| state.host.attachments.iter().cloned().map(attachment).collect()).await
    }
}

impl Desk {
    fn process(&self) -> &Process {
        &self.process
    }
}

impl Process {
    fn process(&self) -> &Self {
        self
    }
}

macro_rules! comments {
    ($port:ty, $place:ty, $thread:path) => {
        #[async_trait]
        impl Comments<$place> for $port {
            async fn list(&self, place: &$place) -> Result<Vec<Comment>> {
                let list = |state: &mut State| state.in_thread($thread(place.clone())).map(|it| it.comment.clone()).collect();
                self.process().read("list", list).await
            }

            async fn post(&self, place: &$place, id: UniqueId, body: &str) -> Result<CommentId> {
                let down = self.process().world.state().host.tracker_down.clone();
                if matches!($thread(place.clone()), Thread::Issue(issue) if Some(&issue.tracker) == down.as_ref()) {
                    return Err(Failure::transient("The key is revoked."));
                }
                let post = |state: &mut State| {
                    let thread = $thread(place.clone());
                    state.show(format!("CAF on {}", name(&thread)), body);
                    state.add_comment(thread, Some(id), OWNER, body).id
                };
                self.process().write("post", post).await
            }

            async fn find(&self, place: &$place, id: UniqueId) -> Result<Vec<CommentId>> {
                let find = |state: &mut State| {
                    let copies = state.in_thread($thread(place.clone())).filter(|posted| posted.id == Some(id));
                    copies.map(|posted| posted.comment.id.clone()).collect()
                };
                self.process().read("find", find).await
            }

            async fn edit(&self, _: &$place, comment: &CommentId, _: UniqueId, body: &str) -> Result<()> {
                let edit = |state: &mut State| {
                    state.show("CAF edits its comment".into(), body);
                    let found = state.host.comments.iter_mut().find(|posted| posted.comment.id == *comment);
                    found.map(|posted| posted.comment.body = body.into()).ok_or(Failure::refused("No such comment."))
                };
                self.process().write("edit", edit).await?
            }

            async fn delete(&self, _: &$place, comment: &CommentId) -> Result<()> {
                let delete = |state: &mut State| state.host.comments.retain(|posted| posted.comment.id != *comment);
                self.process().write("delete", delete).await
            }

            async fn is_writer(&self, place: &$place, person: &str) -> Result<bool> {
                let on_linear = matches!($thread(place.clone()), Thread::Issue(it) if it.tracker == TrackerName::LINEAR);
                self.process().read("is_writer", |_| on_linear || [OWNER, WRITER].contains(&person)).await
            }

            async fn acknowledge(&self, _: &$place, comment: &CommentId) -> Result<()> {
                self.process().write("acknowledge", |state| state.host.acknowledged.push(comment.clone())).await
            }
        }
    };
}

comments!(Desk, Issue, Thread::Issue);
comments!(Process, PullThread, Thread::Pull);

#[async_trait]
impl GitHost for Process {
    async fn pull(&self, _: &RepoName, number: u64) -> Result<PullRequest> {
        let pull = |state: &mut State| {
            let exists = state.host.pulls.iter().any(|pull| pull.number == number);
            exists.then(|| state.pull(number).clone()).ok_or(Failure::refused("No such pull request."))
        };
        self.read("pull", pull).await?
    }

    async fn former_tip(&self, _: &RepoName, branch: &str, at: Timestamp) -> Result<Option<CommitId>> {
        let tip = |state: &mut State| {
            state.host.pushes.iter().find(|(when, to, _)| *when > at && to == branch).map(|(.., from)| from.clone())
        };
        self.read("former_tip", tip).await
    }

    async fn find_pull(&self, _: &RepoName, branch: &str) -> Result<Option<PullRequest>> {
        self.read("find_pull", |state| state.open_pull_of(branch)).await
    }

    async fn has_had_pull(&self, _: &RepoName, branch: &str) -> Result<bool> {
        self.read("has_had_pull", |state| state.host.pulls.iter().any(|pull| pull.head_branch == branch)).await
    }

    async fn closed_pull(&self, _: &RepoName, branch: &str) -> Result<Option<ClosedPull>> {
        let find = |State { host, .. }: &mut State| {
            let (pull, at) =
                host.pulls.iter().zip(&host.changed).rfind(|(it, _)| !it.open && it.head_branch == branch)?;
            Some(ClosedPull { number: pull.number, merged: false, closed_at: *at })
        };
        self.read("closed_pull", find).await
    }

    async fn open_pull(&self, repo: &RepoName, new: &NewPull) -> Result<PullRequest> {
        let open = |state: &mut State| {
            if state.open_pull_of(&new.head_branch).is_some() {
                return Err(Failure::transient("The branch has a pull request already."));
            }
            if !state.graph.branches.contains_key(&new.head_branch) {
                return Err(Failure::refused("No such branch."));
            }
            let pull = state.add_pull(repo, new.clone());
            state.show(format!("CAF opens {} \"{}\"", if new.draft { "Draft" } else { "ready" }, new.title), &new.body);
            state.audit_pull(&new.head_branch);
            Ok(pull)
        };
        self.write("open_pull", open).await?
    }

    async fn set_body(&self, _: &RepoName, number: u64, body: &str) -> Result<()> {
        let set = |state: &mut State| {
            state.show("CAF rewrites the pull request".into(), body);
            state.pull(number).body = body.into();
        };
        self.write("set_body", set).await
    }

    async fn set_draft(&self, _: &RepoName, pull: &PullRequest, draft: bool) -> Result<()> {
        let set = |state: &mut State| {
            state.log(format!("CAF marks it {}", if draft { "Draft" } else { "ready" }));
            state.pull(pull.number).draft = draft;
            state.audit_pull(&pull.head_branch);
        };
        self.write("set_draft", set).await
    }

    async fn set_status(&self, _: &RepoName, status: &CommitStatus) -> Result<()> {
        let set = |state: &mut State| {
            let sign = if status.passed { "success" } else { "failure" };
            state.log(format!("{} on {}: {sign}, {}", status.context, status.commit.short(), status.description));
            state.host.statuses.push(status.clone());
        };
        self.write("set_status", set).await
    }

    async fn review_threads(&self, _: &RepoName, number: u64) -> Result<Vec<ReviewThread>> {
        let thread = |state: &State, first: &Posted| {
            let Thread::Pull(PullThread { number: of, root: Some(root), .. }) = &first.thread else { return None };
            (*of == number && *root == first.comment.id).then(|| ReviewThread {
                root: root.clone(),
                path: "src/export".into(),
                start_line: None,
                line: Some(1),
                edited: state.host.edited.clone(),
                diff_hunk: "@@ -0,0 +1 @@\n+csv".into(),
                resolved: state.host.resolved.contains(root),
                comments: state.in_thread(first.thread.clone()).map(|posted| posted.comment.clone()).collect(),
            })
        };
        self.read("review_threads", |state| state.host.comments.iter().filter_map(|it| thread(state, it)).collect())
            .await
    }

    async fn reviews(&self, _: &RepoName, _: u64) -> Result<Vec<Comment>> {
        self.read("reviews", |state| state.host.their_reviews.clone()).await
    }

    async fn submit_review(&self, _: &RepoName, number: u64, id: UniqueId, review: &NewReview) -> Result<Submitted> {
        let submit = |state: &mut State| {
            if review.kind != ReviewKind::Comment && !state.host.takes_verdicts {
                return Submitted::OwnPullRequest;
            }
            state.show(format!("CAF reviews {} as {:?}", review.commit.short(), review.kind), &review.body);
            state.host.reviews.push((number, id, review.clone()));
            Submitted::Posted
        };
        self.write("submit_review", submit).await
    }

    async fn failed_jobs(&self, _: &RepoName, _: &CommitId) -> Result<Vec<FailedJob>> {
        self.read("failed_jobs", |state| state.host.failed_jobs.clone()).await
    }

    async fn has_review(&self, _: &RepoName, _: u64, id: UniqueId) -> Result<bool> {
        self.read("has_review", |state| state.host.reviews.iter().any(|(_, posted, _)| *posted == id)).await
    }
}

/// It reports everything again at each poll.
#[async_trait]
impl Poller for Process {
    fn name(&self) -> String {
        "feed".into()
    }

    async fn poll(&self, since: Timestamp, _: Option<String>) -> Result<Polled> {
        let poll = |state: &mut State| {
            let triggers = state.host.feed.iter().filter(|(at, _)| *at >= since).map(|(_, it)| it.clone()).collect();
            Polled { triggers, cursor: String::new() }
        };
        self.read("poll", poll).await
    }
}

/// Holds this git host to the same promises as the real ones.
mod contract {
    use std::time::Duration;

    use caf_fixtures::contracts::git_host::{Driver, People};

    use super::*;
    use crate::world::{World, project};

    caf_fixtures::git_host_contract!(Process::new(&World::unstaffed(|_| {}), 0), with people);

    impl Driver for Process {
        fn host(&self) -> &dyn GitHost {
            self
        }

        fn push(&self, branch: &str) -> CommitId {
            let mut state = self.world.state();
            state.commit_by_hand(branch, "src/export", "csv");
            state.graph.branches[branch].clone()
        }

        /// The clock moves before and after it, so that no two comments have the same time.
        fn say(&self, pull: u64, body: &str) {
            let thread = Thread::Pull(PullThread::conversation(&project().repo, pull));
            self.world.skip(Duration::from_secs(1));
            self.world.state().add_comment(thread, None, WRITER, body);
            self.world.skip(Duration::from_secs(1));
        }

        fn status(&self) -> Option<CommitStatus> {
            self.world.state().host.statuses.last().cloned()
        }
    }

    impl People for Process {
        fn close(&self, pull: u64) {
            self.world.state().pull(pull).open = false;
        }

        fn start_thread(&self, number: u64, body: &str) -> CommentId {
            let mut state = self.world.state();
            let root = Some(CommentId((state.host.last_id + 1).to_string()));
            state.add_comment(Thread::Pull(PullThread { repo: project().repo, number, root }), None, WRITER, body).id
        }

        fn resolve(&self, root: &CommentId) {
            self.world.state().host.resolved.push(root.clone());
        }
    }
}
