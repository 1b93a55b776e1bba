//! The images and files that were uploaded into an issue's text.

use caf_domain::{Attachment, PullThread, RepoName};
use caf_ports::Result;
use serde::Deserialize;
use url::Url;

use super::api::Api;
use crate::web::files::{FileHosts, Link};
use crate::web::{authorization, links};

/// Where github.com keeps uploads. Its other content hosts serve anybody's repositories and pages.
const STORES: [&str; 5] = [
    "user-images.githubusercontent.com",
    "private-user-images.githubusercontent.com",
    "objects.githubusercontent.com",
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
];

impl Api {
    pub async fn uploads(&self, issue: &PullThread, description: &str) -> Result<Vec<Attachment>> {
        let home = super::site_of(&self.transport.base);
        let media = format!("media.{}", home.host_str().unwrap_or_default());
        let stores = if home.domain() == Some("github.com") { STORES.to_vec() } else { vec![&*media] };
        let mut links = links::in_markdown(description);
        links.retain(|link| match link.url.origin() == home.origin() {
            true => is_upload(&link.url, &issue.repo),
            false => link.url.domain().is_some_and(|host| stores.contains(&host)),
        });
        if links.is_empty() {
            return Ok(Vec::new());
        }
        let authorization = authorization("Bearer ", &self.tokens.token(&issue.repo).await?)?;
        let hosts = FileHosts { http: &self.transport.http, home: &home, authorization, stores: &stores };

        // Upload URLs accept only a classic token. With any other, use the signed URL from the issue's rendered HTML.
        let mut signed = self.rendered_links(issue).await.unwrap_or_default();
        signed.retain(|link| link.url.query().is_some() && hosts.include(&link.url));
        for link in &mut links {
            let id = link.url.path_segments().and_then(|mut path| path.next_back()).filter(|id| id.len() == 36);
            if let Some(found) = id.and_then(|id| signed.iter().find(|signed| signed.url.path().contains(id))) {
                link.url = found.url.clone();
            }
        }
        Ok(hosts.download(links).await)
    }

    async fn rendered_links(&self, issue: &PullThread) -> Result<Vec<Link>> {
        #[derive(Deserialize)]
        struct Rendered {
            body_html: Option<String>,
        }
        let url = self.url(&issue.repo, &["issues", &issue.number.to_string()]);
        let rendered: Rendered = self.get_rendered("show the issue", &url).await?.json()?;
        Ok(links::in_html(&rendered.body_html.unwrap_or_default()))
    }
}

/// Only upload URLs may get the token. It opens much more on the same host: on Enterprise Server, the whole API.
fn is_upload(url: &Url, repo: &RepoName) -> bool {
    let path = url.path().to_ascii_lowercase();
    let own = |folder| format!("/{repo}/{folder}/").to_ascii_lowercase();
    let folders = ["/user-attachments/".into(), "/storage/user/".into(), own("assets"), own("files")];
    folders.iter().any(|folder| path.starts_with(folder)) && !path.contains("%2f") && !path.contains("%5c")
}
