//! A remote, a machine that works on it, and a run on that machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use caf_adapters::git::{Committer, Git, GitSettings};
use caf_domain::{
    AgentChanges, FailureKind, Layout, Project, Pushed, Redactor, Scope, Side, Snapshot, TicketKey, Timestamp,
    UniqueId, Work, WriteRules,
};
use caf_fixtures::repo::{Repo, as_person};
use caf_ports::{Checkout, Workspace};
use tempfile::TempDir;

pub const SECRET: &str = "made-up/credential-0123456789";
pub const BRANCH: &str = "ai-agent/SHOP-7";
pub const NOW: Timestamp = Timestamp(1_900_000_000_000);

pub fn key() -> TicketKey {
    "SHOP-7".parse().unwrap()
}

pub fn id(name: &str) -> UniqueId {
    UniqueId::derive(name)
}

pub fn cloned_from(address: impl ToString, mut project: Project) -> Project {
    project.clone_url = address.to_string();
    project
}

pub fn anywhere() -> WriteRules {
    WriteRules { scope: Scope::AllBut(Vec::new()), prepare: Vec::new(), trusted_settings: false }
}

/// What a gate agent gets.
pub fn only_reports() -> WriteRules {
    let scope = Scope::Only(vec![".caf/tasks/SHOP-7/validate-report.md".into()]);
    WriteRules { scope, prepare: Vec::new(), trusted_settings: true }
}

/// Runs a script in `folder`, with `$DIR` for the task folder, and gives what it printed.
pub fn sh(folder: &Path, script: &str) -> String {
    let output = as_person("sh", folder).env("DIR", ".caf/tasks/SHOP-7").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub struct Machine {
    pub git: Git,
    pub project: Project,
    folder: TempDir,
}

impl Machine {
    pub fn new(repo: &Repo) -> Self {
        Self::with(repo.project(), |_| {})
    }

    pub fn with(project: Project, adjust: impl FnOnce(&mut GitSettings)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut settings = GitSettings {
            dirs: [(project.name.clone(), folder.path().join("work space"))].into(),
            persistent: false,
            spare: false,
            sandbox_mounts_trees: true,
            committer: Committer { name: "CAF".into(), email: "caf@example.com".into(), ..Committer::default() },
            agent_settings: vec![".claude", ".mcp.json"],
            tokens: Vec::new(),
            redactor: Redactor::new([SECRET.to_owned()]),
        };
        adjust(&mut settings);
        Self { git: Git::new(settings), project, folder }
    }

    /// The project's folder.
    pub fn dir(&self) -> PathBuf {
        self.folder.path().join("work space")
    }

    /// A folder that is none of CAF's business.
    pub fn outside(&self) -> PathBuf {
        let outside = self.folder.path().join("outside");
        fs::create_dir_all(&outside).unwrap();
        outside
    }

    pub async fn checkout(&self, run: &str) -> Box<dyn Checkout> {
        self.git.checkout(&self.project, &key(), id(run)).await.unwrap()
    }

    pub async fn start(&self) -> Run {
        self.start_run("run").await
    }

    /// Starts from the ticket's branch if there is one.
    pub async fn start_run(&self, run: &str) -> Run {
        let remote_state = self.git.remote_state(&self.project, &key()).await.unwrap();
        let (checkout, work) = (self.checkout(run).await, remote_state.branch.unwrap_or(remote_state.base).work);
        assert!(checkout.has(&work).await.unwrap());
        Run { checkout, work }
    }

    /// Goes on with another machine's run.
    pub async fn take_over(&self, run: &Run) -> Run {
        let (checkout, work) = (self.checkout("run").await, run.work.clone());
        assert!(!checkout.has(&work).await.unwrap());
        checkout.restore(&work, run.checkout.bundle(&work).await.unwrap()).await.unwrap();
        Run { checkout, work }
    }
}

pub struct Run {
    pub checkout: Box<dyn Checkout>,
    pub work: Work,
}

impl Run {
    pub fn root(&self) -> &Path {
        &self.checkout.site().root
    }

    pub fn sh(&self, script: &str) -> String {
        sh(self.root(), script)
    }

    pub fn file(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root().join(path)).ok()
    }

    pub async fn saved(&self, path: &str) -> Option<String> {
        self.checkout.read(&self.work.head, path).await.unwrap()
    }

    pub async fn reset(&self) {
        self.checkout.reset(&self.work, caf_domain::Revision::Head).await.unwrap();
    }

    /// Lays a side's own files in its check tree, and gives that tree's root.
    pub async fn lay(&self, side: Side, fresh: bool) -> PathBuf {
        self.checkout.lay(&self.work, side, &Layout::of(side), fresh).await.unwrap().root
    }

    pub async fn begin(&self, rules: &WriteRules) {
        self.checkout.begin_turn(&self.work, rules, id("talk"), false).await.unwrap();
    }

    pub async fn end(&mut self, rules: &WriteRules) -> AgentChanges {
        let changes = self.checkout.end_turn(&self.work, rules).await.unwrap();
        self.work = changes.snapshot.work.clone();
        changes
    }

    pub async fn turn_in(&mut self, rules: &WriteRules, script: &str) -> AgentChanges {
        self.begin(rules).await;
        self.sh(script);
        self.end(rules).await
    }

    pub async fn turn(&mut self, script: &str) -> AgentChanges {
        self.turn_in(&anywhere(), script).await
    }

    pub async fn commit(&mut self) -> Snapshot {
        let snapshot = self.checkout.commit(&self.work, &[], "AI agent pipeline: SHOP-7", NOW).await.unwrap();
        self.work = snapshot.work.clone();
        snapshot
    }

    pub async fn try_ship(&mut self) -> caf_ports::Result<Pushed> {
        self.commit().await;
        self.checkout.push(&self.work, BRANCH, None).await
    }

    pub async fn ship(&mut self) -> Pushed {
        self.try_ship().await.unwrap()
    }
}

/// Asserts how a call failed, and that its message holds `words`.
#[track_caller]
pub fn assert_fails<T>(result: caf_ports::Result<T>, kind: FailureKind, words: &str) {
    let Err(failure) = result else { panic!("it succeeded, and should have said: {words}") };
    assert!(failure.kind == kind && failure.message.contains(words), "wanted {kind:?} with {words:?}: {failure:?}");
}

pub async fn until(what: &str, holds: impl Fn() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < give_up, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
