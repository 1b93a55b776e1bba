//! What `caf run` remembers, in `caf/` under the repository's git directory.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use caf_domain::saved::{self, Migration, Saved};
use caf_domain::{Brief, TicketKey, TicketPrefix};
use serde::{Deserialize, Serialize};

use super::project::Choices;
use crate::cli::error::{Context, Error, Result};
use crate::cli::history::unknown_ticket;
use crate::cli::repository::Repository;

pub fn prefix() -> TicketPrefix {
    "LOCAL".parse().expect("it is all capitals")
}

/// A ticket as it was given.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub brief: Brief,
    /// Saved because the user may be on another branch when they resume.
    pub base_branch: String,
    #[serde(default)]
    pub choices: Choices,
}

impl Saved for Record {
    const NAME: &str = "ticket";
    const MIGRATIONS: &[Migration] = &[];
}

pub struct Records(PathBuf);

impl Records {
    pub fn of(repository: &Repository) -> Self {
        Self(repository.git_dir.join("caf"))
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("runs.sqlite")
    }

    /// Where the local tracker keeps the ticket's comments and pull request.
    pub fn tracker_file(&self, key: &TicketKey) -> PathBuf {
        self.0.join(key.as_str()).join("tracker.json")
    }

    /// Allocates the first key above those in `taken` that no earlier or concurrent run has claimed.
    pub fn claim_key(&self, taken: impl Iterator<Item = TicketKey>) -> Result<TicketKey> {
        let prefix = prefix();
        let numbers = taken.filter(|key| key.prefix() == prefix.as_str()).filter_map(|key| key.number().parse().ok());
        let mut number = u64::from(numbers.max().unwrap_or(0_u32));
        loop {
            number += 1;
            let key = TicketKey::new(&prefix, number);
            match fs::create_dir_all(&self.0).and_then(|()| fs::create_dir(self.0.join(key.as_str()))) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && self.0.is_dir() => {}
                made => return made.map(|()| key).context(format_args!("cannot write in {}", self.0.display())),
            }
        }
    }

    pub fn write(&self, key: &TicketKey, record: &Record) -> Result<()> {
        let file = self.record_file(key);
        fs::write(&file, saved::encode(record)?).context(format_args!("cannot write {}", file.display()))
    }

    /// Locks the ticket and reads its record. The lock is held until the returned file is closed.
    pub fn take(&self, key: &TicketKey) -> Result<(Record, File)> {
        let path = self.record_file(key);
        let file = File::open(&path).map_err(|_| unknown_ticket(key))?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            let hint = format!("watch it with `caf logs {key} --follow`");
            return Err(Error::new(format!("another `caf run` is working on {key}"), hint));
        }
        let record = io::read_to_string(&file).and_then(|json| saved::decode(json).map_err(io::Error::other));
        Ok((record.context(format_args!("cannot read {}", path.display()))?, file))
    }

    fn record_file(&self, key: &TicketKey) -> PathBuf {
        self.0.join(key.as_str()).join("ticket.json")
    }
}
