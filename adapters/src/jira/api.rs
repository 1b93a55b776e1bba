//! Sends requests to Jira's REST API, and classes their failures.

use std::collections::BTreeMap;

use caf_domain::{Failure, FailureKind, Issue};
use caf_ports::Result;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderValue, Method, StatusCode};
use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::wire::{Account, Ticket};
use crate::token::basic;
use crate::web::service::{MOST_PAGES, Service};
use crate::web::{Http, Reply, authorization, checked_token, checked_url, extended};

pub(super) const PAGE_SIZE: &str = "100";

pub(super) struct Api {
    pub service: Service,
    pub site: Url,
    /// What comes before `/rest/api/3`: the site, or Atlassian's gateway.
    pub base: Url,
    pub http: Http,
    pub own_account: OnceCell<Account>,
    /// The email address and the token, in Base64.
    credential: SecretString,
}

/// One request.
pub(super) struct Call<'a> {
    api: &'a Api,
    action: &'a str,
    pub url: Url,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Problems {
    error_messages: Vec<String>,
    errors: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(alias = "comments")]
    values: Vec<T>,
    total: usize,
}

impl Api {
    pub fn new(http: &Http, site_url: &str, api_url: Option<&str>, email: &str, token: &SecretString) -> Result<Self> {
        let (email, token) = (checked_token(&email.into(), "JIRA_EMAIL")?, checked_token(token, "JIRA_API_TOKEN")?);
        let site = checked_url(site_url, "jira.siteUrl")?;
        Ok(Self {
            service: Service::new("Jira", "JIRA_EMAIL and JIRA_API_TOKEN"),
            base: api_url.map_or_else(|| Ok(page_of(&site, &[])), |url| checked_url(url, "jira.apiUrl"))?,
            site,
            http: http.clone(),
            own_account: OnceCell::new(),
            credential: basic(email.expose_secret(), &token).into(),
        })
    }

    pub fn authorization(&self) -> Result<HeaderValue> {
        authorization("Basic ", &self.credential)
    }

    /// `fields` names those of `F`.
    pub async fn ticket<F: DeserializeOwned>(&self, issue: &Issue, fields: &str) -> Result<Ticket<F>> {
        self.call("show the ticket", &["issue", &issue.id]).with("fields", fields).get().await
    }

    /// `action` completes "Jira refused to", and `path` is what follows `/rest/api/3/`.
    pub fn call<'a>(&'a self, action: &'a str, path: &[&str]) -> Call<'a> {
        Call { api: self, action, url: extended(self.base.clone(), &[&["rest", "api", "3"], path].concat()) }
    }
}

/// A URL on the site. Only the origin of `site` is used, since it may have been copied from any page.
pub(super) fn page_of(site: &Url, path: &[&str]) -> Url {
    let mut url = site.clone();
    url.set_query(None);
    url.set_fragment(None);
    url.set_path("");
    extended(url, path)
}

impl Call<'_> {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }

    pub async fn get<T: DeserializeOwned>(&self) -> Result<T> {
        self.parse(&self.send(Method::GET, None).await?)
    }

    /// `None` if there is no such thing, or none that the account may see.
    pub async fn get_if_there<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.send_if_there(Method::GET).await?.map(|reply| self.parse(&reply)).transpose()
    }

    /// A list that is paged by `startAt`, to its end.
    pub async fn get_all<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let call = Call { url: self.url.clone(), ..*self };
            let page: Page<T> =
                call.with("startAt", &all.len().to_string()).with("maxResults", PAGE_SIZE).get().await?;
            let is_last = page.values.is_empty() || all.len() + page.values.len() >= page.total;
            all.extend(page.values);
            if is_last {
                return Ok(all);
            }
        }
        Err(self.api.service.endless(self.action))
    }

    pub async fn send(&self, method: Method, body: Option<Value>) -> Result<Reply> {
        self.checked(self.fetch(method, body).await?)
    }

    pub async fn send_if_there(&self, method: Method) -> Result<Option<Reply>> {
        let reply = self.fetch(method, None).await?;
        if status(&reply) == StatusCode::NOT_FOUND { Ok(None) } else { self.checked(reply).map(Some) }
    }

    pub fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        self.api.service.parse(self.action, reply)
    }

    async fn fetch(&self, method: Method, body: Option<Value>) -> Result<Reply> {
        let Self { api, url, .. } = self;
        api.service.ready()?;
        let request = api.http.client(url)?.request(method, url.clone()).header(AUTHORIZATION, api.authorization()?);
        let request = body.iter().fold(request.header(ACCEPT, "application/json"), RequestBuilder::json);
        Reply::fetch(api.service.name, request).await
    }

    fn checked(&self, reply: Reply) -> Result<Reply> {
        let (service, status) = (&self.api.service, status(&reply));
        if status.is_success() {
            return Ok(reply);
        }
        let Problems { error_messages, errors } = serde_json::from_slice(&reply.body).unwrap_or_default();
        let reason = error_messages.into_iter().chain(errors.into_values()).collect::<Vec<_>>().join(" ");
        let mut failure = service.failure(self.action, status, &reason);
        match status.as_u16() {
            429 => {
                let reset = reply.header("x-ratelimit-reset").and_then(|time| time.parse().ok());
                failure = service.hold(reply.retry_after().or(reset));
            }
            // Leave out the body, which is the answer for an anonymous user and would mislead.
            401 => {
                failure = service.failure(self.action, status, "");
                failure.message += " A token with scopes, as every service account has, also needs jira.apiUrl and the \
                                    scopes read:jira-work, write:jira-work and read:jira-user.";
            }
            // A concurrent change to the same ticket.
            409 => failure.kind = FailureKind::Transient,
            300..=399 => {
                failure =
                    Failure::refused(format!("Jira redirected the request to {}. Check jira.siteUrl.", self.action));
            }
            403 | 404 => failure.message += " Check the permissions of JIRA_EMAIL's account.",
            _ => {}
        }
        Err(failure)
    }
}

/// With a bad token Jira answers as for an anonymous user, with an empty list or a 404. Only a header shows that the
/// login failed.
fn status(reply: &Reply) -> StatusCode {
    let login = reply.header("x-seraph-loginreason").unwrap_or_default();
    let is_rejected = login.contains("AUTHENTICATED_FAILED") || login.contains("AUTHENTICATION_DENIED");
    if is_rejected { StatusCode::UNAUTHORIZED } else { reply.head.status }
}
