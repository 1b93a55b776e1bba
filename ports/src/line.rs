//! The tickets that wait for a slot, as workers serve them and people see them.

use caf_domain::{TicketKey, Timestamp, Turns};

use crate::{Result, Store};

const TURNS: &str = "line:turns";

pub struct Line {
    /// First to last.
    pub tickets: Vec<TicketKey>,
    turns: Turns,
}

impl Line {
    pub async fn read(store: &dyn Store, now: Timestamp) -> Result<Self> {
        let waiting = store.in_line(now).await?;
        let noted = if waiting.is_empty() { None } else { store.note(TURNS).await? };
        let turns = Turns::read(&noted.unwrap_or_default());
        Ok(Self { tickets: turns.order(waiting), turns })
    }

    /// Notes that this ticket's project has had its turn.
    pub async fn take_turn(&self, store: &dyn Store, key: &TicketKey) -> Result<()> {
        let mut turns = self.turns.clone();
        turns.take(key);
        if turns == self.turns { Ok(()) } else { store.set_note(TURNS, &turns.to_string()).await }
    }
}
