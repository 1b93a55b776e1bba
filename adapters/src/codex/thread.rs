//! Carries a conversation from one attempt to the next.
//!
//! The CLI loads settings, rules and hooks from its home, which the agent can write. So every attempt gets a new home,
//! and only the rollout, the CLI's log of the conversation, moves there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use caf_domain::{AgentCall, Runner};
use caf_ports::Site;

use crate::cli::Conversation;
use crate::disk;
use crate::sandbox::Sandbox;

/// `CODEX_HOME`, within the agent's home.
const STATE: &str = ".codex";
/// The length of a UUID.
const ID_LENGTH: usize = 36;

pub(super) struct Thread {
    pub conversation: Conversation,
    /// `None` in a new conversation.
    rollout: Option<Rollout>,
}

struct Rollout {
    /// The CLI's id for the conversation.
    id: String,
    /// Within the agent's home.
    path: PathBuf,
}

impl Thread {
    /// The conversation, if the CLI has saved any of it.
    pub fn find(site: &Site, call: &AgentCall) -> Option<Self> {
        Conversation::earlier(site, call, Runner::Codex).find_map(|conversation| {
            let rollout = Rollout::first_in(&conversation.home.path())?;
            Some(Self { conversation, rollout: Some(rollout) })
        })
    }

    /// Makes this attempt's home, and moves the `saved` conversation into it.
    pub async fn open(site: &Site, call: &AgentCall, saved: Option<Self>, sandbox: &Sandbox) -> io::Result<Self> {
        let mut conversation = Conversation::begin(site, call.conversation, Runner::Codex, sandbox).await?;
        let (home, mut rollout) = (conversation.home.path(), None);
        // If the user's own folder of this name is open to agents, this is a link to it. The link alone is deleted.
        disk::delete(&home.join(STATE))?;
        fs::create_dir(home.join(STATE))?;
        if let Some(Self { conversation: earlier, rollout: Some(found) }) = saved {
            let place = home.join(&found.path);
            place.parent().map_or(Ok(()), disk::make_dirs)?;
            // A link, so that the old home still has it if CAF is killed before the record is saved.
            fs::hard_link(earlier.home.path().join(&found.path), place)?;
            conversation.note_spent(&earlier.spent());
            earlier.renamed(site, call.conversation)?;
            (conversation.resumed, rollout) = (true, Some(found));
        }
        conversation.save()?;
        Ok(Self { conversation, rollout })
    }

    /// The id to resume.
    pub fn id(&self) -> Option<&str> {
        self.rollout.as_ref().map(|rollout| &*rollout.id)
    }

    /// `CODEX_HOME`
    pub fn state(&self) -> PathBuf {
        self.conversation.home.path().join(STATE)
    }
}

impl Rollout {
    /// Rollouts are `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`. Later ones are of CLIs that the agent started.
    fn first_in(home: &Path) -> Option<Self> {
        // No link is followed: the agent could point one at a file that only CAF may read.
        let entries = |folder: PathBuf| {
            let is_folder = disk::look(home, &folder).is_some_and(|found| found.is_dir());
            let children = if is_folder { disk::children(&home.join(&folder)) } else { Vec::new() };
            children.into_iter().filter_map(move |child| Some(folder.join(child.file_name()?)))
        };
        let paths = entries(Path::new(STATE).join("sessions")).flat_map(entries).flat_map(entries).flat_map(entries);
        let files = paths.filter(|path| disk::look(home, path).is_some_and(|found| found.is_file()));
        // Ids start with their time.
        files.filter_map(Self::at).min_by(|one, other| one.id.cmp(&other.id))
    }

    fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
        let id = name.get(name.len().checked_sub(ID_LENGTH)?..)?.to_owned();
        // The CLI takes anything but a UUID for a name, and silently starts a new conversation.
        let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
            && id.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
        is_uuid.then_some(Self { id, path })
    }
}
