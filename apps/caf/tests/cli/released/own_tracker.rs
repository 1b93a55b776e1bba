//! Runs one ticket from a tracker of your own: here, a notebook in memory.
//!
//! ```sh
//! ANTHROPIC_API_KEY=... cargo run --example own_tracker -- REPOSITORY BRANCH "Export orders as CSV"
//! ```
//!
//! The work lands on the repository's branch `ai-agent/NOTE-1`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use caf_orchestrator::adapters::local::Local;
use caf_orchestrator::config::{ClaudeConfig, ModelCredential, ProjectConfig};
use caf_orchestrator::domain::{
    Brief, Comment, CommentId, CommitId, Issue, Project, Request, TicketKey, TrackerName, UniqueId, Voice,
};
use caf_orchestrator::ports::{CancellationToken, Clock, Comments, Result, SystemClock, Tracker, async_trait};
use caf_orchestrator::{Caf, Config};
use tokio::sync::Mutex;

const NOTEBOOK: TrackerName = TrackerName::new("notebook");

/// Each issue's comments, oldest first. A comment's id is the one that CAF posted it under.
#[derive(Default)]
struct Notebook(Mutex<BTreeMap<String, Vec<Comment>>>);

impl Tracker for Notebook {
    fn name(&self) -> TrackerName {
        NOTEBOOK
    }
}

#[async_trait]
impl Comments<Issue> for Notebook {
    async fn list(&self, issue: &Issue) -> Result<Vec<Comment>> {
        Ok(self.0.lock().await.get(&issue.id).cloned().unwrap_or_default())
    }

    async fn post(&self, issue: &Issue, id: UniqueId, body: &str) -> Result<CommentId> {
        let (id, at) = (CommentId(id.to_string()), SystemClock.now());
        let comment = Comment { id: id.clone(), author: "caf".into(), voice: Voice::Caf, body: body.into(), at };
        self.0.lock().await.entry(issue.id.clone()).or_default().push(comment);
        Ok(id)
    }

    /// After a crash, this is how CAF avoids saying a thing twice.
    async fn find(&self, issue: &Issue, id: UniqueId) -> Result<Vec<CommentId>> {
        let ids = self.list(issue).await?.into_iter().map(|comment| comment.id);
        Ok(ids.filter(|found| found.0 == id.to_string()).collect())
    }

    async fn edit(&self, issue: &Issue, comment: &CommentId, _: UniqueId, body: &str) -> Result<()> {
        let mut issues = self.0.lock().await;
        let comments = issues.entry(issue.id.clone()).or_default();
        comments.iter_mut().filter(|found| found.id == *comment).for_each(|found| found.body = body.into());
        Ok(())
    }

    async fn delete(&self, issue: &Issue, comment: &CommentId) -> Result<()> {
        self.0.lock().await.entry(issue.id.clone()).or_default().retain(|found| found.id != *comment);
        Ok(())
    }

    /// Agents read only what writers wrote.
    async fn is_writer(&self, _: &Issue, person: &str) -> Result<bool> {
        Ok(person == "owner")
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [repository, branch, title] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: own_tracker REPOSITORY BRANCH TITLE".into());
    };
    let credential = std::env::var("ANTHROPIC_API_KEY").ok().map(|key| ModelCredential::ApiKey(key.into()));
    for comment in
        run(repository.as_ref(), branch, title, ClaudeConfig { command: "claude".into(), credential }).await?
    {
        println!("In the notebook:\n{}\n", comment.body);
    }
    Ok(())
}

/// Gives what CAF wrote in the notebook.
pub async fn run(
    repository: &Path,
    branch: &str,
    title: &str,
    claude: ClaudeConfig,
) -> Result<Vec<Comment>, Box<dyn Error>> {
    let (repository, state) = (std::path::absolute(repository)?, tempfile::tempdir()?);

    let project = Project::new("NOTE".parse()?, "local/notes".parse()?, repository.to_string_lossy(), branch);
    let key = TicketKey::new(&project.prefix, 1);
    let mut config = Config::new(state.path().join("data/caf.sqlite"), state.path());
    config.projects.push(ProjectConfig::new(project, state.path().join("work")));
    config.workspace.spare_checkouts = false;
    config.claude = claude;

    // With `config.github` set instead, the pull request would be a real one.
    let git_host = Arc::new(Local::new(move |branch| tip(&repository, branch)));
    let notebook = Arc::new(Notebook::default());
    let caf = Caf::open(config).await?.with_tracker(notebook.clone()).with_git_host(git_host);

    let issue = Issue { tracker: NOTEBOOK, id: "page-1".into() };
    let (title, author) = (title.to_owned(), Some("owner".into()));
    let brief =
        Brief { issue: issue.clone(), title, description: String::new(), labels: Vec::new(), author, url: None };
    caf.submit(&key, Request::Ready { brief, at: SystemClock.now() }).await?;
    caf.worker().await?.drive(&key, &CancellationToken::new()).await?;
    Ok(notebook.list(&issue).await?)
}

fn tip(repository: &Path, branch: &str) -> Option<CommitId> {
    let output = Command::new("git").current_dir(repository).args(["rev-parse", branch, "--"]).output().ok()?;
    String::from_utf8_lossy(&output.stdout).lines().next()?.parse().ok()
}
