//! Reading what a process prints, in bounded memory.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

use super::{End, Launch, Running};

const STDERR_TAIL: usize = 16 * 1024;

/// All that a finished process printed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub end: End,
    pub stdout: Vec<u8>,
    /// Its last 16 KiB.
    pub stderr: String,
}

impl Launch {
    /// Runs it to its end. If it prints more than `limit` bytes it is killed, and the error's kind is
    /// [`FileTooLarge`](io::ErrorKind::FileTooLarge).
    pub async fn output(self, limit: usize) -> io::Result<Output> {
        let Running { process, stdin, stdout: pipe, stderr: errors } = self.spawn().await?;
        drop(stdin);
        let (mut stdout, mut stderr) = (Vec::new(), Tail::new(STDERR_TAIL));
        let collect = async {
            match pipe.take((limit as u64).saturating_add(1)).read_to_end(&mut stdout).await? > limit {
                true => Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it printed over {limit} bytes"))),
                false => Ok(()),
            }
        };
        let (end, ..) = tokio::try_join!(process.wait(), collect, drain(errors, |bytes| stderr.push(bytes)))?;
        Ok(Output { end, stdout, stderr: String::from_utf8_lossy(stderr.bytes()).into_owned() })
    }
}

/// Hands `take` each piece of a stream, to its end.
pub async fn drain(mut stream: impl AsyncRead + Unpin, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut piece = Vec::with_capacity(64 * 1024);
    while stream.read_buf(&mut piece).await? > 0 {
        take(&piece);
        piece.clear();
    }
    Ok(())
}

/// The last bytes of a stream.
#[derive(Debug, Clone)]
pub struct Tail {
    bytes: Vec<u8>,
    keep: usize,
}

impl Tail {
    pub fn new(keep: usize) -> Self {
        Self { bytes: Vec::new(), keep }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() / 2 > self.keep {
            self.bytes.drain(..self.bytes.len() - self.keep);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.bytes.len().saturating_sub(self.keep)..]
    }
}
