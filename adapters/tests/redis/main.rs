//! The Redis engines against a real `redis-server`: the ports' contracts, and what is particular to Redis.

mod history;
mod jobs;
mod outage;
mod setup;
mod upgrade;

use std::time::Duration;

use caf_adapters::redis::{RedisSettings, Storage};
use caf_fixtures::contracts::LEASE;
use caf_fixtures::redis::RedisServer;
use deadpool_redis::redis::{Client, FromRedisValue, cmd};
use tempfile::TempDir;

const DAY: Duration = Duration::from_hours(24);

/// One Redis, and the machines that use it. Each has its own SQLite file.
struct Site {
    server: RedisServer,
    disks: TempDir,
}

impl Site {
    async fn new() -> Self {
        Self::with(RedisServer::start().await)
    }

    fn with(server: RedisServer) -> Self {
        Self { server, disks: tempfile::tempdir().unwrap() }
    }

    fn settings(&self) -> RedisSettings {
        RedisSettings {
            url: self.server.url().into(),
            holds_store: true,
            signing_key: "made-up-signing-key".into(),
            root_certificate: self.server.certificate(),
        }
    }

    async fn open(&self, machine: &str, settings: RedisSettings) -> caf_ports::Result<Storage> {
        Storage::open(&self.disks.path().join(machine), LEASE, Some(&settings)).await
    }

    async fn machine(&self, name: &str) -> Storage {
        self.open(name, self.settings()).await.unwrap()
    }

    fn command<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = Client::open(self.server.url()).unwrap().get_connection().unwrap();
        cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }
}

struct Engine {
    storage: Storage,
    _site: Site,
}

impl std::ops::Deref for Engine {
    type Target = Storage;

    fn deref(&self) -> &Storage {
        &self.storage
    }
}

async fn engine() -> Engine {
    let site = Site::new().await;
    Engine { storage: site.machine("only").await, _site: site }
}

caf_fixtures::store_contract!(engine);
caf_fixtures::queue_contract!(engine);
caf_fixtures::history_contract!(engine);
caf_fixtures::transcripts_contract!(engine);
