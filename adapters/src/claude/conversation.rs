//! Remembers which of the CLI's sessions holds a conversation.
//!
//! Each fresh start gets a new session id and a new home, so nothing clashes with an earlier attempt.

use std::path::{Path, PathBuf};
use std::{fs, io};

use caf_domain::{Spent, UniqueId};
use caf_ports::Site;

use crate::sandbox::{PrivateHome, Sandbox};

pub(super) struct Conversation {
    /// The CLI's id for it.
    pub session: String,
    pub home: PrivateHome,
    pub resumed: bool,
    /// The file that stores `session`. The agent cannot reach it.
    record: PathBuf,
}

impl Conversation {
    pub async fn begin(site: &Site, id: UniqueId, sandbox: &Sandbox) -> io::Result<Self> {
        let session = UniqueId::derive(&format!("{id} {}", fastrand::u128(..))).to_string();
        let conversation = Self::new(site, id, session, false);
        sandbox.create_home(&conversation.home, site).await?;
        fs::write(&conversation.record, &conversation.session)?;
        Ok(conversation)
    }

    /// The conversation, if the CLI has saved any of it: in `shared_state`, or else in the agent's own home.
    pub fn find(site: &Site, id: UniqueId, shared_state: Option<&Path>) -> Option<Self> {
        let conversation = Self::new(site, id, fs::read_to_string(record(site, id)).ok()?, true);
        let state = shared_state.map_or_else(|| conversation.home.path().join(".claude"), Path::to_owned);
        let file = format!("{}.jsonl", conversation.session);
        let mut projects = fs::read_dir(state.join("projects")).ok()?.flatten();
        projects.any(|project| project.path().join(&file).is_file()).then_some(conversation)
    }

    /// From now on, the session holds the conversation `id`.
    pub fn renamed(self, site: &Site, id: UniqueId) -> io::Result<Self> {
        fs::rename(&self.record, record(site, id))?;
        Ok(Self { record: record(site, id), ..self })
    }

    pub fn spent(&self) -> Spent {
        serde_json::from_slice(&fs::read(self.spent_file()).unwrap_or_default()).unwrap_or_default()
    }

    pub fn note_spent(&self, spent: &Spent) -> io::Result<()> {
        crate::disk::publish(&self.spent_file(), serde_json::to_vec(spent)?)
    }

    /// The agent can read this folder, and cannot write in it.
    fn spent_file(&self) -> PathBuf {
        self.home.dir().join("spent.json")
    }

    /// Forgets the session, so that the next attempt starts a new one.
    pub fn forget(&self) -> io::Result<()> {
        fs::remove_file(&self.record)
    }

    fn new(site: &Site, id: UniqueId, session: String, resumed: bool) -> Self {
        let home = PrivateHome::at(site, session.split('-').next().unwrap_or_default());
        Self { session, home, resumed, record: record(site, id) }
    }
}

fn record(site: &Site, id: UniqueId) -> PathBuf {
    site.scratch.join(format!("conversation-{id}"))
}
