use std::path::PathBuf;
use std::process::Command;

use caf_fixtures::port::ReservedPort;
pub use caf_fixtures::process::{Ended, Running, until};
use caf_fixtures::repo::{Repo, as_person, git, write};
use tempfile::TempDir;

pub const CAF: &str = env!("CARGO_BIN_EXE_caf");
pub const MODEL_KEY: &str = "made-up-model-key";
pub const IN_A_TERMINAL: &str = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/// A person's machine: a home, a clone that they stand in, and `claude` on their `PATH`.
pub struct Shell {
    pub repo: Repo,
    pub dir: PathBuf,
    /// For a server that the test starts.
    pub port: ReservedPort,
    root: TempDir,
}

impl Shell {
    pub fn new() -> Self {
        let (repo, root) = (Repo::new(), TempDir::new().unwrap());
        for folder in ["home", "bin", "elsewhere"] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
        }
        let shell = Self { dir: repo.person(), repo, port: ReservedPort::any(), root };
        for name in ["claude", "slow-claude"] {
            // A copy made by this process could still be open for writing in a child that another test just forked.
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/claude.sh");
            assert!(Command::new("cp").arg(script).arg(shell.path("bin").join(name)).status().unwrap().success());
        }
        shell
    }

    /// The same, standing in an empty folder.
    pub fn elsewhere() -> Self {
        let shell = Self::new();
        Self { dir: shell.path("elsewhere"), ..shell }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, path: &str, text: &str) {
        write(&self.dir, path, text);
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        git(&self.dir, arguments)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = as_person(program, &self.dir);
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("HOME", self.path("home")).env("ANTHROPIC_API_KEY", MODEL_KEY);
        command
    }

    pub fn caf(&self, arguments: &[&str]) -> Ended {
        self.start(arguments).end()
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(self.command(CAF).args(arguments))
    }

    /// All that the terminal shows arrives as standard output.
    pub fn start_in_terminal(&self, arguments: &[&str]) -> Running {
        Running::start(self.command("python3").args(["-c", IN_A_TERMINAL, CAF]).args(arguments).env("TERM", "xterm"))
    }
}

/// Masks what differs from run to run.
pub fn masks() -> insta::Settings {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"/[\w/.-]*/\.tmp\w+", "[tmp]");
    settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]");
    settings.add_filter(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", "[time to the minute]");
    settings.add_filter(r"\b([0-9a-f]{40}|[0-9a-f]{7})\b", "[commit]");
    settings.add_filter(r"\b(\d+ ?m(in)? )?\d+(\.\d+)? ?m?s\b", "[took]");
    settings.add_filter("fatal: (?s:.*?)\nHint", "[what git said]\nHint");
    settings
}

/// Snapshots one or more commands' ends.
macro_rules! snapshot {
    ($($ended:expr),+ $(,)?) => {{
        let _masks = crate::support::masks().bind_to_scope();
        let transcript = [$($ended.to_string()),+].join("\n\n==========\n\n");
        insta::assert_snapshot!(transcript);
    }};
}
pub(crate) use snapshot;
