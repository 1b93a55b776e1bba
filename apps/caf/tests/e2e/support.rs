use std::fs::File;

use caf_domain::Agent::{self, Backend, Planner, Reviewer, Validator};
use caf_fixtures::agents::Turn;
use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::until;
use caf_fixtures::redis::RedisServer;
use caf_fixtures::services::Delivery;
use caf_fixtures::services::github::Pull;
use serde_json::Value;

/// Most tests have one ticket: this issue, its key and its branch.
pub const ISSUE: u64 = 7;
pub const KEY: &str = "SHOP-7";
pub const BRANCH: &str = "ai-agent/SHOP-7";

/// The agents of a run that passes every gate.
pub const PIPELINE: [Agent; 4] = [Planner, Backend, Validator, Reviewer];

pub fn shop() -> Deployment {
    Deployment::new(env!("CARGO_BIN_EXE_caf"))
}

pub async fn send(webhook: Delivery) {
    let status = webhook.send().await;
    assert!(matches!(status, Some(200 | 202)), "the webhook got {status:?}");
}

/// A writer labels [`ISSUE`].
pub async fn file_issue(shop: &Deployment) {
    send(shop.github.make_ready(ISSUE)).await;
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    assert!(until(holds), "this never came about: {what}");
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Sqlite,
    /// BullMQ, with the tickets still in SQLite.
    RedisQueue,
    RedisStore,
}

impl Engine {
    pub async fn install(self, shop: &mut Deployment) -> Option<RedisServer> {
        if self == Self::Sqlite {
            return None;
        }
        let redis = RedisServer::start().await;
        shop.env("REDIS_URL", &redis.url());
        shop.set("store.engine", if self == Self::RedisStore { "redis" } else { "sqlite" });
        Some(redis)
    }
}

/// What people can see of [`KEY`].
pub trait Onlooker {
    /// Waits until its `nth` run is over and all is said, checks how that ended, and gives it as `caf runs` lists it.
    fn run_ends(&self, nth: usize, state: &str) -> Value;
    /// Waits for a comment of CAF's with these words on a GitHub issue or pull request.
    fn hears(&self, number: u64, words: &str) -> String;
    /// CAF's comments there, without the one that shows progress.
    fn told(&self, number: u64) -> Vec<String>;
    fn told_in_linear(&self) -> Vec<String>;
    fn the_pull(&self) -> Pull;
    fn on_branch(&self, path: &str) -> Option<String>;
}

impl Onlooker for Deployment {
    #[track_caller]
    fn run_ends(&self, nth: usize, state: &str) -> Value {
        let mut log = String::new();
        eventually("the run's end", || {
            log = self.caf(&["logs", KEY, "--follow"]).stdout;
            log.matches("  Run ended, ").count() >= nth
        });
        let run = self.runs().into_iter().find(|run| run["key"] == KEY).unwrap();
        assert_eq!((log.matches("  Run ended, ").count(), run["state"].as_str()), (nth, Some(state)), "{log}");
        run
    }

    #[track_caller]
    fn hears(&self, number: u64, words: &str) -> String {
        let find = || self.told(number).into_iter().find(|comment| comment.contains(words));
        assert!(until(|| find().is_some()), "no {words:?} among {:#?}", self.told(number));
        find().unwrap()
    }

    fn told(&self, number: u64) -> Vec<String> {
        self.github.said(number).into_iter().filter(|comment| !is_progress(comment)).collect()
    }

    fn told_in_linear(&self) -> Vec<String> {
        self.linear.said(ISSUE).into_iter().filter(|comment| !is_progress(comment)).collect()
    }

    #[track_caller]
    fn the_pull(&self) -> Pull {
        only(self.github.pulls())
    }

    fn on_branch(&self, path: &str) -> Option<String> {
        self.repo.file(BRANCH, path)
    }
}

pub fn is_progress(comment: &str) -> bool {
    comment.starts_with('🤖')
}

#[track_caller]
pub fn only<T: std::fmt::Debug>(mut items: Vec<T>) -> T {
    assert_eq!(items.len(), 1, "{items:#?}");
    items.remove(0)
}

/// A backend agent that has written half of its work, to `draft.txt`, and has a command running.
pub struct Midway(File);

impl Midway {
    /// The command holds a lock for as long as it lives, which shows from outside any sandbox.
    pub fn turn() -> Turn {
        Turn::sh("echo half > draft.txt; flock draft.txt sleep 600")
    }

    /// Waits until the backend's first call is there.
    pub async fn reached(shop: &Deployment) -> Self {
        let draft = shop.agents.called(Backend, 1).await.dir.join("draft.txt");
        eventually("the agent's draft", || draft.exists());
        let midway = Self(File::open(draft).unwrap());
        eventually("the agent's command", || midway.is_running());
        midway
    }

    pub fn is_running(&self) -> bool {
        self.0.try_lock().map(|()| self.0.unlock().unwrap()).is_err()
    }
}
