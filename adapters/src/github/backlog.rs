//! The issues that bear the ready label now.

use caf_domain::{Brief, Failure, RepoName, Target};
use caf_ports::Result;
use http::StatusCode;

use super::api::Api;
use super::wire;

impl Api {
    pub(super) async fn labelled(&self, repo: &RepoName, label: &str) -> Result<Vec<(Target, Brief)>> {
        let url = self.url(repo, &["issues"]).with("state", "open").with("labels", label);
        let issues = self.list::<wire::Issue>("list the ready issues", url).await?;
        Ok(issues.into_iter().filter(|issue| !issue.is_pull()).map(|issue| issue.into_brief(repo)).collect())
    }

    pub(super) async fn check_label(&self, repo: &RepoName, label: &str) -> Result<()> {
        let answer = self.get("show the ready label", &self.url(repo, &["labels", label]), None).await?;
        if answer.status() != StatusCode::NOT_FOUND {
            return answer.check();
        }
        Err(Failure::refused(format!(
            "{repo} has no label {label:?}, so no issue can be started. Create it under Issues > Labels, or correct \
             github.readyLabel."
        )))
    }
}
