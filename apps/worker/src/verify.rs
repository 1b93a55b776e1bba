//! CAF's checks with no ticket and no agent.

use std::sync::Arc;

use caf_domain::{
    Baseline, CheckPlan, Evidence, Examined, Failure, Files, Project, TaskFiles, TicketKey, UniqueId, Work, text,
};
use caf_ports::{CancellationToken, CheckTrees, Checkout, CommandRunner, Result, Workspace};

use crate::checks::{Checks, Commands, base_trial};

/// Runs the project's set-up and checks, and a task folder's criteria, on the change's tree of `trees` as it stands.
///
/// There is no base to compare with, so nothing is called proven and no failure is excused.
pub async fn verify(
    trees: Arc<dyn CheckTrees>,
    runner: Arc<dyn CommandRunner>,
    project: &Project,
    files: &TaskFiles,
    stop: &CancellationToken,
) -> Result<Evidence> {
    let mut checks = Checks::new(trees, commands(runner, project));
    match checks
        .examine(project, &CheckPlan::of_folder(files), &Work::uncommitted(), None, stop)
        .await?
        .map(|(examined, _)| examined)
    {
        Some(Examined::Judged(evidence)) => Ok(evidence),
        Some(Examined::Broken(problem)) => Err(Failure::refused(text::setup_problem(&problem))),
        Some(Examined::NeedsCredentials(run)) => Err(Failure::refused(run.tail)),
        None => Ok(Evidence::default()),
    }
}

/// Runs the set-up and the checks on the base branch as a ticket would. Also returns that branch's files.
pub async fn try_base(
    workspace: &dyn Workspace,
    runner: Arc<dyn CommandRunner>,
    project: &Project,
) -> Result<(Baseline, Files)> {
    let commands = commands(runner, project);
    let run = UniqueId::derive(&format!("trial:{}", fastrand::u128(..)));
    let work = workspace.remote_state(project, &commands.key).await?.base.work;
    let tried = async {
        let checkout: Arc<dyn Checkout> = workspace.checkout(project, &commands.key, run).await?.into();
        let (trial, sources) = base_trial(&*checkout, &*commands.runner, project, &work).await?;
        // Skip the caches: the machine may have changed since they were filled.
        let mut checks = Checks::new(checkout, commands).without_reuse();
        checks.try_base(&trial, &work, drop, &CancellationToken::new()).await?;
        Ok((checks.baseline(&trial), sources.base))
    };
    let tried = tried.await;
    workspace.discard(project, run).await?;
    tried
}

fn commands(runner: Arc<dyn CommandRunner>, project: &Project) -> Commands {
    Commands { runner, observers: Vec::new(), key: TicketKey::new(&project.prefix, 0), refusals: Default::default() }
}
