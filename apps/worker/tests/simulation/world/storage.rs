//! The store, the queue and the transcripts, in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use caf_domain::triage::Lane;
use caf_domain::*;
use caf_fixtures::contracts;
use caf_ports::*;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::{Process, State};

#[derive(Clone, Default)]
pub struct Storage {
    pub rows: HashMap<TicketKey, Row>,
    /// Each ticket with a due time or a lease, by when it may next be taken.
    agenda: BTreeSet<(Timestamp, TicketKey)>,
    /// Each ticket in line, by the time from which it is.
    line: BTreeMap<(Timestamp, TicketKey), Place>,
    pub spend: BTreeMap<i64, Usd>,
    pauses: std::collections::BTreeMap<caf_domain::Runner, AgentPause>,
    notes: HashMap<String, String>,
    /// Unfinished, each with the time from which it may be taken.
    pub deliveries: Vec<(Delivery, Timestamp)>,
    remembered: HashMap<String, Timestamp>,
    wake_ups: VecDeque<TicketKey>,
    arrival: Arc<Notify>,
    pub transcript: String,
}

#[derive(Clone, Default)]
pub struct Row {
    pub ticket: Option<Ticket>,
    pub events: Vec<Event>,
    pub due: Option<Timestamp>,
    pub in_line: Option<(Timestamp, Place)>,
    pub leased_until: Option<Timestamp>,
    pub takeovers: usize,
    pub checkpoints: HashMap<CommitId, Vec<u8>>,
    inbox: Vec<InboxEntry>,
    consumed: HashMap<String, Timestamp>,
    token: u64,
    saves: u64,
    saved_at: Timestamp,
}

impl Row {
    pub fn has_work_ahead(&self) -> bool {
        self.due.is_some() || self.in_line.is_some()
    }

    fn free_at(&self) -> Option<Timestamp> {
        self.due.map(|due| due.max(self.leased_until.unwrap_or(due)))
    }
}

impl Storage {
    fn change<T>(&mut self, key: &TicketKey, change: impl FnOnce(&mut Row) -> T) -> T {
        let row = self.rows.entry(key.clone()).or_default();
        row.free_at().map(|at| self.agenda.remove(&(at, key.clone())));
        row.in_line.map(|(at, _)| self.line.remove(&(at, key.clone())));
        let answer = change(row);
        self.line.extend(row.in_line.map(|(at, place)| ((at, key.clone()), place)));
        self.agenda.extend(row.free_at().map(|at| (at, key.clone())));
        answer
    }

    fn under<T>(&mut self, lease: &Lease, change: impl FnOnce(&mut Row) -> T) -> Result<T, LeaseError> {
        let holds = |row: &Row| row.token == lease.token && row.leased_until.is_some();
        self.change(&lease.key, |row| if holds(row) { Ok(change(row)) } else { Err(LeaseError::Lost) })
    }

    pub fn append(&mut self, key: &TicketKey, entry: &InboxEntry, now: Timestamp) -> bool {
        self.change(key, |row| {
            let id = &entry.source_id;
            let is_new = !row.consumed.contains_key(id) && row.inbox.iter().all(|had| had.source_id != *id);
            if is_new {
                row.inbox.push(entry.clone());
                row.due = Some(row.due.map_or(now, |due| due.min(now)));
            }
            is_new
        })
    }

    /// A ticket that waits, as a worker would have left it.
    pub fn park(&mut self, key: &TicketKey, ticket: Ticket, Schedule { due, in_line }: Schedule) {
        self.change(key, |row| (row.ticket, row.due, row.in_line) = (Some(ticket), due, in_line));
    }

    pub fn deliver(&mut self, id: &str, trigger: &Trigger, dedupe_for: Duration, now: Timestamp) -> Delivered {
        let is_unfinished = self.deliveries.iter().any(|(delivery, _)| delivery.id == id);
        if is_unfinished || self.remembered.get(id).is_some_and(|until| *until > now) {
            return Delivered::Duplicate;
        }
        self.remembered.insert(id.into(), now + dedupe_for);
        self.deliveries.push((Delivery { id: id.into(), trigger: trigger.clone(), postponed: 0 }, now));
        self.arrival.notify_waiters();
        Delivered::Queued
    }

    /// As when Redis restarts with nothing.
    pub fn lose_queue(&mut self) {
        (self.deliveries, self.remembered, self.wake_ups) = Default::default();
    }

    fn save(&mut self, lease: &Lease, save: &Save) -> Result<bool, LeaseError> {
        let is_new = self.under(lease, |row| {
            if std::mem::replace(&mut row.saves, save.number) == save.number {
                return false;
            }
            (row.ticket, row.saved_at) = (Some(save.ticket.clone()), save.at);
            let taken = row.inbox.extract_if(.., |entry| save.consumed.contains(&entry.source_id));
            row.consumed.extend(taken.map(|entry| (entry.source_id, save.at)));
            row.events.extend(save.events.iter().cloned());
            row.checkpoints.retain(|head, _| save.keep.contains(head));
            row.checkpoints.extend(save.checkpoint.clone().map(|checkpoint| (checkpoint.head, checkpoint.bundle)));
            true
        })?;
        if is_new {
            let spent = self.spend.entry(save.at.day()).or_default();
            *spent = (*spent + save.spent).saturating_sub(save.refunded);
            if let Some((runner, pause)) = save.pause {
                let held = self.pauses.entry(runner).or_insert(pause);
                *held = std::cmp::max_by_key(*held, pause, |pause| pause.until);
            }
        }
        Ok(is_new)
    }
}

#[async_trait]
impl Store for Process {
    async fn append(&self, key: &TicketKey, entry: &InboxEntry, now: Timestamp) -> Result<bool> {
        self.write("append", |state| state.storage.append(key, entry, now)).await
    }

    async fn inbox(&self, key: &TicketKey) -> Result<Vec<InboxEntry>> {
        self.read("inbox", |state| state.storage.rows.get(key).map(|row| row.inbox.clone()).unwrap_or_default()).await
    }

    async fn acquire(&self, key: &TicketKey, now: Timestamp, until: Timestamp) -> Result<Option<Acquired>> {
        let acquire = |row: &mut Row| {
            row.free_at().into_iter().chain(row.in_line.map(|(at, _)| at)).find(|at| *at <= now)?;
            (row.due, row.in_line) = (Some(row.due.map_or(now, |due| due.min(now))), None);
            let taken_over = row.leased_until.replace(until).is_some();
            (row.token, row.saves, row.takeovers) = (row.token + 1, 0, row.takeovers + usize::from(taken_over));
            // As from a real store, only what survives being written down comes back.
            let ticket = serde_json::from_str(&serde_json::to_string(&row.ticket).unwrap()).unwrap();
            Some(Acquired { lease: Lease { key: key.clone(), token: row.token }, ticket, taken_over })
        };
        self.write("acquire", |state| state.storage.change(key, acquire)).await
    }

    async fn renew(&self, lease: &Lease, until: Timestamp) -> Result<(), LeaseError> {
        self.write("renew", |state| state.storage.under(lease, |row| row.leased_until = Some(until))).await?
    }

    async fn save(&self, lease: &Lease, save: &Save) -> Result<(), LeaseError> {
        let save = |state: &mut State| {
            if state.storage.save(lease, save)? {
                save.events.iter().for_each(|event| state.note_event(event));
            }
            Ok(())
        };
        self.write("save", save).await?
    }

    async fn release(
        &self,
        lease: &Lease,
        Schedule { due, in_line }: Schedule,
        now: Timestamp,
    ) -> Result<(), LeaseError> {
        let release = |row: &mut Row| {
            (row.leased_until, row.due, row.in_line) =
                (None, if row.inbox.is_empty() { due } else { Some(now) }, in_line);
        };
        self.write("release", |state| state.storage.under(lease, release)).await?
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<TicketKey>> {
        let due = |state: &mut State| {
            let due = state.storage.agenda.iter().take_while(|(at, _)| *at <= now);
            due.take(limit).map(|(_, key)| key.clone()).collect()
        };
        self.read("due", due).await
    }

    async fn in_line(&self, now: Timestamp) -> Result<Vec<(TicketKey, Place)>> {
        let line = |state: &mut State| {
            let waiting = state.storage.line.iter().take_while(|((at, _), _)| *at <= now);
            waiting.map(|((_, key), place)| (key.clone(), *place)).collect()
        };
        self.read("in_line", line).await
    }

    async fn load(&self, key: &TicketKey) -> Result<Option<Ticket>> {
        self.read("load", |state| state.storage.rows.get(key)?.ticket.clone()).await
    }

    async fn checkpoint(&self, key: &TicketKey, head: &CommitId) -> Result<Option<Vec<u8>>> {
        self.read("checkpoint", |state| state.storage.rows.get(key)?.checkpoints.get(head).cloned()).await
    }

    async fn shared(&self, now: Timestamp) -> Result<Shared> {
        let spent = |storage: &Storage| storage.spend.get(&now.day()).copied().unwrap_or_default();
        self.read("shared", |state| Shared { pauses: state.storage.pauses.clone(), spent_today: spent(&state.storage) })
            .await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.read("note", |state| state.storage.notes.get(name).cloned()).await
    }

    async fn set_note(&self, name: &str, value: &str) -> Result<()> {
        self.write("set_note", |state| drop(state.storage.notes.insert(name.into(), value.into()))).await
    }

    async fn prune(&self, before: Timestamp) -> Result<()> {
        let storage = &mut self.world.state().storage;
        storage.spend.retain(|day, _| *day >= before.day());
        for row in storage.rows.values_mut() {
            row.consumed.retain(|_, at| *at >= before);
            if !row.has_work_ahead() && row.saved_at < before {
                row.checkpoints.clear();
            }
        }
        Ok(())
    }
}

impl Process {
    async fn take<T>(&self, name: &'static str, take: impl Fn(&mut Storage, Timestamp) -> Option<T>) -> Result<T> {
        let arrival = self.world.state().storage.arrival.clone();
        loop {
            self.awake().await;
            let now = self.now();
            let taken = take(&mut self.world.state().storage, now);
            match taken {
                // A fault here finds it taken already, and so loses it.
                Some(taken) => return self.read(name, |_| taken).await,
                None => drop(timeout(contracts::LEASE / 2, arrival.notified()).await),
            }
        }
    }
}

#[async_trait]
impl Queue for Process {
    async fn deliver(&self, id: &str, trigger: &Trigger, dedupe_for: Duration) -> Result<Delivered> {
        let now = self.now();
        self.write("deliver", |state| state.storage.deliver(id, trigger, dedupe_for, now)).await
    }

    async fn next_delivery(&self, lane: Lane) -> Result<Delivery> {
        let take = |storage: &mut Storage, now| {
            let (delivery, from) =
                storage.deliveries.iter_mut().find(|(it, from)| *from <= now && it.trigger.lane() == lane)?;
            *from = now + contracts::LEASE;
            Some(delivery.clone())
        };
        self.take("next_delivery", take).await
    }

    async fn more_deliveries(&self, lane: Lane, most: usize) -> Result<Vec<Delivery>> {
        let now = self.now();
        let deliveries = &mut self.world.state().storage.deliveries;
        let due = deliveries.iter_mut().filter(|(it, from)| *from <= now && it.trigger.lane() == lane);
        let take = |(delivery, from): &mut (Delivery, Timestamp)| {
            *from = now + contracts::LEASE;
            delivery.clone()
        };
        Ok(due.take(most).map(take).collect())
    }

    async fn finish(&self, delivery: &Delivery) -> Result<()> {
        self.write("finish", |state| state.storage.deliveries.retain(|(queued, _)| queued.id != delivery.id)).await
    }

    async fn is_finished(&self, id: &str, _: Lane) -> Result<bool> {
        let now = self.now();
        let is_finished = |State { storage, .. }: &mut State| {
            storage.remembered.get(id) > Some(&now) && storage.deliveries.iter().all(|(queued, _)| queued.id != id)
        };
        self.read("is_finished", is_finished).await
    }

    async fn postpone(&self, delivery: &Delivery, delay: Duration) -> Result<()> {
        let until = self.now() + delay;
        let postpone = |state: &mut State| {
            for (queued, from) in state.storage.deliveries.iter_mut().filter(|(queued, _)| queued.id == delivery.id) {
                (queued.postponed, *from) = (delivery.postponed + 1, until);
            }
        };
        self.write("postpone", postpone).await
    }

    async fn backlog(&self) -> Result<u64> {
        self.read("backlog", |state| state.storage.deliveries.len() as u64).await
    }

    async fn wake(&self, key: &TicketKey) -> Result<()> {
        let wake = |State { storage, faults, .. }: &mut State| {
            let is_dropped = faults.drops_wake_ups && faults.calls.ends_with(&[("append", true), ("wake", true)]);
            if !is_dropped && !storage.wake_ups.contains(key) {
                storage.wake_ups.push_back(key.clone());
                storage.arrival.notify_waiters();
            }
        };
        self.write("wake", wake).await
    }

    async fn next_wake(&self) -> Result<TicketKey> {
        self.take("next_wake", |storage, _| storage.wake_ups.pop_front()).await
    }
}

#[async_trait]
impl Transcripts for Process {
    async fn append(&self, _: UniqueId, text: &str, _: Timestamp) -> Result<()> {
        self.write("transcript", |state| state.storage.transcript += text).await
    }

    async fn read(&self, _: UniqueId, _: usize, _: usize) -> Result<Vec<String>> {
        Err(Failure::refused("A worker reads no transcript."))
    }

    async fn length(&self, _: UniqueId) -> Result<usize> {
        Err(Failure::refused("A worker reads no transcript."))
    }

    async fn prune(&self, _: Timestamp) -> Result<()> {
        Ok(())
    }
}

mod contract {
    use super::super::{Process, World};
    use super::Arc;

    struct Engine {
        store: Arc<Process>,
        queue: Arc<Process>,
    }

    async fn open() -> Engine {
        tokio::time::pause();
        let process = Arc::new(Process::new(&World::unstaffed(|_| {}), 0));
        Engine { store: process.clone(), queue: process }
    }

    caf_fixtures::store_contract!(open);
    caf_fixtures::queue_contract!(open);
}
