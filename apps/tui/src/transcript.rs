//! The tail of an agent's transcript, kept in bounded memory.

use std::collections::VecDeque;
use std::sync::Arc;

use caf_domain::UniqueId;
use caf_domain::text::markdown::cut;
use caf_ports::{Result, Transcripts};

const MOST_CHUNKS: usize = 200;
/// A chunk can hold 1 MiB.
const CHUNKS_PER_READ: usize = 8;
const MOST_LINES: usize = 5000;
/// Lines are capped because each visible one is wrapped again on every frame.
const LONGEST_LINE: usize = 4000;

/// The end of one conversation.
#[derive(Debug, Clone)]
pub struct Transcript {
    pub conversation: UniqueId,
    /// How many of its chunks have been read or passed over.
    pub chunks: usize,
    pub lines: Arc<VecDeque<String>>,
    pub is_cut: bool,
}

impl Transcript {
    pub fn unread(conversation: UniqueId) -> Self {
        Self { conversation, chunks: 0, lines: Arc::default(), is_cut: false }
    }

    pub async fn catch_up(&mut self, store: &dyn Transcripts) -> Result<()> {
        let length = store.length(self.conversation).await?;
        if length > self.chunks + MOST_CHUNKS {
            (self.chunks, self.lines, self.is_cut) = (length - MOST_CHUNKS, Arc::default(), true);
        }
        for from in (self.chunks..length).step_by(CHUNKS_PER_READ) {
            let chunks = store.read(self.conversation, from, CHUNKS_PER_READ).await?;
            chunks.iter().flat_map(|chunk| chunk.lines()).for_each(|line| self.push(line));
            self.chunks = from + chunks.len();
        }
        Ok(())
    }

    fn push(&mut self, line: &str) {
        let lines = Arc::make_mut(&mut self.lines);
        if lines.len() == MOST_LINES {
            lines.pop_front();
            self.is_cut = true;
        }
        let start = cut(line, LONGEST_LINE);
        lines.push_back(if start == line { line.into() } else { format!("{start}…") });
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use caf_adapters::sqlite::Sqlite;
    use caf_domain::Timestamp;

    use super::*;

    #[tokio::test]
    async fn it_keeps_the_last_lines_each_once_and_cuts_a_long_one() {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::open(&folder.path().join("history"), Duration::from_mins(1)).await.unwrap();
        let mut transcript = Transcript::unread(UniqueId::derive("a"));
        let mut say = async |chunks: Vec<String>| {
            for chunk in chunks {
                store.append(transcript.conversation, &chunk, Timestamp(0)).await.unwrap();
            }
            transcript.catch_up(&store).await.unwrap();
            (Vec::from_iter(transcript.lines.iter().cloned()), transcript.is_cut)
        };
        let numbers: Vec<_> = (0..2 * CHUNKS_PER_READ + 3).map(|number| number.to_string()).collect();
        assert_eq!(say(numbers.clone()).await, (numbers, false));

        let (lines, is_cut) = say(vec!["a\n".repeat(MOST_LINES), "é".repeat(3 * LONGEST_LINE)]).await;
        assert_eq!((lines.len(), &*lines[0], is_cut), (MOST_LINES, "a", true));
        assert_eq!(lines[MOST_LINES - 1], "é".repeat(LONGEST_LINE) + "…");
    }
}
