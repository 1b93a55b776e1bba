use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use caf_domain::{Failure, Timestamp};
use caf_ports::{Clock, Result, SystemClock};
use http::HeaderValue;
use http::response::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::redirect::Policy;
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

/// Large enough for a full page of GitHub's longest comments.
const LARGEST_REPLY_MIB: usize = 32;

/// The HTTP client. Clones share it, so make one and give it to every adapter.
///
/// It costs nothing until its first request, and loads the system's TLS roots only for its first HTTPS one.
#[derive(Debug, Clone)]
pub struct Http {
    time_limit: Duration,
    secure: Arc<OnceLock<reqwest::Client>>,
    loopback: Arc<OnceLock<reqwest::Client>>,
}

impl Default for Http {
    fn default() -> Self {
        Self::with_time_limit(Duration::from_secs(30))
    }
}

impl Http {
    /// `time_limit` covers one whole request, up to the last byte of its reply.
    pub fn with_time_limit(time_limit: Duration) -> Self {
        Self { time_limit, secure: Arc::default(), loopback: Arc::default() }
    }

    /// Whether a GET, which carries no credential, is answered with success.
    pub async fn answers(&self, url: &Url) -> bool {
        let Ok(client) = self.client(url) else { return false };
        client.get(url.clone()).send().await.is_ok_and(|reply| reply.status().is_success())
    }

    /// The client for a URL that passed [`checked_url`]. It follows no redirect.
    pub(crate) fn client(&self, url: &Url) -> Result<reqwest::Client> {
        let secure = url.scheme() == "https";
        let slot = if secure { &self.secure } else { &self.loopback };
        if let Some(client) = slot.get() {
            return Ok(client.clone());
        }
        let builder = reqwest::Client::builder()
            .user_agent(concat!("caf-orchestrator/", env!("CARGO_PKG_VERSION")))
            .timeout(self.time_limit)
            .redirect(Policy::none());
        // Through a proxy, plain HTTP would carry the token off this machine.
        let builder = if secure { builder } else { builder.no_proxy().tls_certs_only([]) };
        let client = builder.build().map_err(|error| {
            Failure::crashed(format!("HTTPS could not be set up: {}. Install ca-certificates.", root_cause(&error)))
        })?;
        Ok(slot.get_or_init(|| client).clone())
    }
}

/// A URL to which a credential may be sent. `setting` names it in the refusal.
pub(crate) fn checked_url(text: &str, setting: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|error| Failure::refused(format!("{setting} is not a URL: {error}")))?;
    let loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if !(url.scheme() == "https" || url.scheme() == "http" && loopback) {
        return Err(Failure::refused(format!(
            "{setting} must start with https://, because a credential goes there; http:// works only on loopback"
        )));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Failure::refused(format!("{setting} must not hold a user name or password")));
    }
    Ok(url)
}

/// Trims a credential, and checks that it can go in a header or a path.
pub(crate) fn checked_token(token: &SecretString, variable: &str) -> Result<SecretString> {
    let token = token.expose_secret().trim();
    if token.is_empty() || !token.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic()) {
        return Err(Failure::refused(format!(
            "{variable} is empty, or holds a line break or another character that no token has. Copy it again."
        )));
    }
    Ok(token.into())
}

/// An `Authorization` header's value, marked so that logs hide it. `scheme` includes its trailing space.
pub(crate) fn authorization(scheme: &str, token: &SecretString) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme}{}", token.expose_secret())).map_err(Failure::crashed)?;
    value.set_sensitive(true);
    Ok(value)
}

/// `url` with `segments` appended. Each is percent-encoded, so it stays one segment.
pub(crate) fn extended(mut url: Url, segments: &[&str]) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// An HTTP response, read whole.
pub(crate) struct Reply {
    pub head: Parts,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.header(name)?.trim().parse().ok()
    }

    /// The time that a `Retry-After` header names.
    pub fn retry_after(&self) -> Option<Timestamp> {
        Some(SystemClock.now() + Duration::from_secs(self.number("retry-after")?.try_into().ok()?))
    }

    /// Reads the outcome of a request to `service`. No failure quotes the URL, which may hold a token.
    pub async fn read<B, E>(service: &str, sent: Result<http::Response<B>, E>) -> Result<Self>
    where
        B: BodyExt<Error: Error + Send + Sync + 'static>,
        E: Error,
    {
        let no_answer =
            |error: &dyn Error| Failure::transient(format!("{service} did not answer: {}", root_cause(error)));
        let (head, body) = sent.map_err(|error| no_answer(&error))?.into_parts();
        match Limited::new(body, LARGEST_REPLY_MIB << 20).collect().await {
            Ok(body) => Ok(Self { head, body: body.to_bytes().into() }),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(Failure::refused(format!("{service}'s answer is over the limit of {LARGEST_REPLY_MIB} MiB")))
            }
            Err(error) => Err(no_answer(&*error)),
        }
    }

    /// Sends a request that is built on [`Http::client`].
    #[cfg(any(feature = "cli", feature = "jira", feature = "linear", feature = "slack", feature = "telegram"))]
    pub async fn fetch(service: &str, request: reqwest::RequestBuilder) -> Result<Self> {
        Self::read(service, request.send().await.map(http::Response::from).map_err(reqwest::Error::without_url)).await
    }
}

pub(crate) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
