//! File locks between processes. A lock is released when its process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::files::at;

pub struct Lock(File);

impl Lock {
    pub fn exclusive(path: &Path) -> io::Result<Option<Self>> {
        Self::take(path, File::try_lock)
    }

    pub fn shared(path: &Path) -> io::Result<Option<Self>> {
        Self::take(path, File::try_lock_shared)
    }

    fn take(path: &Path, how: fn(&File) -> Result<(), TryLockError>) -> io::Result<Option<Self>> {
        let file = File::options().append(true).create(true).open(path).map_err(at(path))?;
        match how(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(at(path)(error)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a process that another thread is just starting has a copy of the file.
        let _ = self.0.unlock();
    }
}

/// Repeats `attempt` until it gives something, or `patience` is spent.
pub async fn wait_for<T>(patience: Duration, attempt: impl Fn() -> io::Result<Option<T>>) -> io::Result<Option<T>> {
    let give_up = Instant::now() + patience;
    loop {
        match attempt()? {
            None if Instant::now() < give_up => sleep(Duration::from_millis(10)).await,
            result => return Ok(result),
        }
    }
}
