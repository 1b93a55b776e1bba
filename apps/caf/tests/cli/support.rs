use std::fmt;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use caf_fixtures::repo::{Repo, as_person, git, write};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub const CAF: &str = env!("CARGO_BIN_EXE_caf");
pub const MODEL_KEY: &str = "made-up-model-key";
const DEADLINE: Duration = Duration::from_secs(120);
pub const IN_A_TERMINAL: &str = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/// A person's machine: a home, a clone that they stand in, and `claude` on their `PATH`.
pub struct Shell {
    pub repo: Repo,
    pub dir: PathBuf,
    root: TempDir,
}

impl Shell {
    pub fn new() -> Self {
        let (repo, root) = (Repo::new(), TempDir::new().unwrap());
        for folder in ["home", "bin", "elsewhere"] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
        }
        let shell = Self { dir: repo.person(), repo, root };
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

pub struct Running {
    child: Child,
    outputs: [Arc<Mutex<Vec<u8>>>; 2],
    readers: Vec<JoinHandle<()>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let outputs = [Arc::default(), Arc::default()];
        let readers = vec![
            collect(child.stdout.take().unwrap(), &outputs[0]),
            collect(child.stderr.take().unwrap(), &outputs[1]),
        ];
        Self { child, outputs, readers }
    }

    fn texts(&self) -> [String; 2] {
        self.outputs.each_ref().map(|bytes| String::from_utf8_lossy(&bytes.lock().unwrap()).into_owned())
    }

    pub fn expect(&mut self, text: &str) -> &mut Self {
        let shown = until(|| self.texts().concat().contains(text) || self.readers.iter().all(JoinHandle::is_finished));
        assert!(shown && self.texts().concat().contains(text), "no {text:?} in {}", self.texts().concat());
        self
    }

    pub fn press(&mut self, keys: &str) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub fn signal(self, signal: Signal) -> Ended {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.end()
    }

    pub fn end(mut self) -> Ended {
        assert!(until(|| self.child.try_wait().unwrap().is_some()), "still running: {}", self.texts().concat());
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        let [stdout, stderr] = self.texts();
        Ended { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

fn collect(mut stream: impl Read + Send + 'static, into: &Arc<Mutex<Vec<u8>>>) -> JoinHandle<()> {
    let into = into.clone();
    thread::spawn(move || {
        let mut piece = [0; 4096];
        while let Ok(length @ 1..) = stream.read(&mut piece) {
            into.lock().unwrap().extend(&piece[..length]);
        }
    })
}

/// Whether it came to hold in time.
pub fn until(mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > DEADLINE {
            return false;
        }
        thread::sleep(Duration::from_millis(20));
    }
    true
}

pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn with_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit: {}", self.code.map_or("by a signal".into(), |code| code.to_string()))?;
        let mut streams =
            [("stdout", &self.stdout), ("stderr", &self.stderr)].into_iter().filter(|(_, text)| !text.is_empty());
        streams.try_for_each(|(name, text)| write!(f, "\n----- {name}\n{}", text.trim_end()))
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
