//! The settings, arguments and variables of one start of the CLI.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::net::Ipv4Addr;
use std::path::Path;
use std::{fs, io};

use caf_domain::text::markdown::plain;
use caf_domain::{Access, AgentCall};
use serde_json::{Value, json};

use super::restriction;
use super::thread::Thread;
use crate::cli::front_matter;
use crate::sandbox::HostEnv;

const STAND_IN: &str = "CAF_MODEL_KEY";

/// The definitions name Claude's tools.
const TOOLS: &str = "Where these instructions name the Read, Write or Edit tool, read files with the shell, open \
                     pictures with `view_image`, and write files with `apply_patch`.";

pub(super) struct Invocation<'a> {
    pub call: &'a AgentCall,
    pub definition: &'a str,
    pub prompt: &'a str,
    pub model: &'a str,
    /// The checkout's real path.
    pub root: &'a str,
    pub thread: &'a Thread,
    /// The gateway's.
    pub port: u16,
}

impl Invocation<'_> {
    pub fn arguments(&self) -> Vec<&str> {
        let mut arguments = vec!["exec", "--json", "--strict-config", "--skip-git-repo-check"];
        // A resumed conversation would otherwise take the default model, and the folder that its rollout names.
        arguments.extend(["--model", self.model, "--cd", self.root]);
        if self.call.access != Access::Full {
            // Hooks are skipped without this. Only CAF's own are loaded.
            arguments.push("--dangerously-bypass-hook-trust");
        }
        arguments.extend(self.thread.id().into_iter().flat_map(|id| ["resume", id]).chain(["-"]));
        arguments
    }

    pub fn variables(&self, stand_in: &str) -> [(&str, OsString); 2] {
        [("CODEX_HOME", self.thread.state().into()), (STAND_IN, stand_in.into())]
    }

    pub fn write_config(&self, host: &HostEnv) -> io::Result<()> {
        let (mut config, definition) = (self.usual_config(), plain(self.definition));
        let mut instructions = format!("{}\n\n{TOOLS}", front_matter::split(&definition).1.trim());
        match &self.call.access {
            Access::Full => config["approval_policy"] = "never".into(),
            // With no approval policy, an untrusted project needs approval for everything. Only the hook gives it.
            Access::Restricted { commands } => {
                config["hooks"] = restriction::hooks(commands, self.root, self.thread.conversation.home.dir(), host)?;
                instructions = format!("{instructions} {}", restriction::RULES);
            }
        }
        config["developer_instructions"] = instructions.into();
        if self.call.is_gate || self.call.access != Access::Full {
            config["projects"] = json!({self.root: {"trust_level": "untrusted"}});
            config["project_doc_max_bytes"] = 0.into();
            config["skills"]["include_instructions"] = false.into();
            config["skills"]["config"] = mentioned_skills(self.prompt, self.root);
        }
        fs::write(self.thread.state().join("config.toml"), toml::to_string(&config).map_err(io::Error::other)?)
    }

    fn usual_config(&self) -> Value {
        json!({
            "model_provider": "caf",
            "model_providers": {"caf": {
                "name": "caf",
                "base_url": format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.port),
                "env_key": STAND_IN,
                // The two kinds multiply. The second also covers a 5xx, and takes under two seconds in all.
                "request_max_retries": 0,
                "stream_max_retries": 3,
            }},
            // Its own sandbox does not work inside CAF's.
            "sandbox_mode": "danger-full-access",
            // A login shell would lose `PATH`.
            "allow_login_shell": false,
            "project_doc_fallback_filenames": ["CLAUDE.md"],
            "web_search": "disabled",
            "agents": {"enabled": false},
            "analytics": {"enabled": false},
            "skills": {"bundled": {"enabled": false}},
            "features": {
                // These contact other servers, or have the provider do so.
                "apps": false,
                "image_generation": false,
                "plugins": false,
                // It is billed above the model's price.
                "fast_mode": false,
                // These would keep it going after its turn, or after a failure.
                "goals": false,
                "unbounded_connection_retries": false,
                // It writes the variables to disk.
                "shell_snapshot": false,
                // Terminals fail under Landlock, and a pager in one would run any command.
                "unified_exec_tty": false,
            },
        })
    }
}

/// Settings that turn off each skill that `prompt` may mention, as `$name` or `[$name](path)`. The CLI inlines such a
/// skill even when skills are hidden, and a gate's prompt quotes the change.
fn mentioned_skills(prompt: &str, root: &str) -> Value {
    let mut skills = BTreeSet::new();
    for (at, _) in prompt.match_indices('$') {
        let rest = &prompt[at + 1..];
        let after = rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "_-:".contains(it));
        let name = &rest[..rest.len() - after.len()];
        skills.extend((!name.is_empty()).then(|| ("name", name.to_owned())));
        let link = after.strip_prefix(']').and_then(|link| link.trim_start().strip_prefix('(')?.split_once(')'));
        if let Some((path, _)) = link.filter(|(path, _)| path.trim_end().ends_with("SKILL.md")) {
            let path = Path::new(root).join(path.trim().trim_start_matches("skill://"));
            skills.insert(("path", path.to_string_lossy().into_owned()));
        }
    }
    skills.into_iter().map(|(key, value)| json!({key: value, "enabled": false})).collect()
}
