//! Sends requests to GitLab's REST API, and reads paged lists.
//!
//! It follows no redirect and no link, so the token goes only to addresses that are built here.

use caf_domain::{RepoName, Timestamp};
use caf_ports::{Clock, Result, SystemClock};
use http::header::AUTHORIZATION;
use http::{HeaderValue, Method, StatusCode};
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::RequestBuilder;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::people::People;
use super::refusal;
use crate::web::service::Service;
use crate::web::{Http, Reply, authorization, checked_token, checked_url, extended, root_cause};

const TOKEN_VARIABLE: &str = "GITLAB_TOKEN";

pub(super) struct Api {
    pub service: Service,
    pub http: Http,
    pub base: Url,
    pub authorization: HeaderValue,
    pub people: People,
}

/// One request.
#[derive(Clone)]
pub(super) struct Call<'a> {
    api: &'a Api,
    action: &'a str,
    pub url: Url,
}

pub(super) struct Page<T> {
    pub items: Vec<T>,
    /// The next page's number. Only this tells whether there is one: a short page need not be the last.
    pub next: Option<String>,
    /// When it was sent, by GitLab's clock.
    pub sent_at: Timestamp,
}

impl Api {
    pub fn new(http: &Http, api_url: &str, token: &SecretString) -> Result<Self> {
        Ok(Self {
            service: Service::new("GitLab", TOKEN_VARIABLE),
            http: http.clone(),
            base: checked_url(api_url, "gitlab.apiUrl")?,
            authorization: authorization("Bearer ", &checked_token(token, TOKEN_VARIABLE)?)?,
            people: People::default(),
        })
    }

    /// `action` completes "GitLab refused to". Each item of `path` is percent-encoded, so it stays one segment.
    pub fn call<'a>(&'a self, action: &'a str, path: &[&str]) -> Call<'a> {
        Call { api: self, action, url: extended(self.base.clone(), path) }
    }

    /// Like `call`, for a `path` under the project's own.
    pub fn in_project<'a>(&'a self, action: &'a str, repo: &RepoName, path: &[&str]) -> Call<'a> {
        self.call(action, &[&["projects", repo.path()], path].concat())
    }
}

impl Call<'_> {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub async fn get<T: DeserializeOwned>(&self) -> Result<T> {
        self.parse(&self.send(Method::GET, None).await?)
    }

    /// `None` if there is no such thing. A project that cannot be seen is an error.
    pub async fn get_if_there<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let reply = self.send(Method::GET, None).await?;
        if refusal::is_missing(&reply) { Ok(None) } else { self.parse(&reply).map(Some) }
    }

    /// Every item of a list.
    pub async fn list<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        self.list_while(|_| true).await
    }

    /// The items before the first that is not `wanted`. Later pages are not read.
    pub async fn list_while<T: DeserializeOwned>(&self, wanted: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let wanted = &wanted;
        let page = |number| async move {
            let Page { mut items, next, .. } = self.page::<T>(number).await?;
            let end = items.iter().position(|item| !wanted(item));
            items.truncate(end.unwrap_or(items.len()));
            Ok((items, next.filter(|_| end.is_none())))
        };
        self.api.service.all_pages(self.action, page).await
    }

    /// The page with this `number`, or the first.
    pub async fn page<T: DeserializeOwned>(&self, number: Option<String>) -> Result<Page<T>> {
        let call = self.clone().with("per_page", "100").with("page", number.as_deref().unwrap_or("1"));
        let reply = call.send(Method::GET, None).await?;
        let date = reply.header("date").and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        Ok(Page {
            items: self.parse(&reply)?,
            next: reply.number("x-next-page").map(|number| number.to_string()),
            sent_at: date.map_or_else(|| SystemClock.now(), |date| Timestamp(date.as_millisecond())),
        })
    }

    pub async fn write(&self, method: Method, body: Value) -> Result<()> {
        self.check(&self.send(method, Some(body)).await?)
    }

    /// Returns what GitLab made of `body`.
    pub async fn create<T: DeserializeOwned>(&self, body: Value) -> Result<T> {
        self.parse(&self.send(Method::POST, Some(body)).await?)
    }

    /// Deleting what is already gone succeeds.
    pub async fn delete(&self) -> Result<()> {
        let reply = self.send(Method::DELETE, None).await?;
        if refusal::is_missing(&reply) { Ok(()) } else { self.check(&reply) }
    }

    /// Gives the body to `take` piece by piece, so it may be of any size.
    pub async fn stream(&self, mut take: impl FnMut(&[u8])) -> Result<()> {
        let mut response = match self.start(Method::GET, None).await? {
            Ok(response) if response.status().is_success() => response,
            failed => return self.check(&self.read(failed).await?),
        };
        let broke_off = |error: reqwest::Error| self.api.service.unreadable(self.action, &root_cause(&error));
        while let Some(chunk) = response.chunk().await.map_err(broke_off)? {
            take(&chunk);
        }
        Ok(())
    }

    /// Returns any reply except a rate limit, which is an error.
    pub async fn send(&self, method: Method, body: Option<Value>) -> Result<Reply> {
        self.read(self.start(method, body).await?).await
    }

    pub fn check(&self, reply: &Reply) -> Result<()> {
        if reply.head.status.is_success() {
            Ok(())
        } else {
            Err(refusal::failure(&self.api.service, self.action, reply))
        }
    }

    fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        self.check(reply)?;
        self.api.service.parse(self.action, reply)
    }

    /// The outer error means that nothing was sent.
    async fn start(&self, method: Method, body: Option<Value>) -> Result<reqwest::Result<reqwest::Response>> {
        let Self { api, url, .. } = self;
        api.service.ready()?;
        let request = api.http.client(url)?.request(method, url.clone()).header(AUTHORIZATION, &api.authorization);
        Ok(body.iter().fold(request, RequestBuilder::json).send().await.map_err(reqwest::Error::without_url))
    }

    async fn read(&self, sent: reqwest::Result<reqwest::Response>) -> Result<Reply> {
        let reply = Reply::read(self.api.service.name, sent.map(http::Response::from)).await?;
        if reply.head.status == StatusCode::TOO_MANY_REQUESTS {
            return Err(self.api.service.hold(refusal::reset(&reply)));
        }
        Ok(reply)
    }
}
