//! The repositories, the trackers, and the tickets that wait in them.

use std::collections::BTreeSet;

use caf_domain::{Brief, Failure, FailureKind, Project, TicketKey, TrackerName};
use caf_ports::{GitHost, Poller, Result};

use super::Health::{Broken, Doubtful, Good};
use super::{Reporter, with_cure};
use crate::wiring::{self, Services};
use crate::{Caf, Config};

/// The project's tickets that have a branch. Fails unless its base branch exists and CAF may push.
pub async fn branches(config: &Config, project: &Project) -> Result<Vec<TicketKey>> {
    let scratch = tempfile::tempdir();
    let scratch = scratch.map_err(|error| Failure::crashed(format!("There is no temporary folder: {error}")))?;
    wiring::git(config, config.redactor(), None)?.check_push_access(project, scratch.path()).await
}

/// Fails unless the tracker accepts its credential, and has the label or state that marks a ticket ready.
pub async fn check_tracker(config: &Config, tracker: &TrackerName) -> Result<()> {
    for poller in Services::default().connect(config)?.pollers.iter().filter(|poller| is_of(tracker, &***poller)) {
        poller.check().await?;
    }
    Ok(())
}

fn is_of(tracker: &TrackerName, poller: &dyn Poller) -> bool {
    poller.name().split(':').next() == Some(&tracker.0)
}

/// Returns the projects whose repositories can be reached.
pub(super) async fn examine(config: &Config, caf: Option<&Caf>, reporter: &mut Reporter<'_>) -> Vec<Project> {
    let rules = config.rules();
    let (mut with_branch, mut reachable) = (BTreeSet::new(), Vec::new());
    for project in &rules.0 {
        let subject = format!("project {}", project.name);
        let Some(keys) = reporter.need(&subject, branches(config, project).await) else { continue };
        reachable.push(project.clone());
        with_branch.extend(keys);
        reporter.note(&subject, Good, format!("{} has {}, and accepts pushes", project.repo, project.base_branch));
    }

    let Some(outside) = reporter.need("trackers", Services::default().connect(config)) else { return reachable };
    for project in &reachable {
        let Ok(git_host) = outside.git_hosts.of(&project.repo) else { continue };
        reporter.need(&format!("project {}", project.name), git_host.check(&project.repo, &project.base_branch).await);
    }
    for poller in &outside.pollers {
        let subject = poller.name();
        if let Err(lack) = poller.check().await {
            // A git host is always a tracker too, even if tickets are kept elsewhere, so it may be unused.
            let is_git_host = [TrackerName::GITHUB, TrackerName::GITLAB].iter().any(|name| is_of(name, &**poller));
            let is_optional = is_git_host && (config.linear.is_some() || config.jira.is_some());
            let health = if is_optional && lack.kind == FailureKind::Refused { Doubtful } else { Broken };
            reporter.note(&subject, health, with_cure(lack));
            continue;
        }
        let Some(ready) = reporter.need(&subject, poller.ready_tickets().await) else { continue };
        reporter.note(&subject, Good, format!("ready tickets: {}", ready.len()));
        let Some(caf) = caf else { continue };
        for (target, brief) in ready {
            let Some(key) = rules.key_of(&target).filter(|key| !with_branch.contains(key)) else { continue };
            let Some(project) = rules.of_key(&key).filter(|project| reachable.contains(project)) else { continue };
            let Ok(git_host) = outside.git_hosts.of(&project.repo) else { continue };
            match reporter.need(&subject, is_untouched(caf, git_host, project, &key).await) {
                Some(true) => reporter.note(key.as_str(), Doubtful, waiting(&key, &brief)),
                Some(false) => {}
                None => break,
            }
        }
    }
    reachable
}

/// Whether the ticket has never had a run or a pull request. A finished ticket may still be marked ready long after its
/// branch was deleted.
async fn is_untouched(caf: &Caf, git_host: &dyn GitHost, project: &Project, key: &TicketKey) -> Result<bool> {
    Ok(!caf.has_taken_up(key).await? && !git_host.has_had_pull(&project.repo, &key.branch()).await?)
}

fn waiting(key: &TicketKey, brief: &Brief) -> String {
    format!("{:?} is ready, and has no branch or pull request. Start it with `caf retry {key}`.", brief.title)
}
