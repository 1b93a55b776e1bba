use serde::{Deserialize, Serialize};

use crate::TicketKey;

/// All that CAF knows of one ticket.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    version: u32,
    key: TicketKey,
    seed: u64,
}

impl Ticket {
    /// The version of the saved form.
    pub const VERSION: u32 = 1;

    /// `seed` should be random: the ids of the ticket's writes and conversations derive from it.
    pub fn new(key: TicketKey, seed: u64) -> Self {
        Self { version: Self::VERSION, key, seed }
    }

    pub fn key(&self) -> &TicketKey {
        &self.key
    }
}
