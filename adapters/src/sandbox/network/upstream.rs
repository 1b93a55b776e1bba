//! The company's proxy, through which CAF itself may have to go.

use std::io;

use caf_domain::{Destination, Host};
use http_body_util::Empty;
use hyper::body::Bytes;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, client, upgrade};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::sandbox::HostEnv;

#[derive(Debug)]
pub struct Upstream {
    matcher: Matcher,
    proxies: Vec<Host>,
}

pub struct Proxy {
    pub address: Destination,
    login: Option<HeaderValue>,
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Upstream {
    pub fn new(host: &HostEnv) -> Self {
        let [all, http, https, no] = host.proxy_settings();
        let builder = || Matcher::builder().all(all).http(http).https(https);
        let unfiltered = builder().build_lossy();
        let of = |url: &str| address_of(&unfiltered.intercept(&url.parse().ok()?)?);
        let proxies = ["http://any", "https://any"].into_iter().filter_map(of).map(|proxy| proxy.host).collect();
        Self { matcher: builder().no(no).build_lossy(), proxies }
    }

    pub fn is_proxy(&self, host: &Host) -> bool {
        self.proxies.contains(host)
    }

    pub fn proxy_for(&self, scheme: &str, to: &Destination) -> io::Result<Option<Proxy>> {
        let url = format!("{scheme}://{to}").parse().map_err(io::Error::other)?;
        let Some(proxy) = self.matcher.intercept(&url).filter(|_| !to.host.is_local()) else { return Ok(None) };
        let address = address_of(&proxy).filter(|_| proxy.uri().scheme_str() == Some("http"));
        let address = address
            .ok_or_else(|| io::Error::other("the sandbox can only use a proxy whose address starts with http://"))?;
        Ok(Some(Proxy { address, login: proxy.basic_auth().cloned() }))
    }
}

fn address_of(proxy: &Intercept) -> Option<Destination> {
    Some(Destination { host: proxy.uri().host()?.parse().ok()?, port: proxy.uri().port_u16().unwrap_or(80) })
}

impl Proxy {
    pub fn log_in<B>(&self, request: &mut Request<B>) {
        request.headers_mut().extend(self.login.clone().map(|login| (PROXY_AUTHORIZATION, login)));
    }

    /// Asks the proxy at the other end of `stream` to connect it to `to`.
    pub async fn tunnel(&self, stream: TcpStream, to: &Destination) -> io::Result<Box<dyn Stream>> {
        let request = Request::connect(to.to_string()).header(HOST, to.to_string()).body(Empty::<Bytes>::new());
        let mut request = request.map_err(io::Error::other)?;
        self.log_in(&mut request);
        let (mut sender, connection) =
            client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        let ask = async move {
            let reply = sender.send_request(request).await.map_err(io::Error::other)?;
            if !reply.status().is_success() {
                return Err(io::Error::other(format!("the proxy {} answered {}", self.address, reply.status())));
            }
            upgrade::on(reply).await.map_err(io::Error::other)
        };
        let (_, upgraded) =
            tokio::try_join!(async { connection.with_upgrades().await.map_err(io::Error::other) }, ask)?;
        Ok(Box::new(TokioIo::new(upgraded)))
    }
}
