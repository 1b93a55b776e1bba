//! Remembers which home holds a conversation, and what it has spent.
//!
//! Each fresh start gets a new session id and a new home, so nothing clashes with an earlier attempt.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use caf_domain::{AgentCall, AgentEnd, AgentExit, Cost, Runner, Spent, UniqueId, Usd};
use caf_ports::Site;

use crate::sandbox::{PrivateHome, Sandbox};

const GO_ON: &str = "You were cut off. Check how far your last step got, then finish the same task.";

pub struct Conversation {
    /// A random id, which names the home.
    pub session: String,
    pub home: PrivateHome,
    pub resumed: bool,
    runner: Runner,
    /// The file that stores `runner` and `session`. The agent cannot reach it.
    record: PathBuf,
}

impl Conversation {
    /// Makes a new home. The conversation is found there only once it has been [saved](Self::save).
    pub async fn begin(site: &Site, id: UniqueId, runner: Runner, sandbox: &Sandbox) -> io::Result<Self> {
        let session = UniqueId::derive(&format!("{id} {}", fastrand::u128(..))).to_string();
        let conversation = Self::new(site, id, runner, session, false);
        sandbox.create_home(&conversation.home, site).await?;
        Ok(conversation)
    }

    /// The conversations that `call` may go on with, the better first. Those of another runner are left out.
    pub fn earlier(site: &Site, call: &AgentCall, runner: Runner) -> impl Iterator<Item = Self> {
        [call.conversation].into_iter().chain(call.follows).filter_map(move |id| {
            let text = fs::read_to_string(record(site, id)).ok()?;
            // Older versions had one runner, and did not name it.
            let (name, session) = text.split_once(' ').unwrap_or((Runner::Claude.name(), &text));
            (name == runner.name()).then(|| Self::new(site, id, runner, session.into(), true))
        })
    }

    pub fn save(&self) -> io::Result<()> {
        crate::disk::publish(&self.record, format!("{} {}", self.runner, self.session))
    }

    /// From now on, the session holds the conversation `id`.
    pub fn renamed(self, site: &Site, id: UniqueId) -> io::Result<Self> {
        fs::rename(&self.record, record(site, id))?;
        Ok(Self { record: record(site, id), ..self })
    }

    /// A resumed conversation already has the task. Only the first line, which says that nobody can answer, is
    /// repeated.
    pub fn prompt(&self, call: &AgentCall) -> String {
        if !self.resumed {
            return call.prompt.clone();
        }
        let first_line = call.prompt.lines().next().unwrap_or_default();
        format!("{first_line}\n\n{}\n", call.reminder.as_deref().unwrap_or(GO_ON))
    }

    /// The exit of an attempt that was stopped before its CLI had started.
    pub fn unstarted(saved: Option<&Self>, took: Duration) -> AgentExit {
        let usd = saved.map_or(Usd::ZERO, |saved| saved.spent().charged);
        AgentExit { end: AgentEnd::Interrupted, cost: Cost { usd, estimated: false }, continued: saved.is_some(), took }
    }

    pub fn spent(&self) -> Spent {
        serde_json::from_slice(&fs::read(self.spent_file()).unwrap_or_default()).unwrap_or_default()
    }

    pub fn note_spent(&self, spent: &Spent) {
        let json = serde_json::to_vec(spent).map_err(io::Error::from);
        if let Err(error) = json.and_then(|json| crate::disk::publish(&self.spent_file(), json)) {
            tracing::warn!(%error, "if this conversation goes on, its cost may be off");
        }
    }

    /// The agent can read this folder, and cannot write in it.
    fn spent_file(&self) -> PathBuf {
        self.home.dir().join("spent.json")
    }

    /// Forgets the session, so that the next attempt starts a new one.
    pub fn forget(&self) -> io::Result<()> {
        fs::remove_file(&self.record)
    }

    fn new(site: &Site, id: UniqueId, runner: Runner, session: String, resumed: bool) -> Self {
        let home = PrivateHome::at(site, session.split('-').next().unwrap_or_default());
        Self { session, home, resumed, runner, record: record(site, id) }
    }
}

fn record(site: &Site, id: UniqueId) -> PathBuf {
    site.scratch.join(format!("conversation-{id}"))
}
