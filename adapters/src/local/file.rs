//! Keeps the comments and pull requests in a file, so that a later process can go on with a run.

use std::io::{self, Write};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use caf_domain::{Failure, saved};
use caf_ports::Result;

use super::{Local, State};

impl Local {
    /// Starts from what `file` holds, if it exists, and writes every change to it. One process at a time may use it.
    pub fn kept_in(self, file: PathBuf) -> Result<Self> {
        let state = match std::fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(State::default()),
            read => read.and_then(|bytes| saved::decode(bytes).map_err(io::Error::other)),
        };
        let state = state.map_err(|error| Failure::crashed(format!("Cannot read {}: {error}", file.display())))?;
        Ok(Self { state: Mutex::new(state), file: Some(file), ..self })
    }
}

/// The locked state. If it was changed, it is written out before it is unlocked.
pub(super) struct StateGuard<'a> {
    state: MutexGuard<'a, State>,
    file: Option<&'a Path>,
    changed: bool,
}

impl<'a> StateGuard<'a> {
    pub fn new(state: MutexGuard<'a, State>, file: Option<&'a Path>) -> Self {
        Self { state, file, changed: false }
    }

    fn write(&self, file: &Path) -> io::Result<()> {
        let draft = file.with_extension("new");
        let mut output = std::fs::File::create(&draft)?;
        output.write_all(saved::encode(&*self.state).map_err(io::Error::other)?.as_bytes())?;
        output.sync_data()?;
        std::fs::rename(draft, file)
    }
}

impl Deref for StateGuard<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for StateGuard<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.changed = true;
        &mut self.state
    }
}

impl Drop for StateGuard<'_> {
    fn drop(&mut self) {
        if let Some(file) = self.file.filter(|_| self.changed)
            && let Err(error) = self.write(file)
        {
            tracing::warn!("cannot write {}, so a resumed run may lack its latest comments: {error}", file.display());
        }
    }
}
