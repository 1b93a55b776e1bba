//! Group commit: the writes that arrive during one flush to disk share the next.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use caf_domain::Failure;
use caf_ports::Result;
use rusqlite::Connection;
use tokio::sync::{oneshot, watch};

use super::file::DatabaseFile;
use super::{Sql, SqlResult};

const LARGEST_GROUP: usize = 256;

/// How often to look for another process's commits, while somebody waits for one.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// A handle on the writer thread, which ends with its last handle.
#[derive(Clone)]
pub(super) struct Writer {
    writes: mpsc::Sender<Box<dyn Write>>,
    changes: watch::Sender<()>,
}

impl Writer {
    pub fn start(file: DatabaseFile) -> Result<Self> {
        let db = file.open_for_writing()?;
        let (writes, waiting) = mpsc::channel();
        let changes = watch::Sender::new(());
        let thread = WriterThread { db, file, changes: changes.clone() };
        std::thread::Builder::new()
            .name("sqlite-writer".into())
            .spawn(move || thread.run(&waiting))
            .map_err(|error| Failure::crashed(format!("Cannot start the database's writer: {error}")))?;
        Ok(Self { writes, changes })
    }

    /// Makes `change` atomically and durably, even if the future is dropped after its first poll. It may run twice: if
    /// another write in its group fails, all are rolled back and retried.
    pub async fn write<T: Send + 'static>(
        &self,
        change: impl Fn(&Connection) -> SqlResult<T> + Send + 'static,
    ) -> Result<T> {
        let stopped = || Failure::crashed("The database's writer has stopped. Restart CAF");
        let (reply, answer) = oneshot::channel();
        self.writes.send(Box::new(Pending { change, value: None, reply })).map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }

    /// Signals every later commit. Other processes' commits are watched for only once this one has made its next write.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}

trait Write: Send {
    fn apply(&mut self, db: &Connection) -> SqlResult<()>;

    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Pending<F, T> {
    change: F,
    value: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: Fn(&Connection) -> SqlResult<T> + Send, T: Send> Write for Pending<F, T> {
    fn apply(&mut self, db: &Connection) -> SqlResult<()> {
        self.value = Some((self.change)(db)?);
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { value, reply, .. } = *self;
        // The caller may have stopped waiting.
        let _ = reply.send(committed.map(|()| value.expect("a committed write has been applied")));
    }
}

struct WriterThread {
    db: Connection,
    file: DatabaseFile,
    changes: watch::Sender<()>,
}

impl WriterThread {
    fn run(&self, waiting: &Receiver<Box<dyn Write>>) {
        let mut seen = self.version();
        loop {
            let next = if self.changes.is_closed() {
                waiting.recv().map_err(RecvTimeoutError::from)
            } else {
                waiting.recv_timeout(LOOK_EVERY)
            };
            match next {
                Ok(first) => self.commit([first].into_iter().chain(waiting.try_iter()).take(LARGEST_GROUP).collect()),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if !self.changes.is_closed() {
                let version = self.version();
                if std::mem::replace(&mut seen, version) != version {
                    self.changes.send_replace(());
                }
            }
        }
    }

    /// Differs after a change by this connection, or by any other.
    fn version(&self) -> (u64, Option<i64>) {
        (self.db.total_changes(), self.db.first("PRAGMA data_version", [], |row| row.get(0)).unwrap_or_default())
    }

    fn commit(&self, mut group: Vec<Box<dyn Write>>) {
        if let Err(error) = self.db.run("BEGIN IMMEDIATE", []) {
            return self.answer(group, Err(error));
        }
        let applied = group.iter_mut().try_for_each(|write| write.apply(&self.db));
        let committed = applied.and_then(|()| self.db.run("COMMIT", []).map(drop));
        // After some errors SQLite has rolled back by itself.
        if !self.db.is_autocommit()
            && let Err(error) = self.db.run("ROLLBACK", [])
        {
            return self.answer(group, Err(error));
        }
        if committed.is_ok() || group.len() == 1 {
            return self.answer(group, committed);
        }
        // Retry each write alone, to find the one that failed. Savepoints would slow every write, and cannot show which
        // one filled the disk.
        group.into_iter().for_each(|write| self.commit(vec![write]));
    }

    fn answer(&self, group: Vec<Box<dyn Write>>, committed: SqlResult<()>) {
        let committed = committed.map_err(|error| self.file.failure(&error));
        group.into_iter().for_each(|write| write.answer(committed.clone()));
    }
}

#[cfg(test)]
mod tests {
    use caf_domain::FailureKind;

    use super::*;

    fn note(name: &'static str, bytes: usize) -> impl Fn(&Connection) -> SqlResult<usize> {
        move |db| db.run("INSERT INTO notes VALUES (?, ?)", (name, "x".repeat(bytes)))
    }

    #[tokio::test]
    async fn a_write_that_does_not_fit_on_the_disk_fails_alone_and_corrupts_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let writer = Writer::start(DatabaseFile::new(&folder.path().join("caf.sqlite"))).unwrap();
        let limit_pages = |pages: u32| writer.write(move |db| db.pragma_update(None, "max_page_count", pages));
        limit_pages(100).await.unwrap();

        // The first write holds the thread until the others are waiting, so that they are committed together.
        let (go, gate) = mpsc::channel::<()>();
        let (_, before, large, after, ()) = tokio::join!(
            biased;
            writer.write(move |_| Ok(gate.recv())),
            writer.write(note("before", 1)),
            writer.write(note("large", 1 << 20)),
            writer.write(note("after", 1)),
            async { drop(go) },
        );

        assert_eq!((before, after), (Ok(1), Ok(1)));
        let failure = large.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Transient);
        assert!(failure.message.contains("disk is full. Free some space"), "{failure}");
        let column = |sql| writer.write(move |db| db.all(sql, [], |row| row.get::<_, String>(0)));
        assert_eq!(column("SELECT name FROM notes ORDER BY name").await.unwrap(), ["after", "before"]);
        assert_eq!(column("PRAGMA integrity_check").await.unwrap(), ["ok"]);
        limit_pages(1000).await.unwrap();
        assert_eq!(writer.write(note("large", 1 << 20)).await, Ok(1));
    }
}
