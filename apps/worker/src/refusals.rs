//! Gathers the hosts that the sandbox refuses, until the ticket is told of them.

use std::sync::{Arc, Mutex, PoisonError};

/// Clones share one list, since the base's checks run in the background.
#[derive(Clone, Default)]
pub(crate) struct Refusals(Arc<Mutex<Vec<String>>>);

impl Refusals {
    pub fn add(&self, hosts: impl IntoIterator<Item = String>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(hosts);
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
