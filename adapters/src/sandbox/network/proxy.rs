//! The HTTP proxy of a private network.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use caf_domain::{Destination, text};
use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONNECTION, HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, client, server, upgrade};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::exit::{Exit, NoWay, Route};
use super::tunnel;

const LARGEST_HEAD: usize = 64 * 1024;
const MOCKED: &str = "If a test mocks this host, run it without HTTP_PROXY and HTTPS_PROXY, as CAF's checks do.";

type Reply = Response<Either<Incoming, Full<Bytes>>>;

pub async fn serve(stream: TcpStream, exit: Arc<Exit>) -> Option<()> {
    let (exit, asked_for) = (&*exit, &Mutex::new(None));
    let answer = |mut request: Request<Incoming>| async move {
        let Some(to) = destination(&request) else {
            return Ok::<_, Infallible>(reply(
                StatusCode::BAD_REQUEST,
                "This is CAF's proxy. Ask it for an http:// address, or to CONNECT.",
            ));
        };
        let answered = match *request.method() {
            Method::CONNECT => exit.tunnel_to(&to).await.map(|outside| {
                *asked_for.lock().unwrap_or_else(PoisonError::into_inner) =
                    Some((upgrade::on(&mut request), outside, to.clone()));
                Response::new(Either::Right(Full::default()))
            }),
            _ => forward(request, &to, exit).await,
        };
        Ok(answered.unwrap_or_else(|error| match error {
            NoWay::Refused(rule) => {
                reply(StatusCode::FORBIDDEN, &format!("{} {MOCKED}", text::refused_hosts([&rule.to_string()])))
            }
            NoWay::Unreachable(error) => reply(StatusCode::BAD_GATEWAY, &format!("CAF cannot reach {to}: {error}")),
        }))
    };
    let mut http = server::conn::http1::Builder::new();
    http.max_buf_size(LARGEST_HEAD)
        .serve_connection(TokioIo::new(stream), service_fn(answer))
        .with_upgrades()
        .await
        .ok()?;

    let (upgraded, outside, to) = asked_for.lock().unwrap_or_else(PoisonError::into_inner).take()?;
    tunnel::carry(TokioIo::new(upgraded.await.ok()?), outside, &to, exit).await.ok()
}

fn destination(request: &Request<Incoming>) -> Option<Destination> {
    let url = request.uri();
    let port = match url.scheme_str() {
        None if request.method() == Method::CONNECT => url.port_u16()?,
        Some("http") => url.port_u16().unwrap_or(80),
        _ => return None,
    };
    Some(Destination { host: url.host()?.parse().ok()?, port })
}

/// Passes a plain HTTP request on, over a connection of its own.
async fn forward(mut request: Request<Incoming>, to: &Destination, exit: &Exit) -> Result<Reply, NoWay> {
    let route = exit.route_to(to, "http").await?;
    let stream = route.connect().await?;
    // The address is written anew, so that no server reads another host in it than the one that was allowed.
    let host = if to.port == 80 { to.host.to_string() } else { to.to_string() };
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
