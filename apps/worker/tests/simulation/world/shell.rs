//! A toy shell, with a toy test runner.

use std::time::Duration;

use caf_domain::runners::{TestId, TestResults, TestStatus};
use caf_domain::*;
use caf_ports::*;
use tokio::time::sleep;

use super::graph::outside;
use super::{Process, State};

impl State {
    /// `install`, `has WORD`, `lacks WORD`, `flaky NAME`, which fails the second time in four, `tidy`, which rewrites a file,
    /// and `hang`. `!` looks for conflict markers.
    fn shell(&mut self, site: &Site, script: &str) -> (CommandEnd, String) {
        let needs_set_up = self.settings.projects.0[0].setup.is_some();
        let is_broken = self.cast.breaks_set_up.is_some_and(|end| site.root.to_string_lossy().ends_with(end));
        let tree = self.trees.get_mut(&site.root).unwrap();
        let code = outside("tests/", &tree.files);
        let holders =
            |word| code.iter().filter(|(_, text)| text.contains(word)).map(|(path, _)| path).collect::<Vec<_>>();
        let (code, output) = match script.split_once(' ').unwrap_or((script, "")) {
            ("install", _) if is_broken || !holders("uninstallable").is_empty() => (1, "The registry is away.".into()),
            ("install", _) => {
                tree.installed = true;
                (0, String::new())
            }
            _ if needs_set_up && !tree.installed => (1, "Nothing is installed.".into()),
            ("has", word) if holders(word).is_empty() => (1, format!("No file has {word}.")),
            ("lacks", word) if !holders(word).is_empty() => {
                (1, holders(word).iter().map(|path| format!("{path} has {word}.\n")).collect())
            }
            ("has" | "lacks", _) => (0, "ok".into()),
            ("flaky", name) => {
                let tosses = self.cast.tosses.entry(name.into()).or_default();
                *tosses += 1;
                (i32::from(*tosses % 4 == 2), "The coin fell.".into())
            }
            ("tidy", _) => {
                tree.files.values_mut().for_each(|text| *text = text.trim().into());
                (0, String::new())
            }
            ("crash", _) => (2, "panic: nil map".into()),
            ("connect", _) => (1, "connect ECONNREFUSED 127.0.0.1:5432".into()),
            ("!", _) => ((!holders("<<<<<<<").is_empty()).into(), String::new()),
            ("hang", _) => return (CommandEnd::TimedOut, String::new()),
            (program, _) => (127, format!("sh: 1: {program}: not found")),
        };
        (CommandEnd::Exited(code), output)
    }

    /// Each line of a file in `tests/` is a test, written as `"name": command`, or `"name": skip`.
    fn run_tests(&mut self, site: &Site) -> TestResults {
        let mut results = TestResults::default();
        for (file, text) in self.trees[&site.root].files.clone().iter().filter(|(path, _)| path.starts_with("tests/")) {
            for (name, script) in text.lines().filter_map(|line| line.split_once(": ")) {
                let (status, message) = match self.shell(site, script) {
                    _ if script == "skip" => (TestStatus::Skipped, String::new()),
                    (CommandEnd::Exited(0), _) => (TestStatus::Passed, String::new()),
                    (_, output) => (TestStatus::Failed, output),
                };
                let id = TestId { unit: file.clone(), path: vec![name.trim_matches('"').into()] };
                results.add(id, status, &message).unwrap();
            }
        }
        results
    }

    fn run_command(&mut self, site: &Site, command: &ShellCommand) -> CommandOutput {
        let script = command.script.lines().last().unwrap();
        let tests = (script == "suite").then(|| self.run_tests(site));
        let (end, tail) = match &tests {
            Some(tests) => {
                (CommandEnd::Exited(tests.with_status(TestStatus::Failed).take(1).count() as i32), String::new())
            }
            None => self.shell(site, script),
        };
        let place = if site.root.ends_with("base") { " on the base" } else { "" };
        let line = format!("run `{script}`{}: {end:?}", if site.is_for_checks { place } else { " for the agents" });
        // Repeats are shown as one line, with a sign for each.
        match self.trace.text.trim_end_matches(['\n', '+', ' ']).ends_with(&line) {
            true => self.trace.text.insert_str(self.trace.text.len() - 1, " +"),
            false => self.log(line),
        }
        let found_all = command.look_for.iter().all(|text| tail.contains(text));
        let run = CommandRun { end, tail, found_all, took: Duration::from_secs(2) };
        CommandOutput { tests: tests.filter(|_| command.report.is_some()).map(Ok), ..run.into() }
    }
}

#[async_trait]
impl CommandRunner for Process {
    /// `slow SECONDS COMMAND` takes that long.
    async fn run(&self, site: &Site, command: &ShellCommand, stop: &CancellationToken) -> Result<CommandOutput> {
        let mut command = command.clone();
        if let Some((seconds, rest)) = command.script.strip_prefix("slow ").and_then(|rest| rest.split_once(' ')) {
            stop.run_until_cancelled(sleep(Duration::from_secs(seconds.parse().unwrap()))).await;
            command.script = rest.into();
        }
        let interrupted =
            CommandRun { end: CommandEnd::Interrupted, tail: String::new(), found_all: false, took: Duration::ZERO };
        let run = |state: &mut State| {
            if stop.is_cancelled() { interrupted.into() } else { state.run_command(site, &command) }
        };
        self.write("command", run).await
    }

    async fn tools(&self) -> Tools {
        Tools::default()
    }
}
