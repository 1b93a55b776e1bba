//! The images and files that were uploaded into an issue's text.

use std::collections::HashSet;

use caf_domain::{Attachment, RepoName};
use url::Url;

use super::api::Api;
use crate::web::files::{FileHosts, Link};
use crate::web::links;

/// gitlab.com's object storage, to which its API may redirect a download. It never gets the token.
const HOSTED_STORES: [&str; 1] = ["storage.googleapis.com"];

impl Api {
    pub async fn uploads(&self, repo: &RepoName, description: &str) -> Vec<Attachment> {
        // The text of the API has `/uploads/…`, while a webhook gives images their whole address.
        let origin = self.base.origin().ascii_serialization();
        let absolute = ["(", "<", "\"", "'", ": "].iter().fold(description.to_owned(), |text, before| {
            text.replace(&format!("{before}/uploads/"), &format!("{before}{origin}/uploads/"))
        });
        let mut seen = HashSet::new();
        let links = links::in_markdown(&absolute)
            .into_iter()
            .filter_map(|Link { name, url }| Some(Link { name, url: self.upload_url(repo, &url)? }))
            .filter(|link| seen.insert(link.url.clone()))
            .collect();
        let stores = if self.base.domain() == Some("gitlab.com") { &HOSTED_STORES[..] } else { &[] };
        let hosts = FileHosts { http: &self.http, home: &self.base, authorization: self.authorization.clone(), stores };
        hosts.download(links).await
    }

    /// Where the API serves the upload that `link` names, since its web address ignores tokens. Only the issue's own
    /// project is asked, whichever the link names.
    fn upload_url(&self, repo: &RepoName, link: &Url) -> Option<Url> {
        let segments: Vec<_> = link.path_segments().filter(|_| link.origin() == self.base.origin())?.collect();
        let [.., "uploads", secret, name] = segments[..] else { return None };
        let is_secret = !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_file = !name.is_empty() && !["%2f", "%5c"].iter().any(|slash| name.to_ascii_lowercase().contains(slash));
        let mut url = self.in_project("send an upload", repo, &["uploads", secret]).url;
        // The name is percent-encoded already.
        url.set_path(&format!("{}/{name}", url.path()));
        (is_secret && is_file).then_some(url)
    }
}
