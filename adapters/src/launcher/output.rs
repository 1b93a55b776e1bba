//! Reading what a process prints, in bounded memory.

use std::io;
use std::pin::pin;
use std::time::Duration;

use caf_domain::Redactor;
use futures_util::future::try_join;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{End, Launch, Running};

const STDERR_TAIL: usize = 16 * 1024;
const LONGEST_LINE: usize = 16 * 1024;
/// How long to keep reading after the process has ended. The pipes stay open only if a descendant escaped.
const DRAIN_TIME_LIMIT: Duration = Duration::from_secs(5);

/// All that a finished process printed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub end: End,
    pub stdout: Vec<u8>,
    /// Its last 16 KiB.
    pub stderr: String,
}

impl Launch {
    /// Runs it to its end. If it prints more than `limit` bytes it is ended, and the error's kind is
    /// [`FileTooLarge`](io::ErrorKind::FileTooLarge).
    pub async fn output(self, limit: usize) -> io::Result<Output> {
        let (mut stdout, mut stderr) = (Vec::new(), Tail::new(STDERR_TAIL));
        let overflow = CancellationToken::new();
        let collect = |bytes: &[u8]| match stdout.len() + bytes.len() > limit {
            true => overflow.cancel(),
            false => stdout.extend_from_slice(bytes),
        };
        let end = self.spawn().await?.follow(overflow.cancelled(), collect, &mut stderr).await?;
        if overflow.is_cancelled() {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it printed over {limit} bytes")));
        }
        Ok(Output { end, stdout, stderr: String::from_utf8_lossy(stderr.bytes()).into_owned() })
    }
}

impl Running {
    /// Passes each chunk of its output to `take` until it ends, times out, or `stop` resolves. Returns how it ended,
    /// and leaves the end of its standard error in `stderr`.
    pub async fn follow(
        self,
        stop: impl Future<Output = ()>,
        take: impl FnMut(&[u8]),
        stderr: &mut Tail,
    ) -> io::Result<End> {
        self.pump(stop, take, |bytes| stderr.push(bytes)).await
    }

    /// Like [`Running::follow`], but hands over each line of both outputs, cut to 16 KiB.
    pub async fn follow_lines(self, stop: impl Future<Output = ()>, take: impl Fn(&str)) -> io::Result<End> {
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let split = |line: &mut Vec<u8>, bytes: &[u8]| {
            for part in bytes.split_inclusive(|byte| *byte == b'\n') {
                line.extend(&part[..part.len().min(LONGEST_LINE - line.len())]);
                if part.ends_with(b"\n") {
                    take(String::from_utf8_lossy(line).trim_end());
                    line.clear();
                }
            }
        };
        let end = self.pump(stop, |bytes| split(&mut out, bytes), |bytes| split(&mut err, bytes)).await;
        [out, err].into_iter().filter(|rest| !rest.is_empty()).for_each(|mut rest| split(&mut rest, b"\n"));
        end
    }

    async fn pump(
        self,
        stop: impl Future<Output = ()>,
        take_out: impl FnMut(&[u8]),
        take_err: impl FnMut(&[u8]),
    ) -> io::Result<End> {
        drop(self.stdin);
        let mut ended = pin!(self.process.wait_or(stop));
        let mut read = pin!(try_join(drain(self.stdout, take_out), drain(self.stderr, take_err)));
        tokio::select! {
            end = &mut ended => {
                timeout(DRAIN_TIME_LIMIT, read).await.ok().transpose()?;
                end
            }
            read = &mut read => {
                read?;
                ended.await
            }
        }
    }
}

/// Passes each chunk of a stream to `take`, until the stream ends.
pub async fn drain(mut stream: impl AsyncRead + Unpin, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut piece = Vec::with_capacity(64 * 1024);
    while stream.read_buf(&mut piece).await? > 0 {
        take(&piece);
        // Yield, or a program that prints without pause would keep this task from noticing a stop.
        if piece.len() > piece.capacity() / 2 {
            tokio::task::yield_now().await;
        }
        piece.clear();
    }
    Ok(())
}

/// The last bytes of a stream.
#[derive(Debug, Clone)]
pub struct Tail {
    bytes: Vec<u8>,
    keep: usize,
    total: u64,
}

impl Tail {
    pub fn new(keep: usize) -> Self {
        Self { bytes: Vec::new(), keep, total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() / 2 > self.keep {
            self.bytes.drain(..self.bytes.len() - self.keep);
        }
    }

    /// A tail that can give `keep` bytes of [`Tail::redacted`] text.
    pub fn for_redaction(keep: usize, redactor: &Redactor) -> Self {
        Self::new(keep + redactor.longest())
    }

    /// The text without credentials, including one whose start was cut off with the older output.
    pub fn redacted(&self, redactor: &Redactor) -> String {
        let text = String::from_utf8_lossy(self.bytes());
        let text = redactor.text(&text);
        let edge = if self.total > self.keep as u64 { redactor.longest() } else { 0 };
        let excess = text.len().saturating_sub(self.keep.saturating_sub(redactor.longest()));
        text[text.ceil_char_boundary(edge.max(excess))..].to_owned()
    }

    /// The length of the whole stream.
    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.bytes.len().saturating_sub(self.keep)..]
    }
}
