//! Reads request bodies with size and time limits, since a body must be read before its signature can be checked.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;

use crate::answer::Refusal;

const LARGEST: usize = 5 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(15);

/// Bodies above this size share a bounded amount of memory. The number of connections bounds the smaller ones.
const SMALL: usize = 128 << 10;
const ROOM_FOR_LARGE: usize = 64 << 20;

#[derive(Default)]
pub(crate) struct BodyReader {
    /// The large bodies that are arriving, oldest first.
    large: Mutex<Vec<Weak<Upload>>>,
}

#[derive(Default)]
struct Upload {
    size: AtomicUsize,
    evicted: CancellationToken,
}

impl BodyReader {
    pub async fn read(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        tokio::time::timeout(TIME_LIMIT, self.collect(body)).await.map_err(|_| too_slow())?
    }

    async fn collect(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let too_large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "The body is larger than 5 MiB");
        if body.size_hint().lower() > LARGEST as u64 {
            return Err(too_large());
        }
        let (mut chunks, mut bytes, mut upload) = (body.into_data_stream(), Vec::new(), None::<Arc<Upload>>);
        loop {
            let chunk = match &upload {
                Some(upload) => upload.evicted.run_until_cancelled(chunks.next()).await.ok_or_else(too_slow)?,
                None => chunks.next().await,
            };
            let Some(chunk) = chunk else { return Ok(bytes) };
            let chunk = chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The body was cut short"))?;
            let size = bytes.len() + chunk.len();
            if size > LARGEST {
                return Err(too_large());
            }
            if size > SMALL {
                self.make_room(&mut upload, size);
            }
            bytes.extend_from_slice(&chunk);
        }
    }

    /// Ends the oldest uploads, and makes none wait. A real webhook arrives at once, so stalled ones cannot keep it out.
    fn make_room(&self, upload: &mut Option<Arc<Upload>>, size: usize) {
        let mut large = self.large.lock().unwrap_or_else(PoisonError::into_inner);
        let begin = || {
            Arc::new_cyclic(|new| {
                large.push(new.clone());
                Upload::default()
            })
        };
        upload.get_or_insert_with(begin).size.store(size, Relaxed);
        large.retain(|other| other.upgrade().is_some_and(|other| !other.evicted.is_cancelled()));
        let mut taken = 0;
        for other in large.iter().rev().filter_map(Weak::upgrade) {
            taken += other.size.load(Relaxed);
            if taken > ROOM_FOR_LARGE {
                other.evicted.cancel();
            }
        }
    }
}

fn too_slow() -> Refusal {
    Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body took too long to arrive")
}
