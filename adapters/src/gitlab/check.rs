//! Finds out, by reading alone, whether CAF can work in a project.

use caf_domain::{Failure, RepoName};
use caf_ports::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::api::Api;
use super::refusal::{GIVE_ROLE, GIVE_SCOPE};
use super::wire::Label;
use crate::web::service::unless_refused;

const TURN_ON: &str = "Turn them on under Settings > General > Visibility.";

#[derive(Deserialize)]
struct Project {
    archived: Option<bool>,
    issues_enabled: Option<bool>,
    merge_requests_enabled: Option<bool>,
}

#[derive(Deserialize)]
struct Token {
    scopes: Vec<String>,
}

impl Api {
    pub async fn check_issues(&self, repo: &RepoName, ready_label: &str) -> Result<()> {
        let (project, path) = (self.writable_project(repo).await?, repo.path());
        require(project.issues_enabled != Some(false), format!("{path} has issues turned off. {TURN_ON}"))?;
        let no_label = format!(
            "{path} has no label {ready_label:?}, so no issue can be started. Create it under Manage > Labels, or \
             correct gitlab.readyLabel."
        );
        require(!self.labels_named(repo, ready_label).await?.is_empty(), no_label)
    }

    pub async fn check_merge_requests(&self, repo: &RepoName, base_branch: &str) -> Result<()> {
        let (project, path) = (self.writable_project(repo).await?, repo.path());
        let is_on = project.merge_requests_enabled != Some(false);
        require(is_on, format!("{path} has merge requests turned off. {TURN_ON}"))?;
        let branch = self.in_project("show the base branch", repo, &["repository", "branches", base_branch]);
        let is_there = branch.get_if_there::<IgnoredAny>().await?.is_some();
        require(is_there, format!("{path} has no branch {base_branch:?}. Correct the project's baseBranch."))
    }

    /// The labels of the project and its groups that have this name in any letter case. To GitLab, those all differ.
    pub async fn labels_named(&self, repo: &RepoName, name: &str) -> Result<Vec<Label>> {
        let similar =
            self.in_project("list the labels", repo, &["labels"]).with("search", name).list::<Label>().await?;
        Ok(similar.into_iter().filter(|label| label.is(name)).collect())
    }

    async fn writable_project(&self, repo: &RepoName) -> Result<Project> {
        let (project, path) = (self.in_project("show the project", repo, &[]).get::<Project>().await?, repo.path());
        require(project.archived != Some(true), format!("{path} is archived, so nothing can change. Unarchive it."))?;
        // Not every kind of token can be asked about.
        let token =
            unless_refused(self.call("show the token", &["personal_access_tokens", "self"]).get::<Token>().await)?;
        let has_scope = token.is_none_or(|token| token.scopes.iter().any(|scope| scope == "api"));
        require(has_scope, format!("The token may not write through GitLab's API. {GIVE_SCOPE}"))?;
        require(
            self.is_writer(repo, self.own_id().await?).await?,
            format!("CAF may not write to {path}. {GIVE_ROLE}"),
        )?;
        Ok(project)
    }
}

fn require(holds: bool, otherwise: String) -> Result<()> {
    if holds { Ok(()) } else { Err(Failure::refused(otherwise)) }
}
