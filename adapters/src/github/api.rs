//! Sends requests with the token of the repository that they concern, and reads paged lists.

use std::sync::Arc;

use caf_domain::{Failure, RepoName};
use caf_ports::Result;
use http::header::{ACCEPT, IF_NONE_MATCH};
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Full};
use octocrab::{FromResponse, Page};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::app::App;
use super::refusal;
use super::transport::{Request, Transport};
use crate::token::Tokens;
use crate::web::service::{MOST_PAGES, Service};
use crate::web::{Reply, root_cause};

pub(super) struct Api {
    pub transport: Arc<Transport>,
    pub tokens: Arc<dyn Tokens>,
    /// The source of `tokens`, unless that is a personal token.
    pub app: Option<Arc<App>>,
    /// The login that the tokens act as.
    pub viewer: OnceCell<String>,
}

/// An address in the API, and the repository whose token it takes.
#[derive(Clone)]
pub(super) struct Resource {
    pub repo: RepoName,
    pub url: Url,
}

impl Resource {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }
}

/// Any reply except a rate limit. Callers handle the error statuses that they expect, and `check` the rest.
pub(super) struct Answer<'a> {
    transport: &'a Transport,
    action: &'a str,
    repo: RepoName,
    pub reply: Reply,
}

impl Api {
    pub fn service(&self) -> &Service {
        &self.transport.service
    }

    /// Each item of `path` is percent-encoded, so it stays one segment.
    pub fn url(&self, repo: &RepoName, path: &[&str]) -> Resource {
        Resource {
            repo: repo.clone(),
            url: self.transport.url(&[&["repos", repo.owner(), repo.name()], path].concat()),
        }
    }

    /// `action` completes "GitHub refused to".
    pub async fn get<'a>(&'a self, action: &'a str, at: &Resource, etag: Option<&str>) -> Result<Answer<'a>> {
        let request = Request::new(Method::GET, at.url.clone()).header(etag.map(|etag| (IF_NONE_MATCH, etag)));
        self.send(action, &at.repo, request).await
    }

    /// Like `get`, with Markdown fields rendered as HTML.
    pub async fn get_rendered<'a>(&'a self, action: &'a str, at: &Resource) -> Result<Answer<'a>> {
        let header = Some((ACCEPT, "application/vnd.github.html+json"));
        self.send(action, &at.repo, Request::new(Method::GET, at.url.clone()).header(header)).await
    }

    pub async fn write<'a>(
        &'a self,
        action: &'a str,
        method: Method,
        at: &Resource,
        body: Value,
    ) -> Result<Answer<'a>> {
        self.send(action, &at.repo, Request::new(method, at.url.clone()).json(body)).await
    }

    /// Finds out whether the token may write here, with a `body` that is invalid and so changes nothing. GitHub checks
    /// the permission first.
    pub async fn try_write(&self, action: &str, at: &Resource, body: Value) -> Result<()> {
        let answer = self.write(action, Method::POST, at, body).await?;
        if matches!(answer.status().as_u16(), 404 | 410 | 422) { Ok(()) } else { answer.check() }
    }

    /// Deleting what is already gone succeeds.
    pub async fn delete(&self, action: &str, at: &Resource) -> Result<()> {
        let answer = self.send(action, &at.repo, Request::new(Method::DELETE, at.url.clone())).await?;
        if answer.status() == StatusCode::NOT_FOUND { Ok(()) } else { answer.check() }
    }

    /// Every item of a list.
    pub async fn list<T: DeserializeOwned>(&self, action: &str, at: Resource) -> Result<Vec<T>> {
        self.list_from(self.get(action, &at.with("per_page", "100"), None).await?, |items| items).await
    }

    /// Every item of a list, given its first `page`. `items` extracts the items from a page's body.
    pub async fn list_from<'a, P: DeserializeOwned, T>(
        &'a self,
        mut page: Answer<'a>,
        items: fn(P) -> Vec<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for pages_read in 1.. {
            all.extend(items(page.json()?));
            match page.next_page().await? {
                Some(next) if pages_read < MOST_PAGES => page = self.get(page.action, &next, None).await?,
                Some(_) => return Err(self.service().endless(page.action)),
                None => break,
            }
        }
        Ok(all)
    }

    /// A request that got a 401 had no effect, so it is sent once more if there is a newer token.
    async fn send<'a>(&'a self, action: &'a str, repo: &RepoName, request: Request) -> Result<Answer<'a>> {
        let token = self.tokens.token(repo).await?;
        let mut reply = self.transport.send(&request, &token).await?;
        if reply.head.status == StatusCode::UNAUTHORIZED && self.tokens.rejected(repo, &token).await {
            reply = self.transport.send(&request, &self.tokens.token(repo).await?).await?;
        }
        Ok(Answer { transport: &self.transport, action, repo: repo.clone(), reply })
    }
}

impl Answer<'_> {
    pub fn status(&self) -> StatusCode {
        self.reply.head.status
    }

    pub fn etag(&self) -> Option<String> {
        self.reply.header("etag").map(str::to_owned)
    }

    /// Whether the reply is a 422 whose message contains these lower-case `words`.
    pub fn is_invalid_because(&self, words: &str) -> bool {
        self.status() == StatusCode::UNPROCESSABLE_ENTITY && refusal::reason(&self.reply).to_lowercase().contains(words)
    }

    pub fn check(&self) -> Result<()> {
        self.transport.check(self.action, &self.reply)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.transport.json(self.action, &self.reply)
    }

    /// octocrab parses the links, but must not follow them: it would go to any host, and through any number of pages.
    pub async fn next_page(&self) -> Result<Option<Resource>> {
        // It gets only the headers, since it cannot read every list's body, such as that of check runs.
        let no_items = Full::from("[]").map_err(|never| match never {});
        let page = Page::<IgnoredAny>::from_response(http::Response::from_parts(self.reply.head.clone(), no_items));
        let page = page.await.map_err(|error| self.transport.service.unreadable(self.action, &root_cause(&error)))?;
        let Some(next) = page.next else { return Ok(None) };
        match self.transport.same_origin(&next.to_string()) {
            Some(url) => Ok(Some(Resource { repo: self.repo.clone(), url })),
            None => Err(Failure::refused(format!(
                "CAF could not {}: GitHub's next page is on another host. Set github.apiUrl to GitHub's own address.",
                self.action
            ))),
        }
    }
}
