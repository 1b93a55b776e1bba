//! How one attempt of the CLI reaches its model.

use std::ffi::OsString;
use std::net::Ipv4Addr;

use caf_domain::Failure;
use caf_ports::{AgentStart, Result};
use http::HeaderMap;
use secrecy::ExposeSecret;

use super::api::MessagesApi;
use super::{ClaudeRunner, Credential};
use crate::gateway::Gateway;
use crate::sandbox::{MODEL_HEADERS, SandboxError, Service};

pub const ANTHROPIC: &str = "https://api.anthropic.com";
const BASE_URL: &str = "ANTHROPIC_BASE_URL";

#[derive(Default)]
pub(super) struct ModelAccess {
    pub gateway: Option<Gateway>,
    pub service: Option<Service>,
    pub variables: Vec<(&'static str, OsString)>,
}

impl ClaudeRunner {
    pub(super) async fn model_access(&self, start: &AgentStart<'_>) -> Result<ModelAccess> {
        let credential = &self.keyring.credential;
        if let Some(login) = credential.own_login(&self.sandbox) {
            let variables = login.location().into_iter().map(|(name, path)| (name, path.into())).collect();
            return Ok(ModelAccess { variables, ..ModelAccess::default() });
        }
        // Without a login, the CLI says so itself.
        let Some((kind, _)) = self.keyring.current().await else { return Ok(ModelAccess::default()) };

        // These two, from `passEnv`, say how to reach the model. So they are for the gateway.
        let project = self.sandbox.settings().projects.get(&start.site.project);
        let passed = |name| project.and_then(|project| project.pass.get(name)).map(ExposeSecret::expose_secret);
        let base_url = match credential {
            Credential::Gateway { base_url, .. } => base_url,
            _ => passed(BASE_URL).unwrap_or(ANTHROPIC),
        };
        let base_url =
            base_url.parse().map_err(|error| Failure::refused(format!("{BASE_URL} is not a URL: {error}")))?;
        let own_headers = headers(passed(MODEL_HEADERS).unwrap_or_default());

        let api = MessagesApi { base_url, keyring: self.keyring.clone(), own_headers };
        let gateway = Gateway::open(api, self.client.clone(), self.prices.clone(), start.call.budget)
            .map_err(SandboxError::Io)?;
        let service = gateway.serve_in(&self.sandbox).await.map_err(SandboxError::Io)?;
        let variables = vec![
            (BASE_URL, format!("http://{}:{}", Ipv4Addr::LOCALHOST, service.port).into()),
            (kind.variable(), gateway.stand_in().into()),
            (MODEL_HEADERS, OsString::new()),
        ];
        Ok(ModelAccess { gateway: Some(gateway), service: Some(service), variables })
    }
}

/// Reads one `Name: value` from each line.
fn headers(lines: &str) -> HeaderMap {
    let header = |(name, value): (&str, &str)| Some((name.trim().parse().ok()?, value.trim().parse().ok()?));
    lines.lines().filter_map(|line| line.split_once(':')).filter_map(header).collect()
}
