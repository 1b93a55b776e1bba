//! One BullMQ queue of signed jobs, fetched on demand. BullMQ's own loop prefetches, so a busy machine would hold a job
//! that an idle one could take.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bullmq::options::{RedisConnectionOptions, TlsCerts};
use bullmq::{DeduplicationOptions, Job, JobOptions, QueueOptions, Worker, WorkerOptions};
use caf_domain::Timestamp;
use caf_ports::Result;
use deadpool_redis::redis::cmd;
use futures_util::FutureExt;
use secrecy::ExposeSecret;
use tokio::sync::{Mutex, OnceCell};

use super::RedisSettings;
use super::connection::{Redis, millis};
use super::migrations::{BURST, split_burst};
use super::signing::{Envelope, Keys, Signer};

const PREFIX: &str = "caf";

/// The longest blocking wait. Redis sends no signal when a postponed job becomes due.
const LOOK_EVERY_SECONDS: u32 = 1;

pub(super) struct Lane {
    jobs: bullmq::Queue,
    signer: Signer,
    redis: Redis,
    options: WorkerOptions,
    /// Started by the first `take`, so a process that only serves webhooks has none.
    consumers: OnceCell<Consumers>,
    /// A job was completed since the last cleaning began.
    uncleaned: AtomicBool,
    cleaning: Mutex<()>,
}

struct Consumers {
    fetcher: Worker,
    /// Requeues jobs whose lock has expired, which only a running worker does. It is paused, so it takes none.
    stall_checker: Worker,
    waiting: Redis,
}

impl Lane {
    pub async fn connect(
        name: &str,
        redis: &Redis,
        settings: &RedisSettings,
        keys: &Keys,
        lease: Duration,
    ) -> Result<Self> {
        let trusting = |pem| TlsCerts { root_cert: Some(pem), ..Default::default() };
        let connection = RedisConnectionOptions {
            url: settings.url.expose_secret().into(),
            tls_certs: settings.root_certificate.clone().map(trusting),
            ..Default::default()
        };
        let producing = QueueOptions { connection: connection.clone(), prefix: PREFIX.into(), ..Default::default() };
        let jobs = redis.queue_call(bullmq::Queue::with_options(name, producing)).await?;
        let lease_ms = millis(lease);
        let options = WorkerOptions {
            connection,
            prefix: PREFIX.into(),
            autorun: false,
            lock_duration: lease_ms,
            skip_lock_renewal: true,
            stalled_interval: lease_ms.div_ceil(4),
            max_stalled_count: u32::MAX,
            ..Default::default()
        };
        let signer = Signer::new(keys, name);
        let (consumers, uncleaned, cleaning) = Default::default();
        Ok(Self { jobs, signer, redis: redis.clone(), options, consumers, uncleaned, cleaning })
    }

    /// Signs and queues `body`. `false` if `name` is in use, by a job in the queue or through [`Lane::reserve`].
    pub async fn add(&self, name: &str, body: String) -> Result<bool> {
        self.add_sealed(name, &self.signer.seal(body), JobOptions::default()).await
    }

    pub async fn add_sealed(&self, name: &str, envelope: &Envelope, options: JobOptions) -> Result<bool> {
        // For a name that is in use, BullMQ answers with the other job's id. A fresh id tells the two cases apart.
        let id = format!("j{:032x}", fastrand::u128(..));
        let deduplication = Some(DeduplicationOptions { id: name.into(), ..Default::default() });
        let options = JobOptions { deduplication, job_id: Some(id.clone()), ..options };
        let add = || async {
            // BullMQ's connection is multiplexed, while the pool's would cost each webhook another round trip.
            if self.jobs.connection().cmd(cmd("EXISTS").arg(self.reservation(name))).await? {
                return Ok(false);
            }
            Ok(self.jobs.add("job", envelope).options(options.clone()).await?.id() == id)
        };
        // BullMQ notices a dead connection only by using it, maybe hours after Redis restarted.
        let reconnecting = async {
            match add().await {
                Err(bullmq::Error::Redis(error)) if error.is_connection_dropped() => add().await,
                result => result,
            }
        };
        self.redis.queue_call(reconnecting).await
    }

    /// Keeps `name` in use for `span` from now. BullMQ itself frees a name as soon as its job is removed.
    pub async fn reserve(&self, name: &str, span: Duration) -> Result<()> {
        self.redis.query(cmd("SET").arg(self.reservation(name)).arg("").arg("PX").arg(millis(span))).await
    }

    pub async fn is_reserved(&self, name: &str) -> Result<bool> {
        self.redis.query(cmd("EXISTS").arg(self.reservation(name))).await
    }

    /// Frees `name`, if `job` is what holds it.
    pub async fn free_name(&self, name: &str, job: &Job) -> Result<()> {
        self.redis.queue_call(self.jobs.remove_deduplication_key(name, job.id())).await.map(drop)
    }

    fn reservation(&self, name: &str) -> String {
        format!("caf:queue:reserved:{}:{name}", self.jobs.name())
    }

    /// How many jobs are waiting, delayed or taken.
    pub async fn length(&self) -> Result<u64> {
        let counts = self.redis.queue_call(self.jobs.get_job_counts()).await?;
        Ok(counts.waiting + counts.delayed + counts.active)
    }

    /// Waits for the oldest job with a valid signature, and locks it for the lease.
    pub async fn take(&self) -> Result<(Job, Envelope)> {
        loop {
            if let Some(taken) = self.try_take().await? {
                return Ok(taken);
            }
            let marker = self.jobs.keys().marker();
            self.consumers().await?.waiting.query::<()>(cmd("BZPOPMIN").arg(marker).arg(LOOK_EVERY_SECONDS)).await?;
        }
    }

    /// The same, without waiting.
    pub async fn try_take(&self) -> Result<Option<(Job, Envelope)>> {
        let consumers = self.consumers().await?;
        loop {
            consumers.drain_events();
            let token = format!("{:032x}", fastrand::u128(..));
            let Some(job) = self.redis.queue_call(consumers.fetcher.get_next_job_nonblocking(&token)).await? else {
                return Ok(None);
            };
            if job.name() == BURST {
                split_burst(self, job).await?;
                continue;
            }
            if let Some(envelope) = self.signer.open(job.data()) {
                return Ok(Some((job, envelope)));
            }
            tracing::warn!(
                lane = self.jobs.name(),
                job = ?job.id(),
                "dropped a job with a wrong signature: it is forged, or its sender has another signing key"
            );
            self.remove(job).await?;
        }
    }

    /// Removes the job, unless its lock expired and another worker has taken it.
    pub async fn remove(&self, mut job: Job) -> Result<()> {
        let remove = async {
            if still_ours(job.move_to_completed("").await)? {
                self.delete_completed().await
            } else {
                self.jobs.remove(job.id()).await.map(drop)
            }
        };
        self.redis.queue_call(remove).await
    }

    /// Also deletes those that a dead worker left. Callers that overlap share a call, as it takes all that is there.
    async fn delete_completed(&self) -> bullmq::Result<()> {
        self.uncleaned.store(true, Relaxed);
        let _turn = self.cleaning.lock().await;
        if self.uncleaned.swap(false, Relaxed) {
            self.jobs.clean(0, 1000, "completed").await?;
        }
        Ok(())
    }

    /// Postpones the job. If its lock has expired, it comes back without the delay.
    pub async fn delay(&self, mut job: Job, envelope: &Envelope, until: Timestamp) -> Result<()> {
        let delay = async {
            let data = serde_json::to_value(envelope)?;
            let delayed = async {
                job.update_data(data).await?;
                job.move_to_delayed(until.0.unsigned_abs()).await
            };
            still_ours(delayed.await).map(drop)
        };
        self.redis.queue_call(delay).await
    }

    async fn consumers(&self) -> Result<&Consumers> {
        self.consumers.get_or_try_init(|| self.start_consumers()).await
    }

    async fn start_consumers(&self) -> Result<Consumers> {
        let worker = || {
            let never_called = |_, _| std::future::pending();
            self.redis.queue_call(Worker::with_options(self.jobs.name(), never_called, self.options.clone()))
        };
        let consumers = Consumers {
            fetcher: worker().await?,
            stall_checker: worker().await?,
            waiting: self.redis.separate_pool()?,
        };
        consumers.stall_checker.pause();
        self.redis.queue_call(consumers.stall_checker.run()).await?;
        Ok(consumers)
    }
}

impl Consumers {
    /// A BullMQ worker's event channel is unbounded, so unread events would pile up.
    fn drain_events(&self) {
        for worker in [&self.fetcher, &self.stall_checker] {
            while worker.next_event().now_or_never().flatten().is_some() {}
        }
    }
}

/// `Ok(false)` if a BullMQ script refused, such as for a lost lock. `Err` only if Redis failed.
fn still_ours(result: bullmq::Result<()>) -> bullmq::Result<bool> {
    match result {
        Err(error @ bullmq::Error::Redis(_)) => Err(error),
        other => Ok(other.is_ok()),
    }
}
