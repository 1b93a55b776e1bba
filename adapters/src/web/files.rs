//! Downloads a ticket's attachments. Whoever wrote the ticket chose their addresses, so each request is checked.

use caf_domain::Attachment;
use futures_util::future::join_all;
use http::HeaderValue;
use http::header::{AUTHORIZATION, LOCATION};
use url::Url;

use super::Http;
use super::client::root_cause;

const MOST_REDIRECTS: usize = 3;

/// A file that a ticket names.
#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub name: String,
    pub url: Url,
}

/// Where one tracker keeps its files.
pub(crate) struct FileHosts<'a> {
    pub http: &'a Http,
    /// An address that passed [`checked_url`](super::checked_url). Only its origin gets `authorization`, and never
    /// after a redirect.
    pub home: &'a Url,
    pub authorization: HeaderValue,
    /// The tracker's other hosts, which serve signed addresses over HTTPS.
    pub stores: &'a [&'a str],
}

impl FileHosts<'_> {
    /// Fetches the first [`Attachment::MAX_COUNT`] links concurrently. If there are more, one last entry says so.
    pub async fn download(&self, mut links: Vec<Link>) -> Vec<Attachment> {
        let rest = links.split_off(links.len().min(Attachment::MAX_COUNT));
        let fetch = async |Link { name, url }| Attachment { name, bytes: self.fetch(url).await };
        let mut attachments = join_all(links.into_iter().map(fetch)).await;
        attachments.extend((!rest.is_empty()).then(|| Attachment {
            name: format!("{} more", rest.len()),
            bytes: Err(format!("only a ticket's first {} attachments are fetched", Attachment::MAX_COUNT)),
        }));
        attachments
    }

    /// Whether a request may go there.
    pub fn include(&self, url: &Url) -> bool {
        let is_named = url.domain().is_some_and(|host| self.stores.contains(&host));
        let is_store = url.scheme() == "https" && url.port().is_none() && is_named;
        (is_store || self.is_home(url)) && url.username().is_empty() && url.password().is_none()
    }

    fn is_home(&self, url: &Url) -> bool {
        url.origin() == self.home.origin()
    }

    /// An `Err` is part of a sentence for the user. It never quotes the URL, which may be signed.
    async fn fetch(&self, mut url: Url) -> Result<Vec<u8>, String> {
        for redirects in 0..=MOST_REDIRECTS {
            if !self.include(&url) {
                return Err("it is not on the tracker's own hosts".into());
            }
            let mut request = self.http.client(&url).map_err(|failure| failure.message)?.get(url.clone());
            if redirects == 0 && self.is_home(&url) {
                request = request.header(AUTHORIZATION, self.authorization.clone());
            }
            let response = request.send().await.map_err(broke_off)?;
            let location = response.headers().get(LOCATION).and_then(|value| url.join(value.to_str().ok()?).ok());
            match (response.status(), location) {
                (status, Some(location)) if status.is_redirection() => url = location,
                (status, _) if status.is_success() => return read(response).await,
                (status, _) => return Err(format!("its host answered {status}")),
            }
        }
        Err("its host redirects too often".into())
    }
}

async fn read(mut response: reqwest::Response) -> Result<Vec<u8>, String> {
    let (announced, mut bytes) = (response.content_length().unwrap_or(0), Vec::new());
    while announced.max(bytes.len() as u64) <= Attachment::MAX_BYTES as u64 {
        match response.chunk().await.map_err(broke_off)? {
            Some(chunk) => bytes.extend_from_slice(&chunk),
            None => return Ok(bytes),
        }
    }
    Err(format!("it is larger than {} MiB", Attachment::MAX_BYTES >> 20))
}

fn broke_off(error: reqwest::Error) -> String {
    format!("its download failed ({})", root_cause(&error.without_url()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_home_and_the_named_stores_are_included() {
        let (http, home) = (Http::default(), "https://tracker.example/api".parse().unwrap());
        let (authorization, stores) = (HeaderValue::from_static("key"), &["media.example"]);
        let hosts = FileHosts { http: &http, home: &home, authorization, stores };
        for (address, included) in [
            ("https://TRACKER.example:443/a", true),
            ("https://media.example/a", true),
            ("http://tracker.example/a", false),
            ("http://media.example/a", false),
            ("https://media.example:8443/a", false),
            ("https://eu.media.example/a", false),
            ("https://mymedia.example/a", false),
            ("https://tracker.example.other.example/a", false),
            ("https://name@tracker.example/a", false),
        ] {
            assert_eq!(hosts.include(&address.parse().unwrap()), included, "{address}");
        }
    }
}
