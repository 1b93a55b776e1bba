//! Sends requests to GitHub's REST API, and reads lists to their end.

use caf_domain::{Failure, RepoName};
use caf_ports::Result;
use http::header::{ACCEPT, CONTENT_TYPE, IF_NONE_MATCH};
use http::{HeaderName, Method, StatusCode};
use octocrab::Octocrab;
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::refusal;
use crate::web::service::{MOST_PAGES, Service};
use crate::web::{Http, Reply, checked_token, checked_url};

const TOKEN_VARIABLE: &str = "GITHUB_TOKEN";
const MOST_REDIRECTS: usize = 3;

pub(super) struct Api {
    pub service: Service,
    /// The login that the token acts as.
    pub viewer: OnceCell<String>,
    http: Http,
    base: Url,
    token: SecretString,
    octocrab: OnceCell<Octocrab>,
}

/// Any reply but a rate limit. Callers pick out the refusals that mean something to them, and check the rest.
pub(super) struct Answer<'a> {
    api: &'a Api,
    action: &'a str,
    pub reply: Reply,
}

impl Api {
    pub fn new(http: &Http, api_url: &str, token: &SecretString) -> Result<Self> {
        Ok(Self {
            service: Service::new("GitHub", TOKEN_VARIABLE),
            viewer: OnceCell::new(),
            http: http.clone(),
            base: checked_url(api_url, "github.apiUrl")?,
            token: checked_token(token, TOKEN_VARIABLE)?,
            octocrab: OnceCell::new(),
        })
    }

    /// A resource of `repo`. Each part of `path` stays one segment, whatever it holds.
    pub fn url(&self, repo: &RepoName, path: &[&str]) -> Url {
        extended(self.base.clone(), &[&["repos", repo.owner(), repo.name()], path].concat())
    }

    pub fn graphql_url(&self) -> Url {
        let mut url = self.base.clone();
        if let Some(root) = self.base.path().trim_end_matches('/').strip_suffix("/api/v3") {
            url.set_path(&format!("{root}/api"));
        }
        extended(url, &["graphql"])
    }

    /// `action` completes "GitHub refused to".
    pub async fn get<'a>(&'a self, action: &'a str, url: &Url, etag: Option<&str>) -> Result<Answer<'a>> {
        self.send(action, Method::GET, url, etag.map(|etag| (IF_NONE_MATCH, etag)), "").await
    }

    pub async fn write<'a>(&'a self, action: &'a str, method: Method, url: &Url, body: Value) -> Result<Answer<'a>> {
        self.send(action, method, url, Some((CONTENT_TYPE, "application/json")), &body.to_string()).await
    }

    pub async fn delete<'a>(&'a self, action: &'a str, url: &Url) -> Result<Answer<'a>> {
        self.send(action, Method::DELETE, url, None, "").await
    }

    /// Every item of a list.
    pub async fn list<T: DeserializeOwned>(&self, action: &str, mut url: Url) -> Result<Vec<T>> {
        url.query_pairs_mut().append_pair("per_page", "100");
        let mut items = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = self.get(action, &url, None).await?;
            items.extend(page.json::<Vec<T>>()?);
            match page.next_page()? {
                Some(next) => url = next,
                None => return Ok(items),
            }
        }
        Err(self.service.endless(action))
    }

    /// Follows the redirects of a renamed repository with the same method and body, which an HTTP client would not.
    async fn send<'a>(
        &'a self,
        action: &'a str,
        method: Method,
        url: &Url,
        header: Option<(HeaderName, &str)>,
        body: &str,
    ) -> Result<Answer<'a>> {
        self.service.ready()?;
        let octocrab = self.octocrab.get_or_try_init(async || self.connect()).await?;
        let (mut url, mut redirects) = (url.clone(), 0);
        loop {
            let mut request = http::Request::builder().method(&method).uri(url.as_str());
            if let Some((name, value)) = &header {
                request = request.header(name, *value);
            }
            let request = request.header(ACCEPT, "application/vnd.github+json").body(body.to_owned());
            let reply =
                Reply::read(self.service.name, octocrab.execute(request.map_err(Failure::crashed)?).await).await?;
            if refusal::is_rate_limit(&reply) {
                return Err(self.service.hold(refusal::reset(&reply)));
            }
            let moved = reply.head.status.is_redirection() && redirects < MOST_REDIRECTS;
            match reply.header("location").filter(|_| moved).and_then(|location| self.own(location)) {
                Some(location) => (url, redirects) = (location, redirects + 1),
                None => return Ok(Answer { api: self, action, reply }),
            }
        }
    }

    /// A link that GitHub gave, if the token may go there.
    fn own(&self, link: &str) -> Option<Url> {
        self.base.join(link).ok().filter(|url| url.origin() == self.base.origin())
    }

    /// Based at the bare origin, since Enterprise Server's GraphQL is not under the path of its REST API.
    fn connect(&self) -> Result<Octocrab> {
        let builder =
            Octocrab::builder().base_uri(self.base.origin().ascii_serialization()).map_err(Failure::crashed)?;
        let client = self.http.client(&self.base)?;
        builder.personal_token(self.token.clone()).build_with_reqwest(client).map_err(Failure::crashed)
    }
}

fn extended(mut url: Url, segments: &[&str]) -> Url {
    url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    url
}

impl Answer<'_> {
    pub fn status(&self) -> StatusCode {
        self.reply.head.status
    }

    /// Whether GitHub found the request invalid, in these lower-case words.
    pub fn objects(&self, words: &str) -> bool {
        self.status() == StatusCode::UNPROCESSABLE_ENTITY && refusal::reason(&self.reply).to_lowercase().contains(words)
    }

    pub fn check(&self) -> Result<()> {
        if self.status().is_success() {
            return Ok(());
        }
        Err(refusal::failure(&self.api.service, self.action, self.status(), &refusal::reason(&self.reply)))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        self.api.service.parse(self.action, &self.reply)
    }

    pub fn next_page(&self) -> Result<Option<Url>> {
        let mut links =
            self.reply.header("link").unwrap_or_default().split('<').filter_map(|link| link.split_once('>'));
        let Some((next, _)) = links.find(|(_, relation)| relation.contains(r#"rel="next""#)) else { return Ok(None) };
        match self.api.own(next) {
            Some(next) => Ok(Some(next)),
            None => Err(Failure::refused(format!(
                "CAF could not {}: GitHub's next page is on another host. Set github.apiUrl to GitHub's own address.",
                self.action
            ))),
        }
    }
}
