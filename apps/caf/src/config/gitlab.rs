//! GitLab, and which addresses are on it.

use std::collections::BTreeMap;
use std::time::Duration;

use caf_domain::{RepoName, TicketPhase, TrackerName};
use secrecy::SecretString;
use url::Url;

use super::{DAY, known_url};

/// GitLab, as git host and tracker.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GitLabConfig {
    /// `gitlab.apiUrl`, which ends in `/api/v4`.
    pub api_url: Url,
    /// `GITLAB_TOKEN`
    pub token: SecretString,
    /// `GITLAB_WEBHOOK_SECRET`. Without it, every webhook is refused.
    pub webhook_secret: Option<SecretString>,
    /// `gitlab.readyLabel`
    pub ready_label: String,
    /// `gitlab.labels`
    pub labels: BTreeMap<TicketPhase, String>,
    /// `gitlab.deliveryDedupeTtlSeconds`
    pub dedupe_for: Duration,
}

impl GitLabConfig {
    pub(crate) const API_PATH: &str = "/api/v4";

    /// The defaults, for gitlab.com.
    pub fn new(token: SecretString) -> Self {
        let api_url = known_url("https://gitlab.com/api/v4");
        let (ready_label, labels) = ("ready-for-ai".into(), BTreeMap::new());
        Self { api_url, token, webhook_secret: None, ready_label, labels, dedupe_for: DAY }
    }

    /// Its front page, with a closing slash.
    pub(crate) fn site(&self) -> Url {
        let mut site = self.api_url.clone();
        let folder = self.api_url.path().trim_end_matches('/').trim_end_matches(Self::API_PATH);
        site.set_path(&format!("{folder}/"));
        site
    }

    /// The repository at this git address, if that is on this GitLab.
    pub fn repo_at(&self, address: &str) -> Option<RepoName> {
        let site = self.site();
        let url = match address.split_once(':')? {
            (_, rest) if rest.starts_with("//") => Url::parse(address).ok()?,
            (login, path) => Url::parse(&format!("ssh://{login}/{}", path.trim_start_matches('/'))).ok()?,
        };
        let path = match url.scheme() {
            "http" | "https" => url.path().strip_prefix(site.path()).filter(|_| url.port() == site.port())?,
            _ => url.path(),
        };
        let is_on_host = url.host_str()?.eq_ignore_ascii_case(site.host_str()?);
        let path = path.trim_matches('/');
        RepoName::on_host(&TrackerName::GITLAB.0, path.strip_suffix(".git").unwrap_or(path)).ok().filter(|_| is_on_host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repo_at(api_url: &str, address: &str) -> Option<String> {
        let gitlab = GitLabConfig { api_url: api_url.parse().unwrap(), ..GitLabConfig::new("made-up".into()) };
        gitlab.repo_at(address).map(|repo| repo.to_string())
    }

    #[test]
    fn a_projects_path_has_its_groups_and_not_the_sites_folder() {
        for (api_url, address) in [
            ("https://gitlab.com/api/v4", "https://GitLab.com:443/acme/web/shop.git"),
            ("https://gitlab.com/api/v4/", "https://me:secret@gitlab.com/acme/web/shop/"),
            ("https://gitlab.com/api/v4", "git@GitLab.com:acme/web/shop.git"),
            ("https://acme.example:8443/gitlab/api/v4", "https://acme.example:8443/gitlab/acme/web/shop.git"),
            ("https://acme.example:8443/gitlab/api/v4", "ssh://git@acme.example:2222/acme/web/shop.git"),
        ] {
            assert_eq!(repo_at(api_url, address).as_deref(), Some("gitlab:acme/web/shop"), "{address}");
        }
    }

    #[test]
    fn no_other_address_is_on_it() {
        for address in [
            "https://acme.example/github/acme/shop.git",
            "https://acme.example:8443/gitlab/acme/shop.git",
            "https://acme.example@elsewhere.example/gitlab/acme/shop.git",
            "git@acme.example.org:acme/shop.git",
            "/srv/acme.example/acme/shop",
            "file:///gitlab/acme/shop",
        ] {
            assert_eq!(repo_at("https://acme.example/gitlab/api/v4", address), None, "{address}");
        }
    }
}
