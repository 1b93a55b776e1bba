use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bullmq::Job;
use caf_domain::{TicketKey, Timestamp, Trigger, saved, triage};
use caf_ports::{Clock, Delivered, Delivery, Queue, Result, SystemClock};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::RedisSettings;
use super::connection::Redis;
use super::lane::Lane;
use super::signing::{Envelope, Keys};
use crate::sqlite::codec;

/// How long after its lease a delivery stays in `taken`, if it is neither finished nor postponed.
const FORGET_TAKEN_AFTER: Duration = Duration::from_hours(1);

pub(super) struct BullQueue {
    deliveries: Lane,
    stops: Lane,
    wake_ups: Lane,
    lease: Duration,
    /// By delivery id.
    taken: Mutex<HashMap<String, Taken>>,
}

/// The signed body of a delivery's job.
#[derive(Serialize, Deserialize)]
struct JobBody {
    id: String,
    forget_at: Timestamp,
    /// In its own versioned JSON.
    trigger: Box<RawValue>,
}

impl JobBody {
    fn decode(json: &str) -> Result<(Self, Trigger)> {
        let body: Self = serde_json::from_str(json).map_err(|error| saved::damaged("job", error))?;
        let trigger = saved::decode(body.trigger.get())?;
        Ok((body, trigger))
    }
}

#[derive(Clone)]
struct Taken {
    /// Where it was found. An earlier release queued stops with the other deliveries.
    lane: triage::Lane,
    job: Job,
    envelope: Envelope,
    forget_at: Timestamp,
    since: Instant,
}

impl BullQueue {
    pub async fn connect(redis: &Redis, settings: &RedisSettings, keys: &Keys, lease: Duration) -> Result<Self> {
        Ok(Self {
            deliveries: Lane::connect("deliveries", redis, settings, keys, lease).await?,
            stops: Lane::connect("stops", redis, settings, keys, lease).await?,
            wake_ups: Lane::connect("wake-ups", redis, settings, keys, lease).await?,
            lease,
            taken: Mutex::default(),
        })
    }

    fn lane(&self, lane: triage::Lane) -> &Lane {
        match lane {
            triage::Lane::Stops => &self.stops,
            triage::Lane::Others => &self.deliveries,
        }
    }

    fn taken(&self) -> MutexGuard<'_, HashMap<String, Taken>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Remembers a taken job until it is settled. One that cannot be read comes back after the lease, when a newer
    /// worker may be able to read it.
    fn hold(&self, lane: triage::Lane, (job, envelope): (Job, Envelope)) -> Option<Delivery> {
        let report =
            |error: &_| tracing::error!(job = job.id(), %error, "a delivery cannot be read, and stays in the queue");
        let (JobBody { id, forget_at, .. }, trigger) = JobBody::decode(&envelope.body).inspect_err(report).ok()?;
        let (postponed, mut taken) = (envelope.postponed, self.taken());
        taken.retain(|_, taken| taken.since.elapsed().saturating_sub(self.lease) < FORGET_TAKEN_AFTER);
        taken.insert(id.clone(), Taken { lane, job, envelope, forget_at, since: Instant::now() });
        Some(Delivery { id, trigger, postponed })
    }

    /// Finishes or postpones a taken delivery with `how`. Does nothing if that was done already, and can be retried on
    /// failure.
    async fn settle<F: Future<Output = Result<()>>>(&self, id: &str, how: impl FnOnce(Taken) -> F) -> Result<()> {
        let Some(taken) = self.taken().get(id).cloned() else { return Ok(()) };
        let since = taken.since;
        how(taken).await?;
        // Another task may have taken it again meanwhile.
        self.taken().retain(|other, taken| other != id || taken.since != since);
        Ok(())
    }
}

#[async_trait]
impl Queue for BullQueue {
    async fn deliver(&self, id: &str, trigger: &Trigger, dedupe_for: Duration) -> Result<Delivered> {
        let (lane, trigger) = (self.lane(trigger.lane()), codec::embedded(trigger)?);
        let body = codec::to_json(&JobBody { id: id.into(), forget_at: SystemClock.now() + dedupe_for, trigger })?;
        Ok(if lane.add(id, body).await? { Delivered::Queued } else { Delivered::Duplicate })
    }

    async fn next_delivery(&self, lane: triage::Lane) -> Result<Delivery> {
        loop {
            if let Some(delivery) = self.hold(lane, self.lane(lane).take().await?) {
                return Ok(delivery);
            }
        }
    }

    async fn more_deliveries(&self, lane: triage::Lane, most: usize) -> Result<Vec<Delivery>> {
        // Usually there is none, so ask for one before asking for all at once.
        let Some(first) = (if most > 0 { self.lane(lane).try_take().await? } else { None }) else {
            return Ok(Vec::new());
        };
        let rest = join_all((1..most).map(|_| self.lane(lane).try_take())).await.into_iter().flatten().flatten();
        Ok([first].into_iter().chain(rest).filter_map(|taken| self.hold(lane, taken)).collect())
    }

    async fn finish(&self, delivery: &Delivery) -> Result<()> {
        let finish = async |taken: Taken| {
            self.lane(delivery.trigger.lane()).reserve(&delivery.id, taken.forget_at.since(SystemClock.now())).await?;
            self.lane(taken.lane).remove(taken.job).await
        };
        self.settle(&delivery.id, finish).await
    }

    async fn is_finished(&self, id: &str, lane: triage::Lane) -> Result<bool> {
        self.lane(lane).is_reserved(id).await
    }

    async fn postpone(&self, delivery: &Delivery, delay: Duration) -> Result<()> {
        let postpone = async |mut taken: Taken| {
            taken.envelope.postponed = delivery.postponed.saturating_add(1);
            self.lane(taken.lane).delay(taken.job, &taken.envelope, SystemClock.now() + delay).await
        };
        self.settle(&delivery.id, postpone).await
    }

    async fn backlog(&self) -> Result<u64> {
        Ok(self.deliveries.length().await? + self.stops.length().await?)
    }

    async fn wake(&self, key: &TicketKey) -> Result<()> {
        self.wake_ups.add(key.as_str(), key.to_string()).await.map(drop)
    }

    async fn next_wake(&self) -> Result<TicketKey> {
        loop {
            let (job, envelope) = self.wake_ups.take().await?;
            self.wake_ups.remove(job).await?;
            if let Some(key) = codec::ticket_keys([envelope.body]).next() {
                return Ok(key);
            }
        }
    }
}
