//! Which git hosts the projects use, and so which credentials are needed.

use secrecy::SecretString;

use super::rules::*;
use super::{Role, Sources};
use crate::config::{Config, GitHubAuth, ProjectConfig};

const QUEUE_SECRET: &str = "CAF_QUEUE_SECRET";

impl Sources<'_> {
    /// Sets the hosts of `config`, which has its projects. Returns the secret that signs queued jobs.
    pub(super) fn read_git_hosts(&self, config: &mut Config) -> SecretString {
        let (env, gitlab) = (&self.env, self.gitlab());
        let on_gitlab = config.projects.iter().filter(|it| gitlab.repo_at(&it.project.clone_url).is_some()).count();
        let uses_github = match config.projects.len() {
            // They have problems of their own, so guess.
            0 => !env.has("GITLAB_TOKEN"),
            all => on_gitlab < all,
        };
        let signs = self.role == Role::Server && env.has("REDIS_URL") && !env.has(QUEUE_SECRET);
        let need = |is_used: bool, is_signer: bool, hint| match self.role {
            Role::Worker if is_used => Some(hint),
            _ if signs && is_signer => Some(
                "it signs what goes through REDIS_URL, so give the server the same one as the workers, or give them \
                 all a CAF_QUEUE_SECRET",
            ),
            _ => None,
        };

        let hint = "put a token in .env with the `api` scope, of a member with the Developer role or a higher one";
        let gitlab_need = need(on_gitlab > 0, !uses_github, hint);
        env.need("GITLAB_TOKEN", gitlab_need.is_some(), gitlab_need.unwrap_or_default());
        let is_meant_for_gitlab =
            |entry: &ProjectConfig| entry.project.clone_url.contains("gitlab") || !self.has_github_credential();
        if on_gitlab == 0 && env.has("GITLAB_TOKEN") && config.projects.iter().any(is_meant_for_gitlab) {
            let hint = "give your GitLab's API, such as https://gitlab.example.com/api/v4";
            let (key, message) = ("gitlab.apiUrl", "has the host of no project's repoCloneUrl");
            if self.has_github_credential() {
                self.file.warn(key, message, hint)
            } else {
                self.file.problem(key, message, hint)
            }
        }
        let hint =
            "put a token in .env that may write the projects' contents, issues, pull requests and commit statuses";
        let github = self.github(need(uses_github, uses_github, hint), &mut config.sandbox.private_paths);

        let queue_secret = env.get(QUEUE_SECRET, TOKEN).unwrap_or_else(|| match &github.auth {
            _ if !uses_github => gitlab.token.clone(),
            GitHubAuth::Token(token) => token.clone(),
            GitHubAuth::App(app) => app.key_lines().collect::<String>().into(),
        });
        // With no project on it, GitHub may still hold a submodule. A stray GITLAB_TOKEN may be for another GitLab.
        config.github = Some(github).filter(|_| uses_github || self.has_github_credential());
        config.gitlab = Some(gitlab).filter(|_| on_gitlab > 0);
        queue_secret
    }
}
