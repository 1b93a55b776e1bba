//! Redis as the queue (BullMQ), and for workers on several machines as the store too. Every key starts with `caf:`.
//!
//! [`Storage::open`] is the one entry point, for every combination of engines:
//!
//! | `redis` | Queue | Store | History and transcripts |
//! |---|---|---|---|
//! | `None` | SQLite | SQLite | SQLite |
//! | `holds_store: false` | BullMQ | SQLite | SQLite |
//! | `holds_store: true` | BullMQ | Redis | Redis streams, copied into each reader's SQLite file |
//!
//! A worker calls [`Storage::enlist_worker`] before it takes anything. A process that stays up also runs
//! [`Storage::follow`]. Both do nothing where they are not needed.

mod connection;
mod follower;
mod lane;
mod migrations;
mod queue;
mod signing;
mod store;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use caf_domain::Failure;
use caf_ports::{CancellationToken, HealthCheck, History, Queue, Result, Store, Transcripts};
use secrecy::SecretString;

use self::connection::Redis;
use self::follower::Follower;
use self::queue::BullQueue;
use self::signing::Keys;
use self::store::RedisStore;
use crate::sqlite::Sqlite;

/// How to use Redis.
#[derive(Debug, Clone)]
pub struct RedisSettings {
    /// `redis://` or `rediss://`. For the store, it must hold a password.
    pub url: SecretString,
    /// `store.engine` is `redis`.
    pub holds_store: bool,
    /// Signs queued jobs. Every server and worker must have the same, and no agent may know it.
    pub signing_key: SecretString,
    /// A private authority's certificate in PEM, which `rediss://` then trusts in place of the public ones.
    pub root_certificate: Option<Vec<u8>>,
}

/// The storage ports, over the chosen engines. Cheap to clone.
#[derive(Clone)]
pub struct Storage {
    pub queue: Arc<dyn Queue>,
    pub store: Arc<dyn Store>,
    /// Each read sees all that any worker saved before it.
    pub history: Arc<dyn History>,
    pub transcripts: Arc<dyn Transcripts>,
    /// The SQLite file, which every engine has.
    pub database: Sqlite,
    /// `redis`, if it is used.
    pub health: Vec<Arc<dyn HealthCheck>>,
    engines: Engines,
    keys: Option<Keys>,
}

#[derive(Clone)]
enum Engines {
    Sqlite,
    RedisQueue(Redis, Sqlite),
    RedisBoth(Follower),
}

impl Storage {
    /// Opens the SQLite file at `db_path`, and connects to Redis if it is given. `lease` is `queue.leaseMs`.
    pub async fn open(db_path: &Path, lease: Duration, redis: Option<&RedisSettings>) -> Result<Self> {
        let sqlite = Sqlite::open(db_path, lease).await?;
        let local = Arc::new(sqlite.clone());
        let mut storage = Self {
            queue: local.clone(),
            store: local.clone(),
            history: local.clone(),
            transcripts: local,
            database: sqlite.clone(),
            health: Vec::new(),
            engines: Engines::Sqlite,
            keys: None,
        };
        let Some(settings) = redis else { return Ok(storage) };
        let redis = Redis::connect(settings).await?;
        let keys = storage.keys.insert(Keys::new(&settings.signing_key));
        storage.queue = Arc::new(BullQueue::connect(&redis, settings, keys, lease).await?);
        storage.health.push(Arc::new(redis.clone()));
        storage.engines = if settings.holds_store {
            let follower = Follower { redis: redis.clone(), copy: sqlite };
            storage.store = Arc::new(RedisStore(redis));
            storage.history = Arc::new(follower.clone());
            storage.transcripts = Arc::new(follower.clone());
            Engines::RedisBoth(follower)
        } else {
            Engines::RedisQueue(redis, sqlite)
        };
        Ok(storage)
    }

    /// Fails if the queue's other workers use a different store: each would see only some of a ticket's requests, and
    /// two could run it at once. The queue remembers its first worker's store.
    ///
    /// If the last worker had another signing key, jobs signed with that are taken too, for a day.
    pub async fn enlist_worker(&self) -> Result<()> {
        const KEY: &str = "caf:queue:store";
        let (redis, ours) = match &self.engines {
            Engines::Sqlite => return Ok(()),
            Engines::RedisQueue(redis, sqlite) => (redis, format!("SQLite store {}", sqlite.identity().await?)),
            Engines::RedisBoth(Follower { redis, .. }) => {
                (redis, format!("Redis store {}", store::identity(redis).await?))
            }
        };
        let theirs = redis.first_value(KEY, &ours).await?;
        if theirs == ours {
            if let Some(keys) = &self.keys {
                keys.load_previous(&*self.store).await?;
            }
            return Ok(());
        }
        Err(Failure::refused(format!(
            "This queue's workers use the {theirs}, but this worker has the {ours}. Give it their store.engine and, \
             for SQLite, their db.path; workers on several machines need store.engine: redis. To switch on purpose, \
             let the runs end, stop every worker, and run `DEL {KEY}` in redis-cli"
        )))
    }

    /// A warning, with its fix, for each Redis setting that can lose data.
    pub async fn redis_risks(&self) -> Result<Vec<&'static str>> {
        const NEEDED: [(&str, &str); 2] = [
            ("aof_enabled:1", "Redis forgets its latest writes when it restarts. Set `appendonly yes` in redis.conf."),
            (
                "maxmemory_policy:noeviction",
                "Redis drops keys when its memory is full. Set `maxmemory-policy noeviction` in redis.conf.",
            ),
        ];
        let (Engines::RedisQueue(redis, _) | Engines::RedisBoth(Follower { redis, .. })) = &self.engines else {
            return Ok(Vec::new());
        };
        // Hosted servers often forbid CONFIG.
        let info: String = redis.query(&deadpool_redis::redis::cmd("INFO")).await?;
        let unmet = NEEDED.into_iter().filter(|(setting, _)| info.lines().all(|line| line != *setting));
        let version = info.lines().find_map(|line| line.strip_prefix("redis_version:")).unwrap_or_default();
        let version: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        let too_old = (!version.is_empty() && version[..] < [6, 2][..]).then_some("CAF needs Redis 6.2 or later.");
        Ok(too_old.into_iter().chain(unmet.map(|(_, risk)| risk)).collect())
    }

    /// Copies what workers have saved in the Redis store into the SQLite file, each entry once. Reads do it themselves.
    pub async fn catch_up(&self) -> Result<()> {
        match &self.engines {
            Engines::RedisBoth(follower) => follower.catch_up().await,
            Engines::Sqlite | Engines::RedisQueue(..) => Ok(()),
        }
    }

    /// Catches up every second, through any outage, until `stop` is cancelled. Otherwise the capped streams could drop
    /// entries before anyone reads them.
    pub async fn follow(&self, stop: &CancellationToken) {
        if let Engines::RedisBoth(follower) = &self.engines {
            stop.run_until_cancelled(follower.follow()).await;
        }
        stop.cancelled().await;
    }
}
