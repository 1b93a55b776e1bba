//! Carries bytes between a confined process and an allowed host.

use std::io;

use caf_domain::{Destination, Host};
use rustls::server::Acceptor;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy_buf, split};

use super::exit::Exit;
use super::upstream::Stream;

const TLS_HANDSHAKE: u8 = 0x16;
const LARGEST_HELLO: usize = 64 * 1024;
const BUFFER: usize = 64 * 1024;

pub async fn carry(inside: impl Stream, outside: impl Stream, to: &Destination, exit: &Exit) -> io::Result<()> {
    let ((mut from_inside, to_inside), (from_outside, mut to_outside)) = (split(inside), split(outside));
    let send = async {
        if let Host::Name(_) = to.host {
            let (opening, asked) = read_opening(&mut from_inside).await?;
            // One address of a content network serves a registry, and anybody's site. The name in TLS picks which.
            if let Some(asked) = asked.filter(|asked| *asked != to.host && !exit.reach().knows(asked)) {
                return Err(io::Error::other(exit.refuse(asked.into())));
            }
            to_outside.write_all(&opening).await?;
        }
        pour(from_inside, to_outside).await
    };
    tokio::try_join!(send, pour(from_outside, to_inside)).map(drop)
}

async fn pour(from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> io::Result<()> {
    copy_buf(&mut BufReader::with_capacity(BUFFER, from), &mut to).await?;
    to.shutdown().await
}

/// The first bytes that the process sends and, if they begin TLS, the host that they ask for.
async fn read_opening(inside: &mut (impl AsyncRead + Unpin)) -> io::Result<(Vec<u8>, Option<Host>)> {
    let (mut opening, mut acceptor, mut parsed) = (Vec::with_capacity(4096), Acceptor::default(), 0);
    while opening.len() < LARGEST_HELLO {
        if parsed == opening.len() && inside.read_buf(&mut opening).await? == 0 && parsed > 0 {
            break;
        }
        if opening.first() != Some(&TLS_HANDSHAKE) {
            return Ok((opening, None));
        }
        parsed += acceptor.read_tls(&mut &opening[parsed..])?;
        if let Some(hello) = acceptor.accept().map_err(|(error, _)| io::Error::other(error))? {
            let asked = hello.client_hello().server_name().and_then(|name| name.parse().ok());
            return Ok((opening, asked));
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}
