//! Stores what an agent says while it runs: redacted, in chunks, and capped.

use std::sync::{Mutex, MutexGuard, PoisonError};

use caf_domain::UniqueId;
use caf_ports::CancellationToken;
use tokio::time::sleep;

use crate::{TICK, Worker};

/// Output beyond this many bytes between two flushes is dropped.
const MAX_CHUNK: usize = 1 << 20;
const MAX_PER_ATTEMPT: usize = 64 << 20;

pub(crate) struct Transcript<'a> {
    worker: &'a Worker,
    conversation: UniqueId,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    text: String,
    taken: usize,
    is_dropping: bool,
}

impl<'a> Transcript<'a> {
    pub fn new(worker: &'a Worker, conversation: UniqueId) -> Self {
        Self { worker, conversation, pending: Mutex::default() }
    }

    pub fn write(&self, lines: &str) {
        let mut pending = self.pending();
        let fits = pending.text.len() + lines.len() <= MAX_CHUNK && pending.taken + lines.len() <= MAX_PER_ATTEMPT;
        if fits {
            pending.taken += lines.len();
            pending.text += self.worker.settings.redactor.text(lines).trim_end_matches('\n');
            pending.text.push('\n');
        } else if !pending.is_dropping {
            pending.text += "[Too much output: some is left out here.]\n";
        }
        pending.is_dropping = !fits;
    }

    /// Stores chunks while `agent` runs, and the last one when it has ended.
    pub async fn record<T>(&self, agent: impl Future<Output = T>) -> T {
        let ended = CancellationToken::new();
        let run = async {
            let _signal = ended.drop_guard_ref();
            agent.await
        };
        let store = async {
            while ended.run_until_cancelled(sleep(TICK)).await.is_some() {
                self.flush().await;
            }
            self.flush().await;
        };
        tokio::join!(run, store).0
    }

    async fn flush(&self) {
        let text = std::mem::take(&mut self.pending().text);
        if !text.is_empty()
            && let Err(error) = self.worker.ports.transcripts.append(self.conversation, &text, self.worker.now()).await
        {
            tracing::warn!(%error, "part of a transcript was not stored");
        }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
