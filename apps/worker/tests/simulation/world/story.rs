//! One ticket, as people deal with it. What they do returns at once; awaiting it waits until CAF has gone quiet.

use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use caf_domain::*;

use super::agents::Act;
use super::host::{is_progress, name};
use super::{AUTHOR, State, WRITER, World, project};

#[derive(Clone)]
pub struct Story {
    pub world: World,
    pub key: TicketKey,
    pub brief: Brief,
    _teardown: Rc<Teardown>,
}

/// Checks every promise when the story's last copy is dropped, so that no test can forget to.
struct Teardown(World);

impl Drop for Teardown {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let mut state = self.0.state();
            let broken = state.broken_promises();
            assert!(broken.is_empty(), "{broken:?}\n{}", state.trace.text);
        }
    }
}

pub struct Quiet<'a>(&'a Story);

impl<'a> IntoFuture for Quiet<'a> {
    type Output = ();
    type IntoFuture = Pin<Box<dyn Future<Output = ()> + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.0.world.until("the ticket is quiet", |state| {
            let is_idle = state.storage.rows.get(&self.0.key).is_none_or(|row| !row.has_work_ahead());
            is_idle && state.storage.deliveries.is_empty() && state.faults.frozen == 0
        }))
    }
}

/// Setting a story up, and what people do.
impl Story {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(arrange: impl FnOnce(&mut State)) -> Self {
        Self::of(&World::new(arrange), 7)
    }

    pub fn of(world: &World, number: u64) -> Self {
        let brief = Brief {
            issue: Issue { tracker: TrackerName::GITHUB, id: format!("acme/shop#{number}") },
            title: "Export orders".into(),
            description: "We need a CSV file.".into(),
            labels: Vec::new(),
            author: Some(AUTHOR.into()),
            url: Some(format!("https://tracker.test/{number}")),
        };
        let _teardown = Teardown(world.clone()).into();
        Self { world: world.clone(), key: TicketKey::new(&project().prefix, number), brief, _teardown }
    }

    pub fn on_linear(mut self) -> Self {
        self.brief.issue = Issue { tracker: TrackerName::LINEAR, id: format!("uuid-of-{}", self.key) };
        self
    }

    pub fn gated(mut self) -> Self {
        self.brief.labels.push("Spec-Approval".into());
        self
    }

    /// Scripts the agent's next unscripted conversation, as a departure from the usual.
    pub fn script(&self, agent: Agent, change: impl FnOnce(&mut Act) -> &mut Act) {
        let act = change(&mut Act::usual(agent)).clone();
        self.world.state().cast.scripts.entry((self.key.clone(), agent)).or_default().push_back(act);
    }

    pub fn quiet(&self) -> Quiet<'_> {
        Quiet(self)
    }

    pub fn send(&self, trigger: Trigger) -> Quiet<'_> {
        let mut state = self.world.state();
        let now = state.now();
        state.storage.deliver(&format!("{}", fastrand::u128(..)), &trigger, Duration::ZERO, now);
        Quiet(self)
    }

    fn target(&self) -> Target {
        match self.brief.issue.tracker == TrackerName::GITHUB {
            true => Target::Numbered { repo: project().repo, number: self.key.number().parse().unwrap() },
            false => Target::Key(self.key.clone()),
        }
    }

    pub fn ready_trigger(&self, by: &str) -> Trigger {
        Trigger::Ready { target: self.target(), brief: self.brief.clone(), by: by.into(), at: self.world.state().now() }
    }

    pub fn ready(&self) -> Quiet<'_> {
        self.note(format!("{WRITER} makes {} ready", self.key));
        self.world.state().host.closed_tickets.retain(|closed| *closed != self.brief.issue);
        self.send(self.ready_trigger(WRITER))
    }

    pub fn close_ticket(&self) -> Quiet<'_> {
        self.note("the ticket is closed".into());
        self.world.state().host.closed_tickets.push(self.brief.issue.clone());
        let at = self.world.state().now();
        self.send(Trigger::Closed { target: self.target(), issue: self.brief.issue.clone(), at })
    }

    pub fn shell(&self, request: Request) -> Quiet<'_> {
        self.note(format!("from a shell: {request:?}"));
        let mut state = self.world.state();
        let now = state.now();
        state.storage.append(&self.key, &InboxEntry::direct(format!("shell:{now}"), request, now), now);
        Quiet(self)
    }

    fn say(&self, thread: Thread, who: &str, body: &str) -> Comment {
        self.note(format!("{who} on {}: {body}", name(&thread)));
        self.world.state().add_comment(thread, None, who, body)
    }

    pub fn on_ticket(&self, who: &str, body: &str) -> Quiet<'_> {
        let issue = self.brief.issue.clone();
        let comment = self.say(Thread::Issue(issue.clone()), who, body);
        self.send(Trigger::IssueComment { target: self.target(), issue, comment })
    }

    fn pull_thread(&self, root: Option<CommentId>) -> Thread {
        Thread::Pull(PullThread { repo: project().repo, number: self.pull().number, root })
    }

    pub fn on_pull(&self, who: &str, body: &str) -> Quiet<'_> {
        let comment = self.say(self.pull_thread(None), who, body);
        self.send(Trigger::PullComment { repo: project().repo, number: self.pull().number, comment })
    }

    pub fn command(&self, command: &str) -> Quiet<'_> {
        self.on_pull(WRITER, command)
    }

    /// Starts an inline thread, which triggers nothing.
    pub fn inline(&self, who: &str, body: &str) -> CommentId {
        let root = CommentId((self.world.state().host.last_id + 1).to_string());
        self.say(self.pull_thread(Some(root)), who, body).id
    }

    pub fn reply(&self, who: &str, root: &CommentId, body: &str) -> Quiet<'_> {
        let comment = self.say(self.pull_thread(Some(root.clone())), who, body);
        self.send(Trigger::Reply { repo: project().repo, number: self.pull().number, root: root.clone(), comment })
    }

    /// A review that triggers nothing.
    pub fn review(&self, who: &str, body: &str) -> Comment {
        let mut state = self.world.state();
        let (id, at) = (CommentId(format!("review-{}", state.host.their_reviews.len() + 1)), state.now());
        state
            .host
            .their_reviews
            .push_mut(Comment { id, author: who.into(), voice: Voice::Person, body: body.into(), at })
            .clone()
    }

    pub fn request_changes(&self, body: &str) -> Quiet<'_> {
        self.note(format!("{WRITER} requests changes: {body}"));
        let review = self.review(WRITER, body);
        self.send(Trigger::ChangesRequested { repo: project().repo, number: self.pull().number, review })
    }

    pub fn build_fails(&self) -> Quiet<'_> {
        let mut state = self.world.state();
        state.host.failed_jobs = vec![FailedJob { name: "lint".into(), url: None, log: "Line too long".into() }];
        let (branch, build) = (self.key.branch(), state.now().to_string());
        let commit = state.graph.branches[&branch].clone();
        drop(state);
        self.send(Trigger::BuildFailed { repo: project().repo, branch, commit, build })
    }

    /// The base branch gets another version of the file that the ticket adds.
    pub fn base_conflicts(&self) -> Quiet<'_> {
        self.world.state().commit_by_hand("main", "src/export", "json");
        self.shell(Request::ResolveConflict)
    }

    /// A name with no folder is in the task folder.
    pub fn push(&self, path: &str, text: &str) {
        self.note(format!("{WRITER} pushes {path}"));
        let path = if path.contains('/') { path.into() } else { self.key.task_dir() + path };
        self.world.state().commit_by_hand(&self.key.branch(), &path, text);
    }

    pub fn delete_branch(&self) {
        self.note("the branch is deleted".into());
        self.world.state().graph.branches.remove(&self.key.branch());
    }

    pub fn change_pull(&self, change: impl FnOnce(&mut PullRequest)) {
        let number = self.pull().number;
        let mut state = self.world.state();
        change(state.pull(number));
        let place = state.host.pulls.iter().position(|pull| pull.number == number).unwrap();
        state.host.changed[place] = state.now();
    }

    /// Waits until the ticket's `nth` conversation, counted from 1, has begun.
    pub async fn during_agent(&self, nth: usize) {
        self.world.until("the agent runs", |state| state.conversations(&self.key).len() >= nth).await;
    }

    fn note(&self, line: String) {
        self.world.state().log(format!("» {line}"));
    }
}

/// What came of it.
impl Story {
    pub fn pulls(&self) -> Vec<PullRequest> {
        self.world.state().host.pulls.iter().filter(|pull| pull.head_branch == self.key.branch()).cloned().collect()
    }

    pub fn pull(&self) -> PullRequest {
        self.pulls().pop().unwrap_or_else(|| panic!("{} has no pull request:\n{}", self.key, self.told()))
    }

    /// The agents of each conversation, without `caf-`.
    pub fn agents(&self) -> String {
        self.world
            .state()
            .conversations(&self.key)
            .iter()
            .map(|call| &call.agent.name()[4..])
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The agent's latest start.
    pub fn call(&self, agent: Agent) -> AgentCall {
        let state = self.world.state();
        state.cast.starts.iter().rfind(|(key, call, _)| *key == self.key && call.agent == agent).unwrap().1.clone()
    }

    pub fn events(&self) -> Vec<EventKind> {
        self.world
            .state()
            .storage
            .rows
            .get(&self.key)
            .iter()
            .flat_map(|row| &row.events)
            .map(|it| it.kind.clone())
            .collect()
    }

    pub fn results(&self) -> Vec<RunResult> {
        let result = |kind| if let EventKind::RunEnded { result, .. } = kind { Some(result) } else { None };
        self.events().into_iter().filter_map(result).collect()
    }

    fn own_comments(&self) -> Vec<String> {
        let numbers: Vec<_> = self.pulls().iter().map(|pull| pull.number).collect();
        let is_ours = |thread: &Thread| match thread {
            Thread::Issue(issue) => *issue == self.brief.issue,
            Thread::Pull(pull) => numbers.contains(&pull.number),
        };
        let state = self.world.state();
        let own = state.host.comments.iter().filter(|posted| posted.id.is_some() && is_ours(&posted.thread));
        own.map(|posted| posted.comment.body.clone()).collect()
    }

    /// CAF's comments, without those that show progress.
    pub fn said(&self) -> Vec<String> {
        self.own_comments().into_iter().filter(|body| !is_progress(body)).collect()
    }

    pub fn progress(&self) -> Vec<String> {
        self.own_comments().into_iter().filter(|body| is_progress(body)).collect()
    }

    pub fn last_said(&self) -> String {
        self.said().pop().expect("CAF has commented")
    }

    /// As it is on the remote's branch. A name with no folder is in the task folder.
    pub fn file(&self, path: &str) -> Option<String> {
        let path = if path.contains('/') { path.into() } else { self.key.task_dir() + path };
        let graph = &self.world.state().graph;
        graph.files(graph.branches.get(&self.key.branch())?).get(&path).cloned()
    }

    /// Forgets the trace so far, which another story shows.
    pub fn cut(&self) {
        self.world.state().trace.text.clear();
    }

    /// The trace since it was last taken.
    pub fn told(&self) -> String {
        std::mem::take(&mut self.world.state().trace.text)
    }
}

impl State {
    pub fn commit_by_hand(&mut self, branch: &str, path: &str, text: &str) {
        let parent = self.graph.branches.get(branch).unwrap_or(&self.graph.branches["main"]).clone();
        let mut files = self.graph.files(&parent).clone();
        files.insert(path.into(), text.into());
        let commit = self.graph.add(&[&parent], "By hand", files);
        self.graph.branches.insert(branch.into(), commit);
        let now = self.now();
        self.host.pushes.push((now, branch.into(), parent));
    }

    fn conversations(&self, key: &TicketKey) -> Vec<&AgentCall> {
        let mut seen = std::collections::HashSet::new();
        let own = self.cast.starts.iter().filter(|(of, call, _)| of == key && seen.insert(call.conversation));
        own.map(|(_, call, _)| call).collect()
    }
}
