//! Tells a command that could not start, for lack of a program, from one that ran and failed.

use std::sync::LazyLock;

use regex::Regex;

use super::paths;
use super::python::NO_PYTHON;
use crate::{CommandEnd, CommandRun};

/// A shell's exit code for a program that it did not find.
const NOT_FOUND: i32 = 127;
/// With any other exit code, only this many final lines are searched, since a test may print "not found" and go on.
const LAST_LINES: usize = 15;
const SETUP_CURE: &str = "or set `hooks.setup` to a command that installs it.";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingTool {
    pub name: String,
    /// A sentence: how to install it, or which key to set.
    pub cure: String,
}

/// The missing program that made `run` fail, if any.
pub fn missing_tool(run: &CommandRun) -> Option<MissingTool> {
    let count = match run.end {
        CommandEnd::Exited(NOT_FOUND) => usize::MAX,
        CommandEnd::Exited(code) if code != 0 => LAST_LINES,
        _ => return None,
    };
    run.tail.lines().rev().take(count).find_map(|line| in_line(line.trim()))
}

fn in_line(line: &str) -> Option<MissingTool> {
    static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        let wordings = [
            r"\S: (?:line )?\d+: (?:exec: )?(\S+): (?:command )?not found$",
            r"sh: (?:line \d+: )?(\S+): (?:command not found|not found|No such file or directory)$",
            r"command not found: (\S+)$",
            r"^(?:\S*/)?env: (?:can't execute )?['‘]?([^\s'’]+)['’]?: No such file or directory$",
            r"^g?make(?:\[\d+\])?: ([^\s*]+): (?:No such file or directory|Command not found)$",
            r"\bspawn (\S+) ENOENT$",
            r#"Command "(\S+)" not found"#,
            r"^error: linker `(\S+)` not found",
        ];
        Regex::new(&wordings.join("|")).expect("the patterns are valid")
    });
    let tool = |name: &str, cure: &str| Some(MissingTool { name: name.into(), cure: cure.into() });
    let after = |start: &str| Some(line.split_once(start)?.1.trim_matches([' ', '`', '\'', '.']));

    if let Some(required) = after(NO_PYTHON).or_else(|| after("No interpreter found for Python")) {
        let name = format!("Python {}", required.split(" in ").next().unwrap_or_default());
        return tool(&name, "Install a Python of that version, so that it is on `PATH` or in pyenv.");
    }
    // An unquoted name means that `python -m` failed. A quoted one is a failed `import`, which is a bug in the code.
    let module = line.split_once(": No module named ").map(|(_, name)| name).filter(|name| !name.contains('\''));
    if line.contains("ensurepip is not") || matches!(module, Some("venv" | "ensurepip")) {
        return tool("venv", "Install Python's venv module (on Debian and Ubuntu, `apt install python3-venv`), or uv.");
    }
    if let Some(module) = module {
        return tool(module, &format!("Add it to the project's test dependencies, {SETUP_CURE}"));
    }
    let component = line.strip_prefix("error: 'cargo-").and_then(|rest| rest.split_once("' is not installed"));
    if let Some(command) = after("no such command:").or(component.map(|(name, _)| name)) {
        let install = match command {
            "clippy" => "rustup component add clippy".into(),
            "fmt" => "rustup component add rustfmt".into(),
            _ => format!("cargo install cargo-{command}"),
        };
        return tool(&format!("cargo {command}"), &format!("Install it with `{install}`."));
    }
    if line.contains("the current global version of Yarn is") {
        return tool("yarn", "This project needs a newer Yarn: run `corepack enable`.");
    }
    let program = PROGRAM.captures(line)?.iter().skip(1).flatten().next()?.as_str();
    tool(program, &cure(program))
}

fn cure(program: &str) -> String {
    let install = match paths::name(program) {
        _ if program.contains(".venv/") => return "Set `hooks.setup` to a command that makes `.venv`.".into(),
        "node" | "npm" | "npx" => "Install Node.js".into(),
        name @ ("pnpm" | "yarn") => format!("Install it with `corepack enable` or `npm install --global {name}`"),
        "bun" | "bunx" => "Install it with `npm install --global bun`".into(),
        "cargo" | "rustc" => "Install Rust with rustup".into(),
        "go" | "gofmt" => "Install Go".into(),
        "python" | "python3" => "Install Python 3".into(),
        name @ ("uv" | "poetry" | "tox") => format!("Install it with `pipx install {name}`"),
        "make" | "cc" | "gcc" => "Install the system's build tools, such as `build-essential`".into(),
        _ => return format!("Install it so that it is on `PATH`, {SETUP_CURE}"),
    };
    format!("{install}, so that it is on the `PATH` that CAF starts with.")
}
