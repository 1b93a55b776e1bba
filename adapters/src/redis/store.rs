//! The store in Redis. Each write is one script, and so atomic. `scripts/common.lua` lists the keys.

use std::sync::LazyLock;

use std::collections::BTreeMap;

use async_trait::async_trait;
use caf_domain::{CommitId, InboxEntry, Place, Runner, Schedule, Shared, Ticket, TicketKey, Timestamp, Usd, saved};
use caf_ports::{Acquired, Lease, LeaseError, Result, Save, Store};
use deadpool_redis::redis::{Script, ToRedisArgs, cmd};

use super::connection::Redis;
use crate::sqlite::StreamEntry;
use crate::sqlite::codec::{self, MOST_SPEND, SavedTicket, UNREADABLE_TICKET_WAIT};

macro_rules! script {
    ($name:literal) => {{
        static SCRIPT: LazyLock<Script> = LazyLock::new(|| {
            Script::new(concat!(include_str!("scripts/common.lua"), include_str!(concat!("scripts/", $name, ".lua"))))
        });
        &*SCRIPT
    }};
}

pub(super) fn named(name: &str) -> String {
    format!("caf:store:{name}")
}

/// A random id for this store. It changes if Redis loses its data.
pub(super) async fn identity(redis: &Redis) -> Result<String> {
    redis.first_value(&named("identity"), &format!("{:032x}", fastrand::u128(..))).await
}

pub(super) async fn publish_chunk(redis: &Redis, chunk: &StreamEntry) -> Result<()> {
    redis.run(&script!("chunk").arg(codec::to_json(chunk)?)).await
}

pub(super) struct RedisStore(pub Redis);

impl RedisStore {
    async fn while_held(&self, lease: &Lease, script: &Script, arguments: impl ToRedisArgs) -> Result<(), LeaseError> {
        let mut call = script.arg(lease.key.as_str());
        let held: bool = self.0.run(call.arg(lease.token).arg(arguments)).await?;
        held.then_some(()).ok_or(LeaseError::Lost)
    }
}

#[async_trait]
impl Store for RedisStore {
    async fn append(&self, key: &TicketKey, entry: &InboxEntry, now: Timestamp) -> Result<bool> {
        self.0.run(&script!("append").arg((key.as_str(), &entry.source_id, saved::encode(entry)?, now.0))).await
    }

    async fn inbox(&self, key: &TicketKey) -> Result<Vec<InboxEntry>> {
        let mut placed: Vec<(String, Vec<u8>)> =
            self.0.query(cmd("HGETALL").arg(named(&format!("inbox:{key}")))).await?;
        placed.sort_unstable_by(|(_, one), (_, other)| one.cmp(other));
        let entry = |(source_id, placed): (String, Vec<u8>)| {
            codec::inbox_entry(source_id, placed.splitn(2, |byte| *byte == b' ').nth(1).unwrap_or_default())
        };
        Ok(placed.into_iter().map(entry).collect())
    }

    async fn acquire(&self, key: &TicketKey, now: Timestamp, until: Timestamp) -> Result<Option<Acquired>> {
        let reply: Option<(u64, bool, _, _)> =
            self.0.run(&script!("acquire").arg((key.as_str(), now.0, until.0))).await?;
        let Some((token, taken_over, version, json)) = reply else { return Ok(None) };
        let lease = Lease { key: key.clone(), token };
        match ticket(key, version, json) {
            Ok(ticket) => Ok(Some(Acquired { lease, ticket, taken_over })),
            Err(failure) => {
                // After a takeover an expired lease is left, so that the next worker sees a takeover too.
                let (expired, due) = (taken_over.then_some(now.0), now + UNREADABLE_TICKET_WAIT);
                self.0.run::<()>(&script!("set_aside").arg((key.as_str(), token, due.0, expired))).await?;
                Err(failure)
            }
        }
    }

    async fn renew(&self, lease: &Lease, until: Timestamp) -> Result<(), LeaseError> {
        self.while_held(lease, script!("renew"), until.0).await
    }

    async fn save(&self, lease: &Lease, save: &Save) -> Result<(), LeaseError> {
        let pause =
            save.pause.map(|(runner, pause)| saved::encode(&pause).map(|json| (pause.until, json, hold_of(runner))));
        let details = serde_json::json!({
            "number": save.number, "version": Ticket::VERSION, "at": save.at, "day": save.at.day(),
            "consumed": save.consumed, "pause": pause.transpose()?, "keep": save.keep,
            "spent": save.spent, "refunded": save.refunded, "most_spend": MOST_SPEND,
        });
        let events = match &save.events[..] {
            [] => String::new(),
            events => {
                let events = events.iter().map(codec::embedded).collect::<Result<_>>()?;
                codec::to_json(&StreamEntry::Events { key: lease.key.clone(), events })?
            }
        };
        let checkpoint = save.checkpoint.as_ref().map(|checkpoint| (checkpoint.head.as_str(), &checkpoint.bundle));
        let arguments = (details.to_string(), codec::to_json(&save.ticket)?, events, checkpoint);
        self.while_held(lease, script!("save"), arguments).await
    }

    async fn release(&self, lease: &Lease, schedule: Schedule, now: Timestamp) -> Result<(), LeaseError> {
        let due = schedule.due.map(|due| due.0.to_string()).unwrap_or_default();
        let in_line = schedule.in_line.map(|(joins_at, place)| codec::to_json(&place).map(|place| (joins_at.0, place)));
        self.while_held(lease, script!("release"), (now.0, due, in_line.transpose()?)).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<TicketKey>> {
        let range = (named("schedule"), "-inf", now.0, "LIMIT", 0, i64::try_from(limit).unwrap_or(i64::MAX));
        Ok(codec::ticket_keys(self.0.query::<Vec<String>>(cmd("ZRANGEBYSCORE").arg(range)).await?).collect())
    }

    async fn in_line(&self, now: Timestamp) -> Result<Vec<(TicketKey, Place)>> {
        Ok(codec::line(self.0.run::<Vec<(String, Vec<u8>)>>(&script!("line").arg(now.0)).await?))
    }

    async fn load(&self, key: &TicketKey) -> Result<Option<Ticket>> {
        let fields = (named(&format!("ticket:{key}")), "version", "json");
        let (version, json) = self.0.query(cmd("HMGET").arg(fields)).await?;
        ticket(key, version, json)
    }

    async fn checkpoint(&self, key: &TicketKey, head: &CommitId) -> Result<Option<Vec<u8>>> {
        self.0.query(cmd("HGET").arg(named(&format!("checkpoints:{key}"))).arg(head.as_str())).await
    }

    async fn shared(&self, now: Timestamp) -> Result<Shared> {
        let mut pauses = BTreeMap::new();
        for runner in Runner::ALL {
            let (until, json): (Option<i64>, Option<Vec<u8>>) =
                self.0.query(cmd("HMGET").arg(hold_of(runner)).arg("until").arg("json")).await?;
            pauses.extend(until.map(|until| (runner, codec::agent_pause(Timestamp(until), &json.unwrap_or_default()))));
        }
        let spent: Option<u64> = self.0.query(cmd("HGET").arg(named("spend")).arg(now.day())).await?;
        Ok(Shared { pauses, spent_today: Usd(spent.unwrap_or(0)) })
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.0.query(cmd("HGET").arg(named("notes")).arg(name)).await
    }

    async fn set_note(&self, name: &str, value: &str) -> Result<()> {
        self.0.query(cmd("HSET").arg(named("notes")).arg(name).arg(value)).await
    }

    async fn prune(&self, before: Timestamp) -> Result<()> {
        self.0.run(&script!("prune").arg((before.0, before.day()))).await
    }
}

fn ticket(key: &TicketKey, version: Option<Vec<u8>>, json: Option<Vec<u8>>) -> Result<Option<Ticket>> {
    if version.is_none() && json.is_none() {
        return Ok(None);
    }
    let version = version.and_then(|digits| str::from_utf8(&digits).ok()?.parse().ok());
    SavedTicket { version, json: json.unwrap_or_default() }.decode(key).map(Some)
}

/// The key of a runner's pause.
fn hold_of(runner: Runner) -> String {
    if runner == Runner::default() { named("hold") } else { named(&format!("hold:{runner}")) }
}
