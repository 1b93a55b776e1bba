//! The default engine: queue, store, history and transcripts in one SQLite file, which several processes may share.
//!
//! Each process has one writer thread, which commits whatever is waiting as one transaction, and a small pool of
//! readers. A write is on disk when its call returns.

pub(crate) mod codec;
mod file;
mod history;
mod import;
mod queue;
mod readers;
#[cfg(feature = "redis")]
mod remote;
mod retention;
mod search;
mod store;
mod transcripts;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use caf_domain::Failure;
use caf_domain::saved::{self, Saved};
use caf_ports::{HealthCheck, Result};
use rusqlite::{Connection, OptionalExtension, Params, Row, ffi};

use self::file::DatabaseFile;
use self::readers::Readers;
#[cfg(feature = "redis")]
pub(crate) use self::remote::StreamEntry;
use self::writer::Writer;

/// An open database. It is a [`Store`](caf_ports::Store), a [`Queue`](caf_ports::Queue), a
/// [`History`](caf_ports::History) and [`Transcripts`](caf_ports::Transcripts). Clones share their connections.
#[derive(Clone)]
pub struct Sqlite {
    file: DatabaseFile,
    writer: Writer,
    readers: Readers,
    lease: Duration,
    /// When expired delivery ids were last deleted.
    tidied_at: Arc<AtomicI64>,
}

impl Sqlite {
    /// Opens the file, private to this user, creating it and its folder if need be, and brings its tables up to date.
    /// A history in `pipeline_runs` and `agent_events` is copied in, once; those and any other tables are left alone.
    /// A taken delivery comes back after `lease`.
    pub async fn open(path: &Path, lease: Duration) -> Result<Self> {
        let file = DatabaseFile::new(path);
        let readers = Readers::new(file.clone());
        let writers = file.clone();
        let writer = blocking(move || Writer::start(writers)).await?;
        let sqlite = Self { file, writer, readers, lease, tidied_at: Arc::default() };
        sqlite.import().await?;
        Ok(sqlite)
    }

    /// Reads the whole file, and fails if a page is damaged.
    pub async fn check_pages(&self) -> Result<()> {
        let check = |db: &Connection| match db.query_one("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))? {
            found if found == "ok" => Ok(()),
            found => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(found))),
        };
        self.readers.read(check).await
    }
}

#[async_trait::async_trait]
impl HealthCheck for Sqlite {
    fn name(&self) -> &'static str {
        "database"
    }

    async fn is_up(&self) -> bool {
        let file = self.file.clone();
        blocking(move || Ok(file.is_sound())).await.unwrap_or(false)
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Failure::crashed(format!("SQLite's task ended: {error}")))?
}

type SqlResult<T> = rusqlite::Result<T>;

/// Runs statements, each of which is compiled once per connection.
trait Sql {
    /// Gives the number of changed rows.
    fn run(&self, sql: &str, params: impl Params) -> SqlResult<usize>;

    fn first<T>(&self, sql: &str, params: impl Params, read: impl FnOnce(&Row) -> SqlResult<T>)
    -> SqlResult<Option<T>>;

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> SqlResult<T>) -> SqlResult<Vec<T>>;
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> SqlResult<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> SqlResult<T>,
    ) -> SqlResult<Option<T>> {
        self.prepare_cached(sql)?.query_row(params, read).optional()
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> SqlResult<T>) -> SqlResult<Vec<T>> {
        self.prepare_cached(sql)?.query_map(params, read)?.collect()
    }
}

/// A count as SQLite takes it.
fn integer(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// Plain JSON, as a statement's parameter.
fn json(value: &impl serde::Serialize) -> SqlResult<String> {
    codec::to_json(value).map_err(|failure| rusqlite::Error::ToSqlConversionFailure(failure.into()))
}

/// A value's versioned JSON, as a statement's parameter.
fn versioned(value: &impl Saved) -> SqlResult<String> {
    saved::encode(value).map_err(|failure| rusqlite::Error::ToSqlConversionFailure(failure.into()))
}

/// A JSON column as bytes. Reading it as a string would fail the whole query on one row that is null or not UTF-8.
fn bytes(row: &Row, column: usize) -> SqlResult<Vec<u8>> {
    Ok(row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec())
}
