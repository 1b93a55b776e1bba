//! The file on disk: making it, connecting to it, migrating it, and saying what is wrong with it.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use caf_domain::Failure;
use caf_ports::Result;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use super::SqlResult;

/// `PRAGMA user_version` is the number of these that have run. Only ever add to the end.
pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1_tables.sql"),
    include_str!("migrations/2_unique_delivery_ids.sql"),
    include_str!("migrations/3_lanes_and_line.sql"),
    include_str!("migrations/4_pause_for_each_runner.sql"),
    include_str!("migrations/5_waiting_terms.sql"),
];

/// How long another process may keep the file locked.
pub(super) const LOCK_TIME_LIMIT: Duration = Duration::from_secs(10);

const PRIVATE: u32 = 0o600;
/// Ends the name of an empty file, which says that the database has had content.
const USED_MARK: &str = "-used";
const LEAST_ROOM: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct DatabaseFile {
    path: Arc<Path>,
    /// A statement has met a damaged page.
    is_damaged: Arc<AtomicBool>,
}

impl DatabaseFile {
    pub fn new(path: &Path) -> Self {
        // Absolute, so that SQLite gives no special meaning to a name such as `:memory:` or `file:x`.
        Self { path: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).into(), is_damaged: Arc::default() }
    }

    pub fn open_for_writing(&self) -> Result<Connection> {
        self.refuse_if_emptied()?;
        self.make_private().map_err(|error| {
            Failure::transient(format!(
                "Cannot set up the database {}: {error}. Set db.path to a file that this user can own and write",
                self.path.display()
            ))
        })?;
        let prepare = || {
            let mut db = self.connect()?;
            switch_to_wal(&db)?;
            db.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216")?;
            // With 4 KiB pages that is the size above. An index page that changes often is then copied back less often.
            db.execute_batch("PRAGMA wal_autocheckpoint = 4000")?;
            let found = migrate(&mut db)?;
            Ok((db, found))
        };
        let (db, found) = prepare().map_err(|error| self.failure(&error))?;
        if found > MIGRATIONS.len() {
            return Err(Failure::refused(format!(
                "The database {} was written by a newer CAF (schema {found}, and this one knows up to {}). Upgrade CAF",
                self.path.display(),
                MIGRATIONS.len()
            )));
        }
        // Without it, only a later emptying goes unnoticed.
        let _ = fs::write(self.beside(USED_MARK), "");
        Ok(db)
    }

    /// Whether it is still there, has shown no damage, and has room to grow.
    pub fn is_sound(&self) -> bool {
        let has_room = rustix::fs::statvfs(&*self.path).is_ok_and(|disk| disk.f_bavail * disk.f_frsize >= LEAST_ROOM);
        has_room && !self.is_damaged.load(Relaxed) && fs::metadata(&self.path).is_ok_and(|file| file.len() > 0)
    }

    /// SQLite would take a file that has lost its content for a new database.
    fn refuse_if_emptied(&self) -> Result<()> {
        match fs::metadata(&self.path) {
            Ok(file) if file.len() == 0 && self.beside(USED_MARK).exists() => Err(Failure::refused(format!(
                "The database {} was in use, and is now empty. Restore it from a backup, or delete it to start anew",
                self.path.display()
            ))),
            Ok(_) => Ok(()),
            Err(_) => {
                let _ = fs::remove_file(self.beside(USED_MARK));
                Ok(())
            }
        }
    }

    fn beside(&self, suffix: &str) -> PathBuf {
        OsString::from_iter([self.path.as_os_str(), suffix.as_ref()]).into()
    }

    pub fn open_for_reading(&self) -> Result<Connection> {
        self.connect()
            .and_then(|db| db.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -512").map(|()| db))
            .map_err(|error| self.failure(&error))
    }

    pub fn failure(&self, error: &rusqlite::Error) -> Failure {
        let say = |cure| format!("The database {} failed: {error}. {cure}", self.path.display());
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Failure::transient(say("Free some space on its disk; nothing saved is lost")),
            Some(ErrorCode::DatabaseBusy) => Failure::transient(say("Look for a stopped process that holds it open")),
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
                Failure::transient(say("Check that its disk has space, and that this user may write to its folder"))
            }
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                self.is_damaged.store(true, Relaxed);
                Failure::crashed(say("Restore it from a backup, or set db.path to another file"))
            }
            _ => Failure::crashed(say("Check that db.path names CAF's own database")),
        }
    }

    fn connect(&self) -> SqlResult<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let db = Connection::open_with_flags(&self.path, flags)?;
        db.busy_timeout(LOCK_TIME_LIMIT)?;
        // Without this, SQLite recompiles a statement whenever a new parameter might change its plan.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        db.set_prepared_statement_cache_capacity(64);
        db.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON")?;
        Ok(db)
    }

    /// Creates the file, or restricts an existing one to this user. It never opens an existing file: closing that would
    /// release the POSIX locks of this process's other connections.
    fn make_private(&self) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        match OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map(drop),
        }
        if !fs::metadata(&self.path)?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        ["", "-wal", "-shm"].into_iter().try_for_each(|suffix| {
            match fs::set_permissions(self.beside(suffix), Permissions::from_mode(PRIVATE)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                result => result,
            }
        })
    }
}

/// The busy time-out does not cover this switch, so two processes that start together wait for each other here.
fn switch_to_wal(db: &Connection) -> SqlResult<()> {
    let deadline = Instant::now() + LOCK_TIME_LIMIT;
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}

/// Runs the migrations that are due. Returns the version that the file had before.
fn migrate(db: &mut Connection) -> SqlResult<usize> {
    let version =
        |db: &Connection| db.pragma_query_value(None, "user_version", |row| Ok(row.get::<_, u32>(0)? as usize));
    let found = version(db)?;
    if found >= MIGRATIONS.len() {
        return Ok(found);
    }
    // Asked again under the lock, as another process may have migrated meanwhile.
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = version(&transaction)?;
    for (migration, number) in MIGRATIONS.iter().zip(1..).skip(found) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", number)?;
    }
    super::history::refill_index(&transaction)?;
    transaction.commit()?;
    Ok(found)
}
