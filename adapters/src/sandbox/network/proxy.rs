//! Serves the connections that lead out of a private network: to its HTTP proxy, or straight to a host.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use caf_domain::{Destination, Host, text};
use futures_util::FutureExt;
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, server, upgrade};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::exit::{Exit, NoWay, Route};
use super::tunnel;
use super::upstream::Stream;

const HTTP_PORT: u16 = 80;
const LARGEST_HEAD: usize = 64 * 1024;
const MOCKED: &str = "If a test mocks this host, run it without HTTP_PROXY and HTTPS_PROXY, as CAF's checks do.";

type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// What a `CONNECT` has been given.
enum Connected {
    Site(Destination),
    Tunnel(Destination, Box<dyn Stream>),
}

/// Serves a connection to the proxy.
pub async fn serve(stream: TcpStream, exit: Arc<Exit>) -> Option<()> {
    let (exit, connected) = (&*exit, &Mutex::new(None));
    let answer = |mut request: Request<Incoming>| async move {
        let Some(to) = destination(&request) else {
            let advice = "This is CAF's proxy. Ask it for an http:// address, or to CONNECT.";
            return Ok::<_, Infallible>(reply(StatusCode::BAD_REQUEST, advice));
        };
        let answered = match *request.method() {
            Method::CONNECT => connect(&to, exit).await.map(|way| {
                *connected.lock().unwrap_or_else(PoisonError::into_inner) = Some((upgrade::on(&mut request), way));
                Response::new(Either::Right(Full::default()))
            }),
            _ => forward(request, &to, exit).await,
        };
        Ok(answered.unwrap_or_else(|error| explain(error, &to)))
    };
    http().serve_connection(TokioIo::new(stream), service_fn(answer)).with_upgrades().await.ok()?;

    let (upgraded, way) = connected.lock().unwrap_or_else(PoisonError::into_inner).take()?;
    carry(TokioIo::new(upgraded.await.ok()?), way, exit).await
}

/// Serves a connection that the process believes is to `to` itself.
pub async fn serve_as(stream: TcpStream, to: Destination, exit: Arc<Exit>) -> Option<()> {
    carry(stream, connect(&to, &exit).await.ok()?, &exit).await
}

/// Plain HTTP gets no tunnel. In one it could name another site at the same address, and most companies' proxies refuse
/// a tunnel to its port.
async fn connect(to: &Destination, exit: &Exit) -> Result<Connected, NoWay> {
    match to.host {
        Host::Name(_) if to.port == HTTP_PORT => exit.route_to(to, "http").await.map(|_| Connected::Site(to.clone())),
        _ => exit.tunnel_to(to).await.map(|outside| Connected::Tunnel(to.clone(), outside)),
    }
}

async fn carry(inside: impl Stream, way: Connected, exit: &Exit) -> Option<()> {
    match way {
        Connected::Tunnel(to, outside) => tunnel::carry(inside, outside, &to, exit).await.ok(),
        Connected::Site(to) => {
            let answer = |request| {
                forward(request, &to, exit).map(|it| it.or_else(|error| Ok::<_, Infallible>(explain(error, &to))))
            };
            http().serve_connection(TokioIo::new(inside), service_fn(answer)).await.ok()
        }
    }
}

fn http() -> server::conn::http1::Builder {
    let mut http = server::conn::http1::Builder::new();
    http.max_buf_size(LARGEST_HEAD);
    http
}

fn explain(error: NoWay, to: &Destination) -> Reply {
    match error {
        NoWay::Refused(rule) => {
            reply(StatusCode::FORBIDDEN, &format!("{} {MOCKED}", text::refused_hosts([&rule.to_string()])))
        }
        NoWay::Unreachable(error) => reply(StatusCode::BAD_GATEWAY, &format!("CAF cannot reach {to}: {error}")),
    }
}

fn destination(request: &Request<Incoming>) -> Option<Destination> {
    let url = request.uri();
    let port = match url.scheme_str() {
        None if request.method() == Method::CONNECT => url.port_u16()?,
        Some("http") => url.port_u16().unwrap_or(HTTP_PORT),
        _ => return None,
    };
    Some(Destination { host: url.host()?.parse().ok()?, port })
}

/// Passes a plain HTTP request on, over a connection of its own.
async fn forward(mut request: Request<Incoming>, to: &Destination, exit: &Exit) -> Result<Reply, NoWay> {
    let route = exit.route_to(to, "http").await?;
    let stream = route.connect().await?;
    // The address is written anew, so that no server reads another host in it than the one that was allowed.
    let host = if to.port == HTTP_PORT { to.host.to_string() } else { to.to_string() };
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    let url = if let Route::Through(_) = route { format!("http://{host}{path}") } else { path.into() };
    *request.uri_mut() = url.parse().map_err(io::Error::other)?;
    let headers = request.headers_mut();
    headers.insert(HOST, HeaderValue::try_from(host).map_err(io::Error::other)?);
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    if let Route::Through(proxy) = &route {
        proxy.log_in(&mut request);
    }
    let send = async {
        let (mut sender, connection) = client::conn::http1::handshake(TokioIo::new(stream)).await?;
        // It ends once the reply has been read, or is dropped.
        tokio::spawn(connection);
        sender.send_request(request).await
    };
    let mut reply = send.await.map_err(io::Error::other)?;
    reply.headers_mut().remove(CONNECTION);
    exit.learn(to);
    Ok(reply.map(Either::Left))
}

fn reply(status: StatusCode, message: &str) -> Reply {
    let mut reply = Response::new(Either::Right(Full::from(format!("{message}\n"))));
    *reply.status_mut() = status;
    reply
}
