//! Reads what Rust's test harness prints for one target.
//!
//! Tests can print into the same stream, so the lines count only if the harness's totals agree with them.

use std::collections::BTreeMap;

use crate::runners::arguments::{clean, inside, resolve};
use crate::runners::messages::{append_line, cause_first};
use crate::runners::{NoResult, Place, TestId, TestResults, TestStatus};

/// The last part of a doc test's path. An item's second and later doc tests also get a number.
const DOC_TEST: &str = "doc test";
const OVERFLOW: &str = "has overflowed its stack";

pub(super) fn is_doc_test(test: &TestId) -> bool {
    test.title().starts_with(DOC_TEST)
}

#[derive(Default)]
pub(super) struct Source {
    /// The target's first source file.
    pub root: String,
    /// The package's folder, if these are doc tests.
    pub documented_package: Option<String>,
}

#[derive(Default)]
pub(super) struct Harness {
    source: Source,
    /// The current run, from "running N tests" until matching totals are read.
    run: Option<Run>,
    /// The outcomes of the runs that have ended. Only doc tests have more than one run.
    checked: Option<Vec<Outcome>>,
    has_stray_totals: bool,
    /// Whether cargo said that the target failed.
    has_failed: bool,
    /// What each failed test printed, by its name.
    failures: BTreeMap<String, String>,
    /// Output that belongs to no test.
    output: String,
}

#[derive(Default)]
struct Run {
    announced: usize,
    outcomes: Vec<Outcome>,
    /// With one thread, a test's name is printed before it runs, and its outcome after.
    started: Option<String>,
    /// In the failures section, the test whose output is being read.
    shown: Option<String>,
}

struct Outcome {
    name: String,
    status: TestStatus,
    reason: String,
}

impl Harness {
    pub fn new(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    pub fn is_unfinished(&self) -> bool {
        self.run.is_some() && !self.has_failed
    }

    pub fn line(&mut self, line: &str) -> Result<(), NoResult> {
        let totals = line.strip_prefix("test result: ");
        self.has_failed |= line.starts_with("error: test failed") || line.starts_with("error: doctest failed");
        let Some(run) = &mut self.run else {
            self.has_stray_totals |= totals.is_some();
            let count = line.strip_prefix("running ").and_then(|rest| rest.split_once(" test")?.0.parse().ok());
            let may_start = self.checked.is_none() || self.source.documented_package.is_some();
            self.run = count.filter(|_| may_start).map(|announced| Run { announced, ..Run::default() });
            append_line(&mut self.output, line);
            return Ok(());
        };
        if totals.is_some_and(|totals| run.agrees_with(totals)) {
            self.checked.get_or_insert_default().append(&mut run.outcomes);
            self.run = None;
        } else if let Some(name) = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----")) {
            run.shown = Some(name.to_owned());
        } else if let Some(name) = &run.shown {
            append_line(self.failures.entry(name.clone()).or_default(), line);
        } else if line.ends_with(OVERFLOW) || !run.test_line(line) {
            append_line(&mut self.output, line);
        } else if run.outcomes.len() > TestResults::MAX_TESTS {
            return Err(NoResult("the output has too many tests".into()));
        }
        Ok(())
    }

    pub fn finish(mut self, results: &mut TestResults, place: &Place) -> Result<(), NoResult> {
        let mut outcomes = self.checked.take().unwrap_or_default();
        let has_crashed = self.has_failed && self.run.as_ref().is_some_and(|run| run.outcomes.len() < run.announced);
        if self.has_stray_totals || (self.run.is_some() && !has_crashed) {
            results.add_load_error(self.source.root, "The tests in the output do not add up to its totals.");
            return Ok(());
        }
        let mut is_explained = !has_crashed && outcomes.iter().any(|outcome| outcome.status == TestStatus::Failed);
        let printed = self.output.lines().filter(|line| !line.starts_with("running "));
        let printed: Vec<_> = printed.take_while(|line| !line.starts_with("error: test failed")).collect();
        let overflow = printed.iter().position(|line| line.ends_with(OVERFLOW));
        let printed_message = cause_first(&printed, overflow);
        if let Some(run) = self.run {
            // Another thread may print between "thread '" and the name.
            let thread = overflow.and_then(|line| printed[line].rsplit_once('\'')?.0.rsplit(['\'', ' ']).next());
            let thread = thread.filter(|name| is_rust_path(name) && *name != "main").map(str::to_owned);
            outcomes.extend(run.outcomes);
            if let Some(name) = thread.or(run.started) {
                outcomes.push(Outcome { name, status: TestStatus::Failed, reason: printed_message.clone() });
                is_explained = true;
            }
        }
        if self.has_failed && !is_explained {
            let message = format!("The test program failed without naming a test.\n{}", printed_message.trim());
            results.add_load_error(&self.source.root, &clean(&message, place));
        }
        outcomes.sort_by_cached_key(|outcome| doc_test_parts(&outcome.name).map(|(.., line)| line));
        let mut doc_tests = BTreeMap::new();
        for Outcome { name, status, reason } in outcomes {
            let message = self.failures.get(&name).map_or(reason, |output| panic_first(output));
            results.add(self.source.id(&name, &mut doc_tests), status, &clean(&message, place))?;
        }
        Ok(())
    }
}

impl Run {
    /// Reads a test's result line, and returns whether `line` was one. A test's child process may print before it or in
    /// the middle of it.
    fn test_line(&mut self, line: &str) -> bool {
        const MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];
        let named = line.split_once("test ").and_then(|(_, rest)| rest.split_once(" ... "));
        let name = named.map(|(name, _)| MODES.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name));
        let (status, reason) = match named.map_or(line, |(_, outcome)| outcome) {
            "ignored" => (TestStatus::Skipped, ""),
            outcome if outcome.starts_with("ignored, ") => (TestStatus::Skipped, &outcome["ignored, ".len()..]),
            outcome if outcome.ends_with("FAILED") => (TestStatus::Failed, ""),
            outcome if outcome.ends_with("ok") => (TestStatus::Passed, ""),
            _ if self.started.is_none() && line.starts_with("test ") => {
                self.started = name.map(str::to_owned);
                return name.is_some();
            }
            _ => return false,
        };
        let Some(name) = name.map(str::to_owned).or_else(|| self.started.take()) else { return false };
        self.outcomes.push(Outcome { name, status, reason: reason.to_owned() });
        true
    }

    /// `totals` is like `ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out`.
    fn agrees_with(&mut self, totals: &str) -> bool {
        // trybuild prints such lines for the files that it compiles.
        if self.outcomes.len() > self.announced {
            self.outcomes.retain(|outcome| !outcome.name.contains(".rs") || doc_test_parts(&outcome.name).is_some());
        }
        let stated = |label| totals.split_once(label)?.0.rsplit(' ').next()?.parse().ok();
        let seen = |status| self.outcomes.iter().filter(|outcome| outcome.status == status).count();
        let labels =
            [(" passed;", TestStatus::Passed), (" failed;", TestStatus::Failed), (" ignored;", TestStatus::Skipped)];
        self.outcomes.len() == self.announced
            && labels.iter().all(|&(label, status)| stated(label) == Some(seen(status)))
    }
}

impl Source {
    /// `doc_tests` counts each item's doc tests so far. Ids use that count, since line numbers differ between the base
    /// and the change.
    fn id(&self, name: &str, doc_tests: &mut BTreeMap<TestId, usize>) -> TestId {
        let split = |path: &str| path.split("::").filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let Some((package, (file, item, _))) = self.documented_package.as_deref().zip(doc_test_parts(name)) else {
            return TestId { unit: self.root.clone(), path: split(name) };
        };
        // The path is relative to the workspace's folder, which is the package's or one above it.
        let mut from_workspace = std::iter::successors(Some(package), |folder| Some(folder.split_once('/')?.1));
        let file = from_workspace.find_map(|folder| inside(file, folder)).unwrap_or(file);
        let mut id = TestId { unit: resolve(package, file), path: split(item) };
        let count = doc_tests.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
        id.path.push(if *count == 1 { DOC_TEST.to_owned() } else { format!("{DOC_TEST} {count}") });
        id
    }
}

/// The file, the item and the line of `src/a.rs - a::f (line 4)`.
fn doc_test_parts(name: &str) -> Option<(&str, &str, usize)> {
    let (file, rest) = name.split_once(" - ")?;
    let (item, line) = rest.rsplit_once("(line ")?;
    Some((file, item.trim(), line.strip_suffix(')')?.parse().ok()?))
}

fn is_rust_path(name: &str) -> bool {
    name.chars().all(|c| c.is_alphanumeric() || "_:#".contains(c))
}

/// Reorders a test's output: the last panic or returned error, then its location, then what was printed before.
fn panic_first(output: &str) -> String {
    let lines = output.lines().take_while(|line| *line != "failures:");
    let mut lines: Vec<_> = lines.filter(|line| !line.contains("RUST_BACKTRACE=")).collect();
    let is_panic = |line: &str| line.starts_with("thread '") && line.contains(" panicked at ");
    let Some(start) = lines.iter().rposition(|line| is_panic(line) || line.starts_with("Error: ")) else {
        return lines.join("\n");
    };
    let end = (start..lines.len()).find(|&index| lines[index] == "stack backtrace:").unwrap_or(lines.len());
    lines.truncate(end);
    // Keep only the location from the panic's first line, since the thread id differs on each run.
    let location = lines[start].split_once(" panicked ").filter(|_| is_panic(lines[start]));
    if let Some((_, location)) = location {
        lines.remove(start);
        while lines.len() > start && lines.last() == Some(&"") {
            lines.pop();
        }
        lines.push(location.trim_end_matches(':'));
    }
    cause_first(&lines, Some(start))
}
