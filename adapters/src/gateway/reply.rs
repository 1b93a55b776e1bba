//! Passes a reply on as it comes, and counts it on the way.

use std::io;

use http::Response;
use http::header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http_body_util::channel::Channel;
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Body, Bytes};
use secrecy::ExposeSecret;
use tokio::sync::oneshot;

use super::request::{Refusal, Sent};
use super::{Attempt, Progress, Provider};

/// A longer event or whole reply is not read, and is priced by its length.
const LONGEST_JSON: usize = 4 << 20;
const LONGEST_ERROR: usize = 1 << 20;

pub type Reply = Response<Either<Channel<Bytes, io::Error>, Full<Bytes>>>;

pub async fn pass_on(sent: Sent, attempt: &Attempt, answer: oneshot::Sender<Result<Reply, Refusal>>) {
    let (mut head, mut body) = sent.reply.into_parts();
    // These are of the connection, not of the reply.
    head.headers.remove(CONNECTION);
    head.headers.remove(TRANSFER_ENCODING);
    if !head.status.is_success() {
        // Some providers quote the key that they refuse.
        let said = Limited::new(body, LONGEST_ERROR).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let said = String::from_utf8_lossy(&said).replace(sent.credential.expose_secret(), "[redacted]");
        attempt.provider.rejected(&head, &said);
        head.headers.remove(CONTENT_LENGTH);
        let _ = answer.send(Ok(Response::from_parts(head, Either::Right(said.into()))));
        return;
    }

    let is_stream =
        head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let mut reader = Reader { provider: &*attempt.provider, is_stream, piece: Vec::new(), length: 0 };
    let mut charge = sent.model.map(|model| attempt.account.charge(model, sent.length));
    let (mut agent, passed) = Channel::new(1);
    let _ = answer.send(Ok(Response::from_parts(head, Either::Left(passed))));
    while let Some(frame) = body.frame().await {
        let frame = match frame {
            Ok(frame) => frame,
            Err(error) => return agent.abort(io::Error::other(error.without_url())),
        };
        // Counted first, so that the agent's next request finds this reply paid for.
        if let Some((charge, bytes)) = charge.as_mut().zip(frame.data_ref()) {
            reader.feed(bytes, body.is_end_stream(), &mut charge.progress);
            charge.update();
        }
        let has_figures = charge.as_ref().is_none_or(|charge| charge.progress.usage.is_some());
        // Hanging up too stops the model. But a reply that is no stream is paid for already, so it is read to its end.
        if agent.send(frame).await.is_err() && is_stream && has_figures {
            return;
        }
    }
    if let Some(mut charge) = charge {
        reader.feed(&[], true, &mut charge.progress);
    }
}

/// Splits a reply into the pieces of JSON that a [`Provider`] reads.
struct Reader<'a> {
    provider: &'a dyn Provider,
    is_stream: bool,
    /// The current line of a stream, or else all of the reply so far. It stops growing once it is too long.
    piece: Vec<u8>,
    length: usize,
}

impl Reader<'_> {
    fn feed(&mut self, bytes: &[u8], is_last: bool, progress: &mut Progress) {
        let is_stream = self.is_stream;
        for part in bytes.split_inclusive(|byte| is_stream && *byte == b'\n') {
            self.length += part.len();
            if self.length <= LONGEST_JSON {
                self.piece.extend_from_slice(part);
            }
            if is_stream && part.ends_with(b"\n") {
                self.end_piece(progress);
            }
        }
        if is_last {
            self.end_piece(progress);
        }
    }

    fn end_piece(&mut self, progress: &mut Progress) {
        let (piece, length) = (std::mem::take(&mut self.piece), std::mem::take(&mut self.length));
        match if self.is_stream { piece.strip_prefix(b"data:") } else { Some(&piece[..]) } {
            Some(_) if length > LONGEST_JSON => progress.written += length as u64,
            Some(json) => self.provider.read(json, progress),
            None => {}
        }
    }
}
