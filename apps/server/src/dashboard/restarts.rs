//! Finds where each start of an agent begins in a transcript. An agent that is started again after a crash or a
//! wait adds to the transcript of its first start.

use std::collections::HashMap;

use caf_domain::UniqueId;
use caf_ports::{Result, Transcripts};
use tokio::sync::Mutex;

use super::transcript::CHUNKS_PER_READ;

/// How the first chunk of each start begins.
const OPENING: &str = "[started with ";
const MOST_REMEMBERED: usize = 256;

/// A cache, so that following a long transcript reads each chunk once. Safe to drop.
#[derive(Default)]
pub(super) struct Restarts(Mutex<HashMap<UniqueId, Scan>>);

#[derive(Default)]
struct Scan {
    read: usize,
    openings: Vec<usize>,
}

impl Restarts {
    /// The chunks at which a start begins, among the first `length`.
    pub async fn find(&self, store: &dyn Transcripts, conversation: UniqueId, length: usize) -> Result<Vec<usize>> {
        let mut scans = self.0.lock().await;
        if scans.len() >= MOST_REMEMBERED {
            scans.clear();
        }
        let scan = scans.entry(conversation).or_default();
        while scan.read < length {
            let chunks = store.read(conversation, scan.read, CHUNKS_PER_READ).await?;
            if chunks.is_empty() {
                break;
            }
            let openings = chunks.iter().zip(scan.read..).filter(|(chunk, _)| chunk.starts_with(OPENING));
            scan.openings.extend(openings.map(|(_, place)| place));
            scan.read += chunks.len();
        }
        Ok(scan.openings.iter().copied().filter(|place| *place < length).collect())
    }
}
