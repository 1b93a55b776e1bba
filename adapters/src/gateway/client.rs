//! The gateway's connections to the model's API.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use caf_domain::Host;
use reqwest::redirect::Policy;
use reqwest::{Certificate, NoProxy, Proxy};
use url::Url;

use crate::sandbox::HostEnv;
use crate::web::root_cause;

const CONNECT_TIME_LIMIT: Duration = Duration::from_secs(30);

/// Clones share their connections. It has no time limit for a reply: the agent has its own.
#[derive(Debug, Clone)]
pub struct Client {
    host: Arc<HostEnv>,
    outside: Arc<OnceLock<reqwest::Client>>,
    /// For plain HTTP on this machine, which needs neither certificates nor a proxy.
    local: Arc<OnceLock<reqwest::Client>>,
}

impl Client {
    /// It uses the proxy and the certificates that the agent's CLI would use outside the sandbox.
    pub fn new(host: &HostEnv) -> Self {
        Self { host: host.clone().into(), outside: Arc::default(), local: Arc::default() }
    }

    pub(super) fn post(&self, url: Url) -> Result<reqwest::RequestBuilder, String> {
        let host = url.host_str().and_then(|host| host.parse::<Host>().ok());
        let is_local = url.scheme() == "http" && host.is_some_and(|host| host.is_local());
        let slot = if is_local { &self.local } else { &self.outside };
        let client = match slot.get() {
            Some(client) => client,
            None => {
                let client = self
                    .build(is_local)
                    .map_err(|error| format!("HTTPS could not be set up: {}", root_cause(&error)))?;
                slot.get_or_init(|| client)
            }
        };
        Ok(client.post(url))
    }

    fn build(&self, is_local: bool) -> reqwest::Result<reqwest::Client> {
        // A redirect would take the credential to another host.
        let mut builder =
            reqwest::Client::builder().redirect(Policy::none()).connect_timeout(CONNECT_TIME_LIMIT).no_proxy();
        if is_local {
            return builder.tls_certs_only([]).build();
        }
        let [all, http, https, direct] = self.host.proxy_settings();
        let proxies = [(https, Proxy::https(https)), (http, Proxy::http(http)), (all, Proxy::all(all))];
        for (_, proxy) in proxies.into_iter().filter(|(address, _)| !address.is_empty()) {
            builder = builder.proxy(proxy?.no_proxy(NoProxy::from_string(direct)));
        }
        let extra = self.host.extra_certificates().and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        builder.tls_certs_merge(Certificate::from_pem_bundle(&extra)?).build()
    }
}
