//! The ids of issues that live in a repository, such as `acme/shop#7`.

use caf_domain::{Failure, Issue, RepoName, Target, TrackerName};
use caf_ports::Result;

pub(crate) fn ticket(tracker: TrackerName, repo: &RepoName, number: u64) -> (Target, Issue) {
    let issue = Issue { tracker, id: format!("{repo}#{number}").to_ascii_lowercase() };
    (Target::Numbered { repo: repo.clone(), number }, issue)
}

/// The repository and number in the issue's id. `wanted` completes "is not a".
pub(crate) fn parse(issue: &Issue, wanted: &str) -> Result<(RepoName, u64)> {
    let parts = issue.id.split_once('#').and_then(|(repo, number)| repo.parse().ok().zip(number.parse().ok()));
    parts.ok_or_else(|| Failure::refused(format!("{:?} is not a {wanted}", issue.id)))
}
