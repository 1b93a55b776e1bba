use std::time::Duration;

use bb8::{ManageConnection, Pool};
use caf_domain::Failure;
use caf_ports::Result;
use rusqlite::Connection;

use super::file::{DatabaseFile, LOCK_TIME_LIMIT};
use super::{SqlResult, blocking};

/// Read-only connections, opened when needed and closed when idle.
#[derive(Clone)]
pub(super) struct Readers {
    pool: Pool<DatabaseFile>,
    file: DatabaseFile,
}

impl Readers {
    pub fn new(file: DatabaseFile) -> Self {
        let pool = Pool::builder()
            .max_size(4)
            .test_on_check_out(false)
            .idle_timeout(Duration::from_mins(1))
            .connection_timeout(LOCK_TIME_LIMIT)
            .build_unchecked(file.clone());
        Self { pool, file }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> SqlResult<T> + Send + 'static,
    ) -> Result<T> {
        let file = self.file.clone();
        let db = self.pool.get_owned().await.map_err(|error| {
            Failure::transient(format!("Cannot connect to the database: {error}. Check that db.path is still there"))
        })?;
        blocking(move || query(&db).map_err(|error| file.failure(&error))).await
    }
}

impl ManageConnection for DatabaseFile {
    type Connection = Connection;
    type Error = Failure;

    async fn connect(&self) -> Result<Connection> {
        let file = self.clone();
        blocking(move || file.open_for_reading()).await
    }

    async fn is_valid(&self, _: &mut Connection) -> Result<()> {
        Ok(())
    }

    fn has_broken(&self, _: &mut Connection) -> bool {
        false
    }
}
