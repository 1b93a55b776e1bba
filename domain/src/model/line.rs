//! The line of tickets that wait for one of a worker's slots, and the order in which they get one.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{TicketKey, Timestamp};

/// When a ticket next needs a worker. By default it never does, until a request comes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Schedule {
    /// For work that takes no slot, such as a comment, a cancel or publishing.
    pub due: Option<Timestamp>,
    /// From this time on, it waits for a slot in this place.
    pub in_line: Option<(Timestamp, Place)>,
}

impl Schedule {
    pub fn due_at(time: Timestamp) -> Self {
        Self { due: Some(time), in_line: None }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub rank: Rank,
    /// When its work was asked for. Within a rank and a project, the oldest goes first.
    pub since: Timestamp,
}

/// In the order of service.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rank {
    /// An agent of the run has been paid.
    Begun,
    /// A person's command, a resume or an automatic fix.
    Command,
    #[default]
    New,
}

/// The ticket prefixes of the projects that have had a slot, the latest last.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Turns(Vec<String>);

impl Turns {
    /// Reads what `to_string` gave.
    pub fn read(text: &str) -> Self {
        Self(text.split_whitespace().map(String::from).collect())
    }

    /// The ticket has got a slot, so its project goes to the back.
    pub fn take(&mut self, key: &TicketKey) {
        self.0.retain(|prefix| prefix != key.prefix());
        self.0.push(key.prefix().into());
    }

    /// The line, first to last: by rank, and within a rank one ticket of each project in turn.
    pub fn order(&self, mut waiting: Vec<(TicketKey, Place)>) -> Vec<TicketKey> {
        waiting.sort_unstable_by(|(one, its), (other, theirs)| (its, one).cmp(&(theirs, other)));
        let mut rounds = BTreeMap::new();
        let mut turn = |key: &TicketKey, rank| {
            let round = *rounds.entry((rank, key.prefix().to_owned())).and_modify(|round| *round += 1).or_insert(0);
            (rank, round, self.0.iter().position(|prefix| prefix == key.prefix()))
        };
        let mut line: Vec<_> = waiting.into_iter().map(|(key, place)| (turn(&key, place.rank), key)).collect();
        line.sort_by_key(|(turn, _)| *turn);
        line.into_iter().map(|(_, key)| key).collect()
    }
}

impl fmt::Display for Turns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_go_in_order_and_projects_take_turns() {
        use Rank::{Begun, Command, New};
        let asked = [
            ("A-1", New),
            ("A-2", New),
            ("A-3", New),
            ("B-1", New),
            ("C-1", New),
            ("B-2", New),
            ("A-4", Command),
            ("C-2", Begun),
        ];
        let place = |((key, rank), at): ((&str, _), _)| (key.parse().unwrap(), Place { rank, since: Timestamp(at) });
        let mut waiting: Vec<_> = asked.into_iter().zip(0..).map(place).collect();
        let (mut turns, mut served) = (Turns::read("B"), Vec::new());
        while let Some(first) = turns.order(waiting.clone()).into_iter().next() {
            turns.take(&first);
            waiting.retain(|(key, _)| *key != first);
            served.push(first.to_string());
        }
        assert_eq!(served, ["C-2", "A-4", "B-1", "C-1", "A-1", "B-2", "A-2", "A-3"]);
        assert_eq!(Turns::read(&turns.to_string()), turns);
    }
}
