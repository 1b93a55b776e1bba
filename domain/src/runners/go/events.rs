//! Reads the events of `go test -json`. Before Go 1.24, build errors come between them as plain text.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde::Deserialize;

use crate::runners::arguments::{clean, each_line};
use crate::runners::messages::{append, append_line, cause_first, cut_off, no_result};
use crate::runners::{NoResult, Place, TestId, TestResults, TestStatus};

pub(super) fn read(report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
    let mut reader = Reader::default();
    each_line(report, |line| {
        if !line.starts_with("{\"") {
            reader.text(line, place);
            return Ok(());
        }
        let event = serde_json::from_str(line).map_err(|_| NoResult("the report is cut off or malformed".into()))?;
        reader.event(event, place)
    })?;
    reader.finish(place)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    /// The build that a `build-output` event belongs to.
    import_path: String,
    failed_build: String,
}

#[derive(Default)]
struct Reader {
    results: TestResults,
    /// The packages that have started and not ended.
    packages: BTreeMap<String, Package>,
    has_ended_package: bool,
    /// The compiler's messages, by build.
    builds: BTreeMap<String, String>,
    /// The build that plain-text lines currently belong to. Empty before the first.
    build: String,
}

#[derive(Default)]
struct Package {
    running: BTreeMap<String, Test>,
    has_failed_test: bool,
    /// Output that belongs to no running test.
    output: String,
}

#[derive(Default)]
struct Test {
    output: String,
    is_paused: bool,
}

impl Reader {
    fn text(&mut self, line: &str, place: &Place) {
        if let Some(heading) = line.strip_prefix("# ") {
            self.build = heading.trim_start_matches('[').split([' ', ']']).next().unwrap_or_default().to_owned();
        } else if let Some(package) = unbuilt_package(line) {
            self.fail_build(package, package, place);
        } else {
            append_line(self.builds.entry(self.build.clone()).or_default(), line);
        }
    }

    fn event(&mut self, event: Event, place: &Place) -> Result<(), NoResult> {
        if event.action == "build-output" && !event.output.starts_with("# ") {
            append(self.builds.entry(event.import_path).or_default(), &event.output);
            return Ok(());
        }
        if event.package.is_empty() {
            return Ok(());
        }
        let status = match event.action.as_str() {
            "pass" => Some(TestStatus::Passed),
            "skip" => Some(TestStatus::Skipped),
            "fail" => Some(TestStatus::Failed),
            _ => None,
        };
        if let Some(status) = status.filter(|_| event.test.is_empty()) {
            return self.end_package(&event, status, place);
        }
        let package = self.packages.entry(event.package.clone()).or_default();
        // Accept a result only for a running test, since a test can print fake result lines.
        match (event.action.as_str(), package.running.get_mut(&event.test), status) {
            ("run", ..) => drop(package.running.insert(event.test, Test::default())),
            ("output", ..) if is_progress(&event.output) => {}
            ("output", Some(test), _) => append(&mut test.output, &event.output),
            ("output", None, _) => append(&mut package.output, &event.output),
            ("pause" | "cont", Some(test), _) => test.is_paused = event.action == "pause",
            (_, Some(test), Some(status)) => {
                let message = if status == TestStatus::Passed { String::new() } else { message(&test.output, place) };
                package.has_failed_test |= status == TestStatus::Failed;
                package.running.remove(&event.test);
                self.results.add(id(&event.package, &event.test), status, &message)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn end_package(&mut self, event: &Event, status: TestStatus, place: &Place) -> Result<(), NoResult> {
        let mut package = self.packages.remove(&event.package).unwrap_or_default();
        self.has_ended_package = true;
        if status != TestStatus::Failed {
            return Ok(());
        }
        if !event.failed_build.is_empty() {
            self.fail_build(&event.package, &event.failed_build, place);
            return Ok(());
        }
        if package.output.lines().any(|line| unbuilt_package(line).is_some()) {
            self.fail_build(&event.package, &event.package, place);
            return Ok(());
        }
        // After a timeout or a crash, Go reports no result for the tests that were running, so fail them here.
        for (name, test) in package.running.iter().filter(|(_, test)| !test.is_paused) {
            let message = message(&format!("{}{}", test.output, package.output), place);
            self.results.add(id(&event.package, name), TestStatus::Failed, &message)?;
            package.has_failed_test = true;
        }
        if !package.has_failed_test {
            self.results.add_load_error(&event.package, &message(&package.output, place));
        }
        Ok(())
    }

    /// Records a build failure. Plain text does not say which dependency failed, so a package with no errors of its own
    /// gets all of them.
    fn fail_build(&mut self, package: &str, build: &str, place: &Place) {
        let errors = self.builds.get(build).cloned().unwrap_or_else(|| {
            let mut all = String::new();
            self.builds.iter().filter(|(build, _)| !build.is_empty()).for_each(|(_, errors)| append(&mut all, errors));
            all
        });
        self.results.add_load_error(package, &clean(&errors, place));
        self.has_ended_package = true;
    }

    fn finish(self, place: &Place) -> Result<TestResults, NoResult> {
        if !self.packages.is_empty() {
            return Err(cut_off());
        }
        if !self.has_ended_package {
            let printed = self.builds.get(&self.build).map_or("", String::as_str);
            return Err(no_result("the output names no package", &clean(printed, place)));
        }
        Ok(self.results)
    }
}

fn id(package: &str, test: &str) -> TestId {
    TestId { unit: package.to_owned(), path: test.split('/').map(str::to_owned).collect() }
}

fn unbuilt_package(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("FAIL\t")?;
    rest.strip_suffix(" [build failed]").or(rest.strip_suffix(" [setup failed]"))
}

fn is_progress(output: &str) -> bool {
    const STARTS: &[&str] = &["=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "--- PASS:", "--- FAIL:", "--- SKIP:"];
    STARTS.iter().any(|start| output.trim_start().starts_with(start))
}

/// A failure message, without the package's verdict line, whose time differs on each run.
fn message(output: &str, place: &Place) -> String {
    let lines = output.lines().filter(|line| !line.starts_with("FAIL\t") && !["FAIL", "PASS"].contains(line));
    let lines: Vec<_> = lines.map(|line| line.strip_prefix("    ").unwrap_or(line)).collect();
    let crash = lines.iter().position(|line| line.starts_with("panic: ") || line.starts_with("fatal error: "));
    clean(&cause_first(&lines, crash), place)
}
