//! A repository's address, and whether the token may go there.

use std::path::{self, Path};
use std::{env, fmt};

use caf_domain::{Failure, Redactor, RepoName};
use secrecy::SecretString;
use sha2::{Digest, Sha256};
use url::{Host, Url};

use super::GitToken;
use super::program::Call;
use crate::token::forms;

/// The variables that git inherits, so that it can reach the network.
const INHERITED: [&str; 13] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "SSH_AUTH_SOCK",
];

/// The token with which one call of git is made, and the repository that it is for.
pub struct Login(RepoName, SecretString);

#[derive(Clone)]
pub struct Remote {
    address: String,
    /// CAF's tokens. One is sent only if this remote is on its site.
    tokens: Vec<GitToken>,
    redactor: Redactor,
}

impl Remote {
    pub fn new(address: &str, tokens: &[GitToken], redactor: &Redactor) -> Self {
        let ssh = ssh_parts(address);
        let token = ssh.as_ref().and_then(|(host, _)| tokens.iter().find(|token| token.site.host_str() == Some(host)));
        let address = match (ssh, token) {
            (Some((_, path)), Some(token)) => {
                format!("{}/{}", token.site.as_str().trim_end_matches('/'), path.trim_start_matches('/'))
            }
            (None, _) if !address.contains("://") => {
                path::absolute(address).map_or(address.to_owned(), |path| path.to_string_lossy().into_owned())
            }
            _ => address.to_owned(),
        };
        Self { address, tokens: tokens.into(), redactor: redactor.clone() }
    }

    /// The submodule at `path`, if this remote is a local repository that has it checked out.
    pub fn checked_out(&self, path: &Path) -> Option<Self> {
        let folder = self.folder()?;
        let working_tree = if folder.ends_with(".git") { folder.parent()? } else { folder };
        let copy = Some(working_tree.join(path)).filter(|copy| copy.join(".git").exists())?;
        Some(Self::new(&copy.to_string_lossy(), &self.tokens, &self.redactor))
    }

    /// The submodule that is listed under `address`. Only a local repository may name a local one.
    pub fn submodule(&self, address: &str) -> Option<Self> {
        let is_relative = address.starts_with("./") || address.starts_with("../");
        let address = if is_relative { self.relative(address)? } else { address.to_owned() };
        Some(Self::new(&address, &self.tokens, &self.redactor))
            .filter(|it| it.folder().is_none() || self.folder().is_some())
    }

    fn relative(&self, address: &str) -> Option<String> {
        let mut joined = self.address.trim_end_matches('/').to_owned();
        for part in address.split('/').filter(|part| !matches!(*part, "." | "")) {
            match part {
                ".." => joined.truncate(joined.rfind('/').or(joined.rfind(':').map(|colon| colon + 1))?),
                _ if joined.ends_with(':') => joined += part,
                _ => joined = format!("{joined}/{part}"),
            }
        }
        Some(joined)
    }

    /// Where it is, if on this machine.
    pub fn folder(&self) -> Option<&Path> {
        Some(Path::new(self.address.trim_start_matches("file://"))).filter(|path| path.is_absolute())
    }

    /// The name of its mirror's folder.
    pub fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(self.to_string())[..8])
    }

    pub fn has_token(&self) -> bool {
        self.own_token().is_some()
    }

    fn own_token(&self) -> Option<&GitToken> {
        let url = Url::parse(&self.address).ok()?;
        let loopback = match url.host()? {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        };
        let is_on_site = |token: &&GitToken| {
            let rest = url.path().strip_prefix(token.site.path().trim_end_matches('/'));
            token.site.origin() == url.origin() && rest.is_some_and(|rest| rest.starts_with('/'))
        };
        self.tokens.iter().find(is_on_site).filter(|_| url.scheme() == "https" || loopback)
    }

    /// Lets `call` reach it as `origin`, with no interactive prompt.
    pub fn equip(&self, call: Call) -> Call {
        let inherited = INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
        inherited
            .fold(call, |call, (name, value)| call.env(name, value))
            .env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
            .env("GIT_SSH_COMMAND", "ssh -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=30")
            .configs([("http.lowSpeedLimit", "1"), ("http.lowSpeedTime", "120")])
            .config("remote.origin.url", &self.address)
    }

    /// A currently valid token, or `None` if no token may be sent to this remote.
    pub async fn login(&self) -> Result<Option<Login>, Failure> {
        let Some(token) = self.own_token() else { return Ok(None) };
        let Some(repo) = RepoName::of_address(&self.address) else { return Ok(None) };
        let value = token.source.token(&repo).await?;
        if !forms(&value).iter().all(|form| self.redactor.finds_any(form.as_bytes())) {
            self.redactor.learn(forms(&value));
        }
        Ok(Some(Login(repo, value)))
    }

    pub fn authorize(&self, call: Call, Login(_, value): &Login) -> Call {
        let Some(token) = self.own_token() else { return call };
        let [_, login] = forms(value);
        let header = format!("http.{}/.extraHeader", token.site.origin().ascii_serialization());
        // After a redirect, git would send the header to the new host.
        call.config(&header, format!("Authorization: Basic {login}")).config("http.followRedirects", "false")
    }

    pub async fn report_rejected(&self, Login(repo, value): &Login) {
        if let Some(token) = self.own_token() {
            token.source.rejected(repo, value).await;
        }
    }
}

/// The address, without any password in it.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Url::parse(&self.address) {
            Ok(url) if url.scheme().starts_with("http") => {
                write!(f, "{}{}", url.origin().ascii_serialization(), url.path())
            }
            _ => f.write_str(&self.address),
        }
    }
}

/// The host and path of `ssh://user@host/path` or `user@host:path`.
fn ssh_parts(address: &str) -> Option<(String, String)> {
    if address.contains("://") {
        let url = Url::parse(address).ok().filter(|url| url.scheme().contains("ssh"))?;
        return Some((url.host_str()?.to_lowercase(), url.path().to_owned()));
    }
    let (login, path) = address.split_once(':').filter(|(login, _)| !login.contains('/'))?;
    Some((login.rsplit('@').next()?.to_lowercase(), path.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(address: &str, host: &str) -> Remote {
        let token =
            GitToken { site: host.parse().unwrap(), source: std::sync::Arc::new(SecretString::from("made-up")) };
        Remote::new(address, &[token], &Redactor::default())
    }

    #[test]
    fn the_token_goes_to_its_own_host_alone_and_in_the_clear_only_on_loopback() {
        for (address, host, gets_it) in [
            ("https://github.com/a/b.git", "https://github.com", true),
            ("https://GitHub.com:443/a/b", "https://github.com", true),
            ("https://acme.example/gitlab/a/b/c", "https://acme.example/gitlab", true),
            ("https://acme.example/gitlab-old/a/b", "https://acme.example/gitlab", false),
            ("git@GitHub.com:a/b.git", "https://github.com", true),
            ("ssh://git@github.com:22/a/b.git", "https://github.com", true),
            ("http://127.0.0.1:81/a/b", "http://127.0.0.1:81", true),
            ("http://127.0.0.1:82/a/b", "http://127.0.0.1:81", false),
            ("http://github.com/a/b", "https://github.com", false),
            ("http://git.example/a/b", "http://git.example", false),
            ("https://github.com.example/a/b", "https://github.com", false),
            ("https://github.com@git.example/a/b", "https://github.com", false),
            ("git@git.example:a/b.git", "https://github.com", false),
        ] {
            assert_eq!(remote(address, host).has_token(), gets_it, "{address} with a token for {host}");
        }
    }

    #[test]
    fn an_ssh_address_gains_the_sites_path_and_loses_its_port() {
        let remote = remote("ssh://git@acme.example:2222/a/b/c.git", "https://acme.example/gitlab/");
        assert_eq!(remote.to_string(), "https://acme.example/gitlab/a/b/c.git");
    }

    #[test]
    fn submodule_addresses_are_resolved_as_git_does() {
        let resolve =
            |parent, address| remote(parent, "https://github.com").submodule(address).map(|it| it.to_string());
        let expected = Some("https://github.com/a/lib.git".to_owned());
        assert_eq!(resolve("https://github.com/a/b.git", "../lib.git"), expected);
        assert_eq!(resolve("https://me:secret@github.com/x/b/", "./../../a/lib.git"), expected);
        assert_eq!(resolve("/srv/b.git", "git@github.com:a/lib.git"), expected);
        assert_eq!(resolve("git@git.example:a/b", "../../c/d").as_deref(), Some("git@git.example:c/d"));
        for local in ["/srv/private.git", "file:///srv/private.git", "private.git"] {
            assert_eq!(resolve("https://github.com/a/b.git", local), None);
        }
    }
}
