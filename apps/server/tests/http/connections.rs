//! Clients that are slow, silent, many, or caught by a shutdown.

use std::time::Duration;

use caf_fixtures::contracts::{eventually, soon};
use caf_ports::MockQueue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::{Server, intake};

const POST: &str = "POST /webhooks/github HTTP/1.1\r\nHost: caf\r\nX-Signature: 4\r\n";

async fn send(server: &Server, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.address).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

/// A request whose handler is known to be waiting for its body of four bytes.
async fn awaiting_body(server: &Server) -> TcpStream {
    let mut stream = send(server, &format!("{POST}Content-Length: 4\r\nExpect: 100-continue\r\n\r\n")).await;
    let mut interim = [0; 25];
    soon(stream.read_exact(&mut interim)).await.unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream
}

/// The first line of what arrives before the server hangs up.
async fn last_words(mut stream: TcpStream) -> String {
    let mut text = String::new();
    soon(stream.read_to_string(&mut text)).await.unwrap();
    text.lines().next().unwrap_or_default().to_owned()
}

#[tokio::test]
async fn a_client_that_sends_too_much_before_it_reads_still_gets_its_413() {
    let server = Server::start(intake(MockQueue::new())).await;
    let body = "x".repeat(12 << 20);
    let declared = format!("{POST}Content-Length: {}\r\n\r\n{body}", body.len());
    let chunked = format!("{POST}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    for request in [declared, chunked] {
        assert_eq!(last_words(send(&server, &request).await).await, "HTTP/1.1 413 Payload Too Large");
    }
}

#[tokio::test]
async fn silent_and_slow_clients_are_hung_up_on() {
    let server = Server::start(intake(MockQueue::new())).await;
    let (silent, slow_head) = (send(&server, "").await, send(&server, POST).await);
    let idle = send(&server, "GET / HTTP/1.1\r\nHost: caf\r\n\r\n").await;
    idle.readable().await.unwrap();
    let slow_body = awaiting_body(&server).await;

    tokio::time::pause();
    tokio::time::sleep(Duration::from_mins(1)).await;
    tokio::time::resume();

    assert_eq!(last_words(silent).await, "");
    assert_eq!(last_words(slow_head).await, "");
    assert_eq!(last_words(idle).await, "HTTP/1.1 200 OK");
    assert_eq!(last_words(slow_body).await, "HTTP/1.1 408 Request Timeout");
}

#[tokio::test]
async fn a_crowd_of_slow_clients_loses_its_oldest_and_keeps_nobody_out() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let raised = rustix::process::Rlimit { current: limit.current.max(Some(4096)), ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, raised).unwrap();
    let server = Server::start(intake(MockQueue::new())).await;
    let mut crowd = Vec::new();
    for _ in 0..512 {
        crowd.push(awaiting_body(&server).await);
    }

    assert_eq!(server.post("github", "d1", "ping").await.0, 200);

    // Had it been left to time out, it would have got a 408.
    assert_eq!(last_words(crowd.remove(0)).await, "");
}

#[tokio::test]
async fn a_shutdown_answers_what_is_under_way_and_waits_for_no_slow_client() {
    let server = Server::start(intake(MockQueue::new())).await;
    let (mut punctual, slow) = (awaiting_body(&server).await, awaiting_body(&server).await);

    server.shutdown.cancel();
    eventually(async || TcpStream::connect(server.address).await.is_err()).await;
    punctual.write_all(b"ping").await.unwrap();

    assert_eq!(last_words(punctual).await, "HTTP/1.1 200 OK");
    assert_eq!(last_words(slow).await, "");
    soon(server.task).await.unwrap().unwrap();
}

#[tokio::test]
async fn stalled_uploads_make_way_for_a_large_body_that_arrives() {
    let server = Server::start(intake(MockQueue::new())).await;
    let (mut stalled, most) = (Vec::new(), "x".repeat(4 << 20));
    for _ in 0..20 {
        stalled.push(send(&server, &format!("{POST}Content-Length: 5000000\r\n\r\n{most}")).await);
    }
    let whole = format!("{POST}Connection: close\r\nContent-Length: {}\r\n\r\n{most}", most.len());
    assert_eq!(last_words(send(&server, &whole).await).await, "HTTP/1.1 401 Unauthorized");

    let mut unanswered = [0];
    assert!(stalled[19].try_read(&mut unanswered).is_err(), "it was served before any time ran out");
    let mut status = [0; 12];
    soon(stalled[0].read_exact(&mut status)).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 408");
}
