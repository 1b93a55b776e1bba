//! The queue, the store and the history.

#[cfg(not(feature = "redis"))]
pub use sqlite_only::{Storage, open};
#[cfg(feature = "redis")]
pub use with_redis::{Storage, open};

#[cfg(feature = "redis")]
mod with_redis {
    use caf_adapters::redis::RedisSettings;
    pub use caf_adapters::redis::Storage;
    use caf_ports::Result;
    use secrecy::ExposeSecret;

    use crate::Config;

    pub async fn open(config: &Config) -> Result<Storage> {
        let redis = config.redis.as_ref().map(|redis| RedisSettings {
            url: redis.url.clone(),
            holds_store: redis.holds_store,
            // The prefix keeps these signatures apart from any other use of the same secret.
            signing_key: format!("caf queue:{}", redis.shared_secret.expose_secret()).into(),
            root_certificate: redis.root_certificate.clone(),
        });
        Storage::open(&config.database, config.lease, redis.as_ref()).await
    }
}

/// The same fields and methods as the Redis adapter's `Storage`, for builds without that adapter.
#[cfg(not(feature = "redis"))]
mod sqlite_only {
    use std::sync::Arc;

    use caf_adapters::sqlite::Sqlite;
    use caf_ports::{CancellationToken, History, Queue, Result, Store, Transcripts};

    use crate::Config;

    pub struct Storage {
        pub store: Arc<dyn Store>,
        pub queue: Arc<dyn Queue>,
        pub history: Arc<dyn History>,
        pub transcripts: Arc<dyn Transcripts>,
        #[cfg(any(feature = "server", feature = "doctor"))]
        pub database: Sqlite,
        #[cfg(feature = "server")]
        pub health: Vec<Arc<dyn caf_ports::HealthCheck>>,
    }

    pub async fn open(config: &Config) -> Result<Storage> {
        let sqlite = Arc::new(Sqlite::open(&config.database, config.lease).await?);
        Ok(Storage {
            store: sqlite.clone(),
            queue: sqlite.clone(),
            history: sqlite.clone(),
            #[cfg(any(feature = "server", feature = "doctor"))]
            database: Sqlite::clone(&sqlite),
            transcripts: sqlite,
            #[cfg(feature = "server")]
            health: Vec::new(),
        })
    }

    impl Storage {
        pub async fn enlist_worker(&self) -> Result<()> {
            Ok(())
        }

        pub async fn follow(&self, stop: &CancellationToken) {
            stop.cancelled().await;
        }
    }
}
