//! The arguments and variables of one start of the CLI.

use std::ffi::OsString;
use std::path::Path;

use caf_domain::{Access, AgentCall, Toolset, Usd};

use crate::cli::Conversation;

const SWITCHES: [&str; 6] = [
    // `@path` in a ticket would inline that file.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    // A background task would keep the CLI alive after its result.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    // Its rules for commits and pull requests, which agents must not make.
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS",
    // No updates or telemetry from a home that is about to be thrown away.
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_NO_MODEL_FALLBACK",
    // Root may bypass the CLI's permission prompts only with this.
    "IS_SANDBOX",
];

/// These point the model aliases at the chosen model, so that a subagent cannot switch to another.
const ALIASES: [&str; 3] =
    ["ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_HAIKU_MODEL"];

/// `root` is the checkout's real path.
pub(super) fn arguments(call: &AgentCall, conversation: &Conversation, agents: &Path, root: &Path) -> Vec<OsString> {
    let mut arguments = vec!["--agents".into(), agents.into()];
    let mut add = |words: &[&str]| arguments.extend(words.iter().map(OsString::from));
    add(&["--agent", call.agent.name(), "--print", "--output-format", "stream-json", "--verbose"]);
    add(&[if conversation.resumed { "--resume" } else { "--session-id" }, &conversation.session]);
    // The CLI refuses a budget of zero.
    add(&["--max-budget-usd", &call.budget.max(Usd(1)).dollars().to_string()]);
    if let Some(model) = &call.model {
        add(&["--model", model]);
    }
    // These leave the tools of MCP servers as they are.
    match (call.toolset, &call.access) {
        (Toolset::Working, _) => add(&["--tools", "Bash,Read,Write,Edit,Skill,ToolSearch,WebFetch"]),
        (Toolset::Judging, _) => add(&["--tools", "Bash,Read,Write"]),
        (_, Access::Restricted { .. }) => add(&["--tools", "Bash,Read,Write,Edit,Glob,Grep"]),
        (_, Access::Full) => {}
    }
    match &call.access {
        Access::Full => add(&["--permission-mode", "bypassPermissions"]),
        Access::Restricted { commands } => {
            // Load none of the repository's settings: a hook, MCP server or subagent in them could lift these limits.
            add(&["--permission-mode", "dontAsk", "--setting-sources", "", "--strict-mcp-config"]);
            add(&["--allowedTools"]);
            commands.iter().for_each(|pattern| add(&[&format!("Bash({pattern})")]));
            // Two slashes make the rule absolute. A relative rule would move with the shell's working directory.
            add(&[&format!("Edit(/{}/.caf/tasks/**)", as_pattern(root))]);
        }
    }
    arguments
}

pub(super) fn variables(call: &AgentCall) -> impl Iterator<Item = (&str, &str)> {
    let aliases = call.model.iter().flat_map(|model| ALIASES.map(|alias| (alias, model.as_str())));
    SWITCHES.map(|switch| (switch, "1")).into_iter().chain(aliases)
}

/// Permission rules are gitignore patterns in parentheses, so each special character is replaced with `?`.
fn as_pattern(path: &Path) -> String {
    path.to_string_lossy().replace(['*', '[', ']', '(', ')', '\\'], "?")
}
