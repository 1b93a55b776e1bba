//! The time from a trigger to the first agent, beside the baseline's clone.

use std::time::{Duration, Instant, SystemTime};

use caf_fixtures::deployment::Deployment;
use caf_fixtures::process::until;
use caf_fixtures::repo::git;
use rustix::fs::sync;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::baseline::Server;
use crate::figures::{Target, compare, median, millis_of, millis_since};
use crate::{CAF, repository};

const ROUNDS: u64 = 5;
/// CAF looks whether it needs a new spare checkout five seconds after a ticket's start.
const FROM_START_TO_START: Duration = Duration::from_millis(5500);

pub async fn measure(files: usize) {
    let mut shop = Deployment::with_repo(CAF, repository::large(files));
    let url = format!("file://{}", shop.repo.remote().display());
    shop.set("projects.shop.repoCloneUrl", &url);
    let _caf = Server::caf(&shop, "up");
    first_agent(&shop, 1).await;

    let mut rounds = Vec::new();
    for number in 2..2 + ROUNDS {
        rounds.push([clone(&url), first_agent(&shop, number).await]);
    }
    let [clone, first_agent] = [0, 1].map(|column| median(rounds.iter().map(|round| round[column])));
    let path = format!("Trigger to first agent, {},000 files", files / 1000);
    compare(&path, "ms", first_agent, clone, Target::AtMost(0.25));
}

/// The milliseconds from the webhook to the comment that links the pull request.
pub async fn finish(shop: &Deployment, number: u64) -> f64 {
    let (delivery, start) = (shop.github.make_ready(number), Instant::now());
    delivery.send().await;
    while !shop.github.said(number).iter().any(|comment| comment.contains("ready for review")) {
        assert!(start.elapsed() < Duration::from_mins(2), "no pull request: {:?}", shop.github.said(number));
        sleep(Duration::from_millis(5)).await;
    }
    millis_since(start)
}

/// The milliseconds to the planner's start. Tickets come minutes apart, so it returns only when what CAF does between
/// them is over.
async fn first_agent(shop: &Deployment, number: u64) -> f64 {
    // The checkout that CAF made ahead is never up to date.
    repository::advance(&shop.repo, number);
    // Neither side pays for writing what the other left in the page cache.
    sync();
    let (earlier, start, sent_at) = (shop.agents.order().len(), Instant::now(), SystemTime::now());
    finish(shop, number).await;
    sleep(FROM_START_TO_START.saturating_sub(start.elapsed())).await;
    let count = |folder: &str| shop.path("work/shop").join(folder).read_dir().map_or(0, Iterator::count);
    assert!(until(|| (count("free"), count("runs"), count("trash")) == (1, 0, 0)), "CAF never came to rest");
    shop.agents.calls()[earlier].at.duration_since(sent_at).unwrap_or_default().as_secs_f64() * 1e3
}

/// The milliseconds of the baseline's clone.
fn clone(url: &str) -> f64 {
    let folder = TempDir::new().expect("a temporary folder");
    sync();
    millis_of(|| git(folder.path(), &["clone", "--depth", "50", "--single-branch", url, "."]))
}
