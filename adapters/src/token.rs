//! What git and the git host's API have in common: a token, which may change.

use std::fmt;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use caf_domain::RepoName;
use caf_ports::Result;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

/// Gives each repository's token. Ask before every use.
#[async_trait]
pub trait Tokens: fmt::Debug + Send + Sync {
    async fn token(&self, repo: &RepoName) -> Result<SecretString>;

    /// The server did not take `token`. Says whether the next one will be another.
    async fn rejected(&self, _repo: &RepoName, _token: &SecretString) -> bool {
        false
    }
}

/// One token for every repository, for good.
#[async_trait]
impl Tokens for SecretString {
    async fn token(&self, _repo: &RepoName) -> Result<SecretString> {
        Ok(self.clone())
    }
}

/// The token as it is, and as git's header carries it.
pub fn forms(token: &SecretString) -> [String; 2] {
    [token.expose_secret().to_owned(), basic("x-access-token", token)]
}

/// What follows `Basic` in an `Authorization` header.
pub fn basic(user: &str, token: &SecretString) -> String {
    BASE64_STANDARD.encode(format!("{}:{}", user.trim(), token.expose_secret().trim()))
}

/// The site that a GitHub API's tokens also open. GitHub's own services have their API on `api.` before the site's
/// host. Enterprise Server has both on one.
pub fn site_of(api_url: &Url) -> Url {
    let is_hosted = |host: &&str| *host == "github.com" || host.ends_with(".ghe.com");
    let hosted = api_url.host_str().and_then(|host| host.strip_prefix("api.")).filter(is_hosted);
    hosted.and_then(|host| format!("https://{host}").parse().ok()).unwrap_or_else(|| api_url.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_to_the_host_that_belongs_to_the_api() {
        for (api, site) in [
            ("https://api.github.com", "github.com"),
            ("https://api.acme.ghe.com", "acme.ghe.com"),
            ("https://api.acme.example/api/v3", "api.acme.example"),
        ] {
            assert_eq!(site_of(&api.parse().unwrap()).host_str(), Some(site));
        }
    }
}
