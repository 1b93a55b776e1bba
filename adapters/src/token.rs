//! The tokens that git and the git host's API share.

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

    /// Reports that the server rejected `token`. Returns whether the next call will give a different one.
    async fn rejected(&self, _repo: &RepoName, _token: &SecretString) -> bool {
        false
    }
}

/// A fixed token for every repository.
#[async_trait]
impl Tokens for SecretString {
    async fn token(&self, _repo: &RepoName) -> Result<SecretString> {
        Ok(self.clone())
    }
}

/// The forms to redact: the plain token, and its Base64 in git's `Authorization` header.
pub fn forms(token: &SecretString) -> [String; 2] {
    [token.expose_secret().to_owned(), basic("x-access-token", token)]
}

/// What follows `Basic` in an `Authorization` header.
pub fn basic(user: &str, token: &SecretString) -> String {
    BASE64_STANDARD.encode(format!("{}:{}", user.trim(), token.expose_secret().trim()))
}

/// The web and git host that belongs to a GitHub API, and may get its tokens. Hosted GitHub has its API at `api.` plus
/// that host. Enterprise Server uses one host for both.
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
