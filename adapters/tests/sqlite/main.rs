//! The SQLite engine: the ports' contracts, and what only a file can get wrong.

mod file;
mod retention;
mod sharing;
mod upgrade;

use std::path::PathBuf;
use std::sync::Arc;

use caf_adapters::sqlite::Sqlite;
use caf_fixtures::contracts::LEASE;
use tempfile::TempDir;

struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("caf.sqlite")
    }

    /// Each has its own writer and locks, as another process would.
    async fn open(&self) -> Sqlite {
        Sqlite::open(&self.path(), LEASE).await.unwrap()
    }

    fn raw(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path()).unwrap()
    }
}

struct Engine {
    store: Arc<Sqlite>,
    queue: Arc<Sqlite>,
    history: Arc<Sqlite>,
    transcripts: Arc<Sqlite>,
    _disk: Disk,
}

async fn engine() -> Engine {
    let disk = Disk::new();
    let db = Arc::new(disk.open().await);
    Engine { store: db.clone(), queue: db.clone(), history: db.clone(), transcripts: db, _disk: disk }
}

caf_fixtures::store_contract!(engine);
caf_fixtures::queue_contract!(engine);
caf_fixtures::history_contract!(engine);
caf_fixtures::transcripts_contract!(engine);
