//! Confines an agent to its commands, to reading, and to writing in the task folders.
//!
//! The CLI's own rules match only a command's first words, so a hook decides instead. It gets each call of a tool as
//! one line of JSON, and admits it if `grep` finds one of the expressions built here. They match text as JSON escapes
//! it. No string can hold a bare `"` there, so a command cannot pose as another field.

use std::path::Path;
use std::{fs, io};

use caf_domain::Failure;
use caf_ports::Result;
use serde_json::{Value, json};

use crate::disk::TASK_FOLDERS;
use crate::launcher::locate;
use crate::sandbox::HostEnv;

/// For the agent, at its start and with each refusal.
pub(super) const RULES: &str = "Run one plain command at a time, with no pipe, redirection or variable, and set its \
    `workdir` instead of using `cd`. Besides the commands that your task allows, you may read with `cat`, `head`, \
    `tail`, `nl`, `wc`, `ls`, `grep`, `rg`, `sed -n '1,99p'`, and `git diff`, `status`, `log` or `show`, with their \
    short options. Write only under `.caf/tasks/`, with `apply_patch` from the repository root.";

/// What starts a second command, a redirection or an expansion.
const OPERATORS: [char; 10] = [';', '&', '|', '<', '>', '$', '`', '(', '\n', '\r'];
/// What a pattern's `*` stands for: any text without [`OPERATORS`].
const ANY: &str = r#"([^;&|<>$`("\]|\\["\t])*"#;

/// None of these can write a file or run a program of the agent's choice, given only the options below.
const READERS: &str = "(cat|head|tail|nl|wc|ls|pwd|grep|rg|git (diff|status|log|show|ls-files))";
const OPTION: &str =
    "-[A-Za-z0-9]+|--(cached|files|glob|hidden|name-only|name-status|numstat|oneline|porcelain|short|stat)?";
const SED: &str = "sed -n '?[0-9]+(,[0-9]+)?p'?";
/// A bare, single-quoted or double-quoted word that is no option, and that the shell cannot turn into one.
const WORD: &str = concat!(
    r#"[^][ *?{~;&|<>$`()'"\-][^ {;&|<>$`()'"\]*"#,
    r#"|'([^'"\-]|\\["\])([^'"\]|\\["\])*'"#,
    r#"|\\"[^$`"\-]([^$`"\]|\\\\[^$`"\])*\\""#,
);

/// Refuses `agents.validator.allowedCommands` that Codex cannot be confined to.
pub fn check_commands(patterns: &[String]) -> Result<()> {
    match patterns.iter().find(|pattern| pattern.contains('*') && pattern.contains(OPERATORS)) {
        None => Ok(()),
        Some(pattern) => Err(Failure::refused(format!(
            "codex cannot be confined to `{pattern}` in `agents.validator.allowedCommands`: a pattern with a `*` must \
             be one plain command. Write it without the `*`, list each command by itself, or run the validator on \
             claude."
        ))),
    }
}

/// Writes the hook's files into `folder`, which the agent cannot change, and gives the CLI's `hooks` setting.
pub(super) fn hooks(commands: &[String], root: &str, folder: &Path, host: &HostEnv) -> io::Result<Value> {
    let (grep, admitted) = (locate("grep", host.search_path(), folder)?, folder.canonicalize()?.join("admitted"));
    fs::write(&admitted, expressions(commands, root).join("\n"))?;
    let test = format!("LC_ALL=C {} -Eqf {}", quoted(&grep.to_string_lossy())?, quoted(&admitted.to_string_lossy())?);
    let hook = |command: String| json!([{"hooks": [{"type": "command", "command": command}]}]);
    let allow =
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    Ok(json!({
        // If this one breaks, nothing is approved.
        "PermissionRequest": hook(format!("{test} && echo {}", quoted(&allow.to_string())?)),
        // This one holds even if the CLI asks for no approval, and only it is told from where a patch is applied.
        "PreToolUse": hook(format!("{test} || {{ echo {} >&2; exit 2; }}", quoted(&format!("Refused. {RULES}"))?)),
    }))
}

/// One extended regular expression for each kind of call that is admitted.
fn expressions(commands: &[String], root: &str) -> Vec<String> {
    let call =
        |tool: &str, input: &str| format!(r#""tool_name":"{tool}",.*"tool_input":\{{"command":"({input})"[,}}]"#);
    let reading = [format!("{READERS}( +({OPTION}|{WORD}))*"), format!("{SED}( +({WORD}))+")];
    let shell = commands.iter().map(|pattern| glob(pattern)).chain(reading).map(|command| call("Bash", &command));

    let (root, patch) = (literal(root), patch(root));
    // A model that has no patch tool writes this. No line of the patch can end the here-document.
    let through_shell = format!(r"apply_patch <<'[A-Z_]+'\\n{patch}\\n[A-Z_]+(\\n)?");
    let patches = [call("apply_patch", &format!(r"{patch}(\\n)?")), call("Bash", &through_shell)];
    let from_root = patches.map(|call| format!(r#""cwd":"{root}",.*{call}"#));
    // These only look, or wait for a command that was admitted.
    let harmless = r#""tool_name":"(view_image|update_plan|write_stdin|wait)""#.to_owned();
    shell.chain(from_root).chain([harmless]).collect()
}

/// As `caf_domain::shell` reads a pattern: a `*` never matches a second command or a redirection.
fn glob(pattern: &str) -> String {
    match pattern.contains(OPERATORS) {
        true => literal(pattern),
        false => pattern.split('*').map(literal).collect::<Vec<_>>().join(ANY),
    }
}

/// A patch whose every file is in the task folders.
fn patch(root: &str) -> String {
    let path = format!(r"({}/)?{}(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)+", literal(root), literal(TASK_FOLDERS));
    let header = format!(r"\*\*\* ((Add|Update|Delete) File: {path}|End of File)");
    // The CLI trims a line before it looks for a header, so an indented line must not start like one.
    let text = r#"([^"\]|\\[^n])*"#;
    let line = format!(r#"[-+@]{text}| *| +([!#-)+-Z^-~]|\[|]|\\["\]|\*[^*"\]|\*\*[^*"\]){text}"#);
    format!(r"\*\*\* Begin Patch(\\n({header}|{line}))*\\n\*\*\* End Patch")
}

/// Matches `text` inside a JSON string.
fn literal(text: &str) -> String {
    let json = Value::from(text).to_string();
    let escaped = |character| r"\.[(){*+?|^$".contains(character).then_some('\\').into_iter().chain([character]);
    json[1..json.len() - 1].chars().flat_map(escaped).collect()
}

/// One word of a shell command.
fn quoted(text: &str) -> io::Result<String> {
    shlex::try_quote(text).map(Into::into).map_err(io::Error::other)
}
