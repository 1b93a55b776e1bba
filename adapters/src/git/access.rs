//! Checks CAF's access to a remote, without fetching or changing anything.

use std::path::Path;
use std::sync::Arc;

use caf_domain::{Failure, TicketKey};

use super::error::Result;
use super::program::Program;
use super::remote::Remote;
use super::repository::Repository;

/// The tickets that have a branch. It fails unless `base` exists and the remote would take a push.
pub async fn check_push_access(
    program: Arc<Program>,
    scratch: &Path,
    remote: &Remote,
    base: &str,
) -> Result<Vec<TicketKey>> {
    let repository = Repository { program, dir: scratch.to_owned() };
    repository.create()?;
    let listed = repository.git("ls-remote --heads origin").online(remote).text().await?;
    let branches: Vec<_> = listed.lines().filter_map(|line| Some(line.split_once("\trefs/heads/")?.1)).collect();
    if !branches.contains(&base) {
        return Err(
            Failure::refused(format!("{remote} has no branch {base}. Push it, or correct `baseBranch`.")).into()
        );
    }
    // A server checks push permission before it receives anything, so a dry run is enough.
    repository.git("push --dry-run --quiet origin :refs/heads/ai-agent/dry-run").online(remote).run().await?;
    Ok(branches.into_iter().filter_map(TicketKey::of_branch).collect())
}
