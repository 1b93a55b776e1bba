//! The Cloudflare tunnel's variables.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::rules::{HTTP_URL, HTTPS_URL, LINE, TUNNEL_NAME};
use super::{Loaded, Sources};
use crate::config::{Config, Variables};

/// Variables that are not passed to cloudflared, which gives the first two other meanings. Its `TUNNEL_URL` is the
/// local origin, so ours would point the tunnel at itself, and its `TUNNEL_NAME` creates a tunnel.
const OURS: [&str; 3] = ["TUNNEL_NAME", "TUNNEL_URL", "TUNNEL_TARGET_URL"];
/// Holds the JSON of a tunnel's credentials file.
const CREDENTIALS_FILE: &str = "TUNNEL_CRED_CONTENTS";
const OF_THE_MACHINE: [&str; 9] =
    ["HOME", "PATH", "TMPDIR", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// How to run cloudflared.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tunnel {
    /// `CLOUDFLARED_BIN`: a path, or a name on `PATH`.
    pub program: PathBuf,
    /// `TUNNEL_NAME`
    pub name: String,
    /// `TUNNEL_URL`, with no trailing slash.
    pub public_url: Option<String>,
    /// cloudflared's whole environment: its own `TUNNEL_*` and basics such as `PATH`, but none of CAF's credentials.
    pub variables: Variables,
    target: Option<String>,
}

impl Loaded {
    /// Where this machine reaches the server.
    pub fn server_url(&self) -> String {
        match self.host.parse::<IpAddr>() {
            Ok(any) if any.is_unspecified() => format!("http://localhost:{}", self.port),
            Ok(address) => format!("http://{}", SocketAddr::new(address, self.port)),
            Err(_) => format!("http://{}:{}", self.host, self.port),
        }
    }

    /// `TUNNEL_TARGET_URL`, or else the server.
    #[doc(hidden)]
    pub fn tunnel_target(&self) -> String {
        self.tunnel.target.clone().unwrap_or_else(|| self.server_url())
    }
}

impl Sources<'_> {
    /// Reads the tunnel's settings, and adds its credentials to those that `config` redacts.
    pub(super) fn tunnel(&self, config: &mut Config) -> Tunnel {
        let env = &self.env;
        let is_for_cloudflared = |name: &str| {
            (name.starts_with("TUNNEL_") && !OURS.contains(&name)) || OF_THE_MACHINE.contains(&&*name.to_uppercase())
        };
        let passed = env.variables().filter(|(name, _)| is_for_cloudflared(name));
        let variables: Variables = passed.map(|(name, value)| (name.to_owned(), value.into())).collect();
        config
            .other_credentials
            .extend(["TUNNEL_TOKEN", CREDENTIALS_FILE].iter().filter_map(|name| variables.get(*name)).cloned());
        config.other_credentials.extend(variables.get(CREDENTIALS_FILE).and_then(tunnel_secret));
        let bare = |url: Url| url.as_str().trim_end_matches('/').to_owned();
        Tunnel {
            name: env.get("TUNNEL_NAME", TUNNEL_NAME).unwrap_or("ai-code-review".into()),
            public_url: env.get("TUNNEL_URL", HTTPS_URL).map(bare),
            target: env.get("TUNNEL_TARGET_URL", HTTP_URL).map(bare),
            program: self.program(env.get("CLOUDFLARED_BIN", LINE).as_deref().unwrap_or("cloudflared")),
            variables,
        }
    }
}

/// The secret inside a credentials file. It is redacted separately, since it could be printed on its own.
fn tunnel_secret(file: &SecretString) -> Option<SecretString> {
    let file: serde_json::Value = serde_json::from_str(file.expose_secret()).ok()?;
    Some(file["TunnelSecret"].as_str()?.into())
}
