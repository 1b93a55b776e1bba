//! Sends a request to GitHub's API with a given token.

use caf_domain::Failure;
use caf_ports::Result;
use http::header::ACCEPT;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use octocrab::Octocrab;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::refusal;
use crate::web::service::Service;
use crate::web::{Http, Reply, checked_url, extended};

const MOST_REDIRECTS: usize = 3;
/// octocrab sends no version header of its own over reqwest.
const API_VERSION: &str = "2022-11-28";

pub(super) struct Transport {
    pub service: Service,
    /// GraphQL has its own rate limit. Hitting it must not block REST calls, which a cancel needs.
    pub graphql: Service,
    pub http: Http,
    pub base: Url,
    octocrab: OnceCell<Octocrab>,
}

pub(super) struct Request {
    method: Method,
    url: Url,
    header: Option<(HeaderName, String)>,
    body: Option<Value>,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, header: None, body: None }
    }

    pub fn header(self, header: Option<(HeaderName, &str)>) -> Self {
        Self { header: header.map(|(name, value)| (name, value.to_owned())), ..self }
    }

    pub fn json(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }
}

impl Transport {
    /// `credential_name` is what error messages call the credential.
    pub fn new(http: &Http, api_url: &str, credential_name: &'static str) -> Result<Self> {
        let [service, graphql] = [(); 2].map(|()| Service::new("GitHub", credential_name));
        let base = checked_url(api_url, "github.apiUrl")?;
        Ok(Self { service, graphql, http: http.clone(), base, octocrab: OnceCell::new() })
    }

    /// Each item of `path` is percent-encoded, so it stays one segment.
    pub fn url(&self, path: &[&str]) -> Url {
        extended(self.base.clone(), path)
    }

    pub fn graphql_url(&self) -> Url {
        let mut url = self.base.clone();
        if let Some(root) = self.base.path().trim_end_matches('/').strip_suffix("/api/v3") {
            url.set_path(&format!("{root}/api"));
        }
        extended(url, &["graphql"])
    }

    /// Returns any reply except a rate limit, which is an error.
    ///
    /// Follows the redirects of a renamed repository with the same method and body, which an HTTP client would not.
    pub async fn send(&self, request: &Request, token: &SecretString) -> Result<Reply> {
        let quota = if request.url == self.graphql_url() { &self.graphql } else { &self.service };
        quota.ready()?;
        let octocrab = self.octocrab.get_or_try_init(async || self.connect()).await?;
        let octocrab = octocrab.user_access_token(token.clone()).map_err(Failure::crashed)?;
        let (mut url, mut redirects) = (request.url.clone(), 0);
        loop {
            let mut builder = http::Request::builder().method(&request.method).uri(url.as_str());
            if let Some((name, value)) = &request.header {
                builder = builder.header(name, value);
            }
            let mut outgoing = octocrab.build_request(builder, request.body.as_ref()).map_err(Failure::crashed)?;
            outgoing.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static("application/vnd.github+json"));
            let reply = Reply::read(self.service.name, octocrab.execute(outgoing).await).await?;
            if refusal::is_rate_limit(&reply) {
                return Err(quota.hold(refusal::reset(&reply)));
            }
            // A 302 leads to a download, which must not get the token.
            let moved = reply.head.status.is_redirection() && reply.head.status != StatusCode::FOUND;
            let location = reply.header("location").filter(|_| moved && redirects < MOST_REDIRECTS);
            match location.and_then(|location| self.same_origin(location)) {
                Some(location) => (url, redirects) = (location, redirects + 1),
                None => return Ok(reply),
            }
        }
    }

    pub fn check(&self, action: &str, reply: &Reply) -> Result<()> {
        if reply.head.status.is_success() {
            return Ok(());
        }
        Err(refusal::failure(&self.service, action, reply.head.status, &refusal::reason(reply)))
    }

    pub fn json<T: DeserializeOwned>(&self, action: &str, reply: &Reply) -> Result<T> {
        self.check(action, reply)?;
        self.service.parse(action, reply)
    }

    /// Resolves a link from GitHub. `None` if it is on another origin, which must not get the token.
    pub fn same_origin(&self, link: &str) -> Option<Url> {
        self.base.join(link).ok().filter(|url| url.origin() == self.base.origin())
    }

    /// Based at the bare origin, since Enterprise Server's GraphQL is not under the path of its REST API.
    fn connect(&self) -> Result<Octocrab> {
        let builder =
            Octocrab::builder().base_uri(self.base.origin().ascii_serialization()).map_err(Failure::crashed)?;
        let builder = builder.add_header(HeaderName::from_static("x-github-api-version"), API_VERSION.into());
        builder.build_with_reqwest(self.http.client(&self.base)?).map_err(Failure::crashed)
    }
}
