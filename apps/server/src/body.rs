//! Reads request bodies with size and time limits, since a body must be read before its signature can be checked.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::sync::Semaphore;

use crate::answer::Refusal;

const LARGEST: usize = 5 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(15);

/// Bodies above this size need a permit, so that many at once can neither exhaust memory nor delay small ones.
const SMALL: usize = 128 << 10;
const LARGE_AT_ONCE: usize = 8;

pub(crate) struct BodyReader {
    large: Semaphore,
}

impl BodyReader {
    pub fn new() -> Self {
        Self { large: Semaphore::new(LARGE_AT_ONCE) }
    }

    pub async fn read(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body took too long to arrive");
        tokio::time::timeout(TIME_LIMIT, self.collect(body)).await.map_err(too_slow)?
    }

    async fn collect(&self, body: Body) -> Result<Vec<u8>, Refusal> {
        let too_large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "The body is larger than 5 MiB");
        if body.size_hint().lower() > LARGEST as u64 {
            return Err(too_large());
        }
        let (mut chunks, mut bytes, mut turn) = (body.into_data_stream(), Vec::new(), None);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The body was cut short"))?;
            let size = bytes.len() + chunk.len();
            if size > LARGEST {
                return Err(too_large());
            }
            if size > SMALL && turn.is_none() {
                turn = Some(self.large.acquire().await);
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    }
}
