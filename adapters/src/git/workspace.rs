//! The [`Workspace`] port.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use caf_domain::{CommitId, Failure, LoggedCommit, Project, RemoteState, TicketKey, Timestamp, UniqueId, Work};
use caf_ports::{Checkout, Workspace};
use tokio::sync::OnceCell;

use super::checkout::RunCheckout;
use super::error::{Error, Result};
use super::mirror::{self, Mirror};
use super::program::Program;
use super::remote::Remote;
use super::repository::Repository;
use super::slots::Folder;
use super::snapshot::Position;
use super::{GitSettings, GitVersion, access, signing, spare, template};

/// The delay before a new spare checkout is made, so that this does not slow the run that took the last one.
const HEAD_START: Duration = Duration::from_secs(5);

/// Mirrors and checkouts, made with the installed `git`.
pub struct Git {
    settings: GitSettings,
    program: OnceCell<Arc<Program>>,
}

impl Git {
    /// Touches no file and runs no program.
    pub fn new(settings: GitSettings) -> Self {
        Self { settings, program: OnceCell::new() }
    }

    /// Fails, and says what to install, if `git` is missing or too old, or if commits cannot be signed as asked.
    pub async fn check(&self) -> caf_ports::Result<GitVersion> {
        self.redacted(async {
            let program = self.program().await?;
            if let Some(key) = &program.committer.signing_key {
                signing::sign(key, &program.search_path, b"a trial".into()).await?;
            }
            Ok(program.version)
        })
        .await
    }

    /// The project's tickets that have a branch. Fails unless its base branch exists and CAF may push.
    /// Nothing is fetched or sent, and only the empty folder `scratch` is written in.
    pub async fn check_push_access(&self, project: &Project, scratch: &Path) -> caf_ports::Result<Vec<TicketKey>> {
        let remote = Remote::new(&project.clone_url, &self.settings.tokens, &self.settings.redactor);
        self.redacted(async {
            access::check_push_access(self.program().await?, scratch, &remote, &project.base_branch).await
        })
        .await
    }

    async fn program(&self) -> Result<Arc<Program>> {
        let find = async || Program::find(&self.settings.committer).await.map(Arc::new);
        self.program.get_or_try_init(find).await.cloned()
    }

    fn folder(&self, project: &Project) -> Result<Folder> {
        let unknown = || Failure::crashed(format!("The project `{}` has no `workspaceDir`.", project.name));
        Ok(Folder::open(self.settings.dirs.get(&project.name).ok_or_else(unknown)?)?)
    }

    async fn open(&self, project: &Project) -> Result<(Folder, Mirror)> {
        let folder = self.folder(project)?;
        let remote = Remote::new(&project.clone_url, &self.settings.tokens, &self.settings.redactor);
        let mirror = Mirror::open(self.program().await?, &folder.mirrors(), remote)?;
        Ok((folder, mirror))
    }

    fn make_spare(&self, folder: Folder, mirror: Mirror, delay: Duration) {
        // A persistent checkout is reused, so it needs no spare.
        if !self.settings.spare || self.settings.persistent {
            return;
        }
        let (redactor, mounts_trees) = (self.settings.redactor.clone(), self.settings.sandbox_mounts_trees);
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            if let Err(error) = spare::make(&folder, &mirror, mounts_trees).await {
                tracing::warn!(error = %error.redacted(&redactor), "could not make a checkout ahead");
            }
        });
    }

    async fn in_workspace<T>(&self, project: &Project, job: impl Future<Output = Result<T>>) -> caf_ports::Result<T> {
        let dir = self.settings.dirs.get(&project.name).and_then(|dir| dir.ancestors().find(|dir| dir.exists()));
        self.redacted(async { job.await.map_err(|error| dir.into_iter().fold(error, Error::unless_disk_is_full)) })
            .await
    }

    async fn redacted<T>(&self, job: impl Future<Output = Result<T>>) -> caf_ports::Result<T> {
        job.await.map_err(|error| error.redacted(&self.settings.redactor))
    }
}

#[async_trait]
impl Workspace for Git {
    async fn remote_state(&self, project: &Project, key: &TicketKey) -> caf_ports::Result<RemoteState> {
        self.in_workspace(project, async {
            let (_, mirror) = self.open(project).await?;
            let tips = mirror.fetch_branches(key, &project.base_branch, &key.branch()).await?;
            let (repository, start) = (&mirror.repository, Position::start(&tips.base));
            let branch = async {
                let Some(tip) = &tips.branch else { return Ok(None) };
                let fork = repository.merge_base(tip, &[&tips.base]).await?;
                let position = Position { base: fork.as_ref().unwrap_or(&tips.base), ..start.committed(tip) };
                position.describe(repository, key).await.map(Some)
            };
            let (tip, host) = (tips.base.clone(), project.dialects.host);
            let template = repository.look(move |objects| template::read(objects, &tip, &host));
            let ((base, agents), branch, pull_template) =
                tokio::try_join!(start.describe_with_agents(repository, key), branch, template)?;
            Ok(RemoteState { base, branch, agents, pull_template })
        })
        .await
    }

    async fn log(&self, project: &Project, tip: &CommitId) -> caf_ports::Result<Vec<LoggedCommit>> {
        self.in_workspace(project, async { self.open(project).await?.1.repository.log(tip).await }).await
    }

    async fn conflicts(&self, project: &Project, key: &TicketKey, work: &Work) -> caf_ports::Result<Vec<String>> {
        self.in_workspace(project, async {
            let (_, mirror) = self.open(project).await?;
            // The ticket may have been admitted on another machine.
            if !mirror.repository.has(&[&work.parent, &work.trusted]).await? {
                mirror.fetch_branches(key, &project.base_branch, &key.branch()).await?;
            }
            Ok(mirror.repository.merge_trees(&work.parent, &work.trusted).await?.conflicts.unwrap_or_default())
        })
        .await
    }

    async fn checkout(
        &self,
        project: &Project,
        key: &TicketKey,
        run: UniqueId,
    ) -> caf_ports::Result<Box<dyn Checkout>> {
        self.in_workspace(project, async {
            let (folder, mirror) = self.open(project).await?;
            let held = folder.claim(key, run, self.settings.persistent).await?;
            let checkout = RunCheckout::open(held, &folder, &mirror, project, key, &self.settings)?;
            self.make_spare(folder, mirror, HEAD_START);
            Ok(Box::new(checkout) as Box<dyn Checkout>)
        })
        .await
    }

    async fn discard(&self, project: &Project, run: UniqueId) -> caf_ports::Result<()> {
        self.in_workspace(project, async {
            let (folder, mirror) = self.open(project).await?;
            folder.release(run, self.settings.persistent)?;
            self.make_spare(folder, mirror, Duration::ZERO);
            Ok(())
        })
        .await
    }

    async fn tickets(&self, project: &Project) -> caf_ports::Result<Vec<TicketKey>> {
        let dir = self.settings.dirs.get(&project.name).filter(|dir| dir.exists());
        self.redacted(async {
            Ok(dir.map(|dir| Folder::open(dir)).transpose()?.iter().flat_map(Folder::tickets).collect())
        })
        .await
    }

    async fn prune(&self, before: Timestamp) -> caf_ports::Result<()> {
        let before = SystemTime::UNIX_EPOCH + before.since(Timestamp(0));
        let mut outcome = Ok(());
        for dir in self.settings.dirs.values().filter(|dir| dir.exists()) {
            let prune = async {
                let folder = Folder::open(dir)?;
                let mirrors = folder.all_mirrors();
                let live =
                    tokio::task::spawn_blocking(move || folder.prune(before)).await.map_err(Failure::crashed)??;
                for dir in mirrors {
                    mirror::maintain(&Repository { program: self.program().await?, dir }, before, &live).await?;
                }
                Ok(())
            };
            // Prune the other projects even if this one fails.
            outcome = outcome.and(self.redacted(prune).await);
        }
        outcome
    }
}
