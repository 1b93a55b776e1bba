//! Comments on issues and pull requests. To GitHub, an issue's comments are a pull request's conversation.

use async_trait::async_trait;
use caf_domain::{Comment, CommentId, Issue, PullThread, RepoName, UniqueId};
use caf_ports::{Comments, Result};
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::api::Resource;
use super::{GitHub, wire};
use crate::web::{mark, numbered};

impl GitHub {
    async fn comments(&self, thread: &PullThread) -> Result<Vec<wire::Comment>> {
        let url = self.api.url(&thread.repo, &[family(thread), &thread.number.to_string(), "comments"]);
        let mut comments: Vec<wire::Comment> = self.api.list("list the comments", url).await?;
        comments.retain(|comment| thread.root.as_ref().is_none_or(|root| comment.root() == *root));
        comments.sort_by_key(|comment| (comment.created_at, comment.id));
        Ok(comments)
    }

    fn comment_url(&self, thread: &PullThread, comment: &CommentId, rest: &[&str]) -> Resource {
        self.api.url(&thread.repo, &[&[family(thread), "comments", &comment.0], rest].concat())
    }

    /// Whether CAF posted it under `id`. Anybody can copy a mark, so the author must also be the token's account.
    pub(super) async fn posted(
        &self,
        repo: &RepoName,
        id: UniqueId,
        user: Option<&wire::User>,
        body: Option<&str>,
    ) -> Result<bool> {
        match (user, body) {
            (Some(user), Some(body)) if mark::names(body, id) => self.api.is_viewer(repo, &user.login).await,
            _ => Ok(false),
        }
    }
}

fn family(thread: &PullThread) -> &'static str {
    if thread.root.is_some() { "pulls" } else { "issues" }
}

#[async_trait]
impl Comments<PullThread> for GitHub {
    async fn list(&self, thread: &PullThread) -> Result<Vec<Comment>> {
        Ok(self.comments(thread).await?.into_iter().map(Comment::from).collect())
    }

    async fn post(&self, thread: &PullThread, id: UniqueId, body: &str) -> Result<CommentId> {
        let number = thread.number.to_string();
        let url = match &thread.root {
            Some(root) => self.api.url(&thread.repo, &["pulls", &number, "comments", &root.0, "replies"]),
            None => self.api.url(&thread.repo, &["issues", &number, "comments"]),
        };
        let answer = self.api.write("post a comment", Method::POST, &url, json!({"body": mark::add(body, id)})).await?;
        Ok(CommentId(answer.json::<wire::Comment>()?.id.to_string()))
    }

    async fn find(&self, thread: &PullThread, id: UniqueId) -> Result<Vec<CommentId>> {
        let mut found = Vec::new();
        for comment in self.comments(thread).await? {
            if self.posted(&thread.repo, id, comment.user.as_ref(), comment.body.as_deref()).await? {
                found.push(CommentId(comment.id.to_string()));
            }
        }
        Ok(found)
    }

    async fn edit(&self, thread: &PullThread, comment: &CommentId, id: UniqueId, body: &str) -> Result<()> {
        let url = self.comment_url(thread, comment, &[]);
        self.api.write("edit a comment", Method::PATCH, &url, json!({"body": mark::add(body, id)})).await?.check()
    }

    async fn delete(&self, thread: &PullThread, comment: &CommentId) -> Result<()> {
        self.api.delete("delete a comment", &self.comment_url(thread, comment, &[])).await
    }

    async fn is_writer(&self, thread: &PullThread, person: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        const ACTION: &str = "look up a person's permission";

        // An App is never a collaborator, but comments that CAF posted as the App must count as a writer's.
        if person.ends_with("[bot]") && self.api.is_viewer(&thread.repo, person).await? {
            return Ok(true);
        }
        let url = self.api.url(&thread.repo, &["collaborators", person, "permission"]);
        let answer = self.api.get(ACTION, &url, None).await?;
        if answer.status() == StatusCode::NOT_FOUND {
            // A 404 means no such user, or that the token cannot see the repository. Rule out the second.
            return self.api.get(ACTION, &self.api.url(&thread.repo, &[]), None).await?.check().map(|()| false);
        }
        Ok(matches!(answer.json::<Access>()?.permission.as_str(), "admin" | "maintain" | "write"))
    }

    async fn acknowledge(&self, thread: &PullThread, comment: &CommentId) -> Result<()> {
        let url = self.comment_url(thread, comment, &["reactions"]);
        self.api.write("react to a comment", Method::POST, &url, json!({"content": "eyes"})).await?.check()
    }
}

pub(super) fn conversation(issue: &Issue) -> Result<PullThread> {
    let (repo, number) = numbered::parse(issue, "GitHub issue such as owner/repo#7")?;
    Ok(PullThread { repo, number, root: None })
}

#[async_trait]
impl Comments<Issue> for GitHub {
    async fn list(&self, issue: &Issue) -> Result<Vec<Comment>> {
        self.list(&conversation(issue)?).await
    }

    async fn post(&self, issue: &Issue, id: UniqueId, body: &str) -> Result<CommentId> {
        self.post(&conversation(issue)?, id, body).await
    }

    async fn find(&self, issue: &Issue, id: UniqueId) -> Result<Vec<CommentId>> {
        self.find(&conversation(issue)?, id).await
    }

    async fn edit(&self, issue: &Issue, comment: &CommentId, id: UniqueId, body: &str) -> Result<()> {
        self.edit(&conversation(issue)?, comment, id, body).await
    }

    async fn delete(&self, issue: &Issue, comment: &CommentId) -> Result<()> {
        self.delete(&conversation(issue)?, comment).await
    }

    async fn is_writer(&self, issue: &Issue, person: &str) -> Result<bool> {
        self.is_writer(&conversation(issue)?, person).await
    }

    async fn acknowledge(&self, issue: &Issue, comment: &CommentId) -> Result<()> {
        self.acknowledge(&conversation(issue)?, comment).await
    }
}
