//! Reads what unittest prints with `-v`: a line for each test, a section for each failure, and the totals.
//!
//! Tests print into the same stream, so the lines count only if the totals agree with them.

use std::collections::BTreeSet;
use std::io::BufRead;
use std::mem::take;

use super::heading::{Heading, Kind};
use crate::runners::arguments::{clean, each_line};
use crate::runners::messages::{append_line, cause_first, cut_off, no_result};
use crate::runners::{NoResult, Place, TestId, TestResults, TestStatus};
use crate::text::markdown::plain;

/// Between a test's description and its outcome.
const DOTS: &str = " ... ";
const TRACEBACK: &str = "Traceback (most recent call last):";

pub(super) fn read(report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
    let mut reader = Reader::default();
    each_line(report, |line| {
        let line = plain(line);
        reader.line(&line, place)?;
        reader.previous = line;
        Ok(())
    })?;
    reader.finish(place)
}

#[derive(Default)]
struct Reader {
    results: TestResults,
    previous: String,
    stage: Stage,
    /// The test whose line was the last to start.
    current: Option<Running>,
    /// Tests whose line shows neither a pass nor a skip. Each must have a failure section.
    unexplained: BTreeSet<TestId>,
    /// What was printed before the first test, or else the section being read.
    text: String,
    started: usize,
    /// The number of repeated test lines. Python 3.11 repeats one for a second failure, which looks like a second test.
    repeated: usize,
    failed: usize,
    skipped: usize,
    expected_failures: usize,
    unexpected_successes: usize,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Stage {
    #[default]
    Tests,
    Sections,
    /// After "Ran N tests".
    Ran(usize),
    Checked,
}

struct Running {
    heading: Heading,
    outcome: Option<(TestStatus, String)>,
    /// Before Python 3.11, a class that skips itself has no line of its own, and follows the last test's `ok`.
    is_over: bool,
}

impl Reader {
    fn line(&mut self, line: &str, place: &Place) -> Result<(), NoResult> {
        let ran = line.strip_prefix("Ran ").filter(|_| is_rule(&self.previous, '-'));
        let ran = ran.and_then(|rest| rest.split_once(" test")?.0.parse().ok());
        let starts_section = is_rule(&self.previous, '=')
            && ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "].iter().any(|label| line.starts_with(label));
        match (self.stage, ran) {
            (Stage::Ran(_) | Stage::Checked, Some(_)) => {
                return Err(NoResult("the output has more than one count of its tests".into()));
            }
            (Stage::Ran(ran), None) => self.check_totals(ran, line)?,
            (Stage::Checked, None) => {}
            _ if ran.is_some() || starts_section => {
                self.end_test()?;
                self.end_section(place)?;
                self.stage = ran.map_or(Stage::Sections, Stage::Ran);
                append_line(&mut self.text, line);
            }
            (Stage::Sections, _) => append_line(&mut self.text, line),
            (Stage::Tests, _) => self.test_line(line, place)?,
        }
        Ok(())
    }

    /// A docstring puts the heading on the line before. Before Python 3.11, a failed subtest leaves its line unended.
    fn test_line(&mut self, line: &str, place: &Place) -> Result<(), NoResult> {
        if let Some((descriptions, _)) = line.rsplit_once(DOTS) {
            let above = self.previous.rsplit(DOTS).next().unwrap_or_default();
            let described = Heading::new(above, line, place);
            let others = descriptions.split(DOTS).skip(usize::from(described.is_some()));
            for heading in described.into_iter().chain(others.filter_map(|text| Heading::new(text, "", place))) {
                self.start_test(heading)?;
            }
        }
        let reason = skip_reason(line);
        self.skipped += usize::from(reason.is_some());
        let Some(test) = &mut self.current else {
            append_line(&mut self.text, line);
            return Ok(());
        };
        let (status, message) = if let Some(reason) = reason {
            if test.is_over {
                return Ok(());
            }
            (TestStatus::Skipped, reason)
        } else if line.ends_with("expected failure") {
            self.expected_failures += 1;
            (TestStatus::Skipped, "It is expected to fail.")
        } else if line.ends_with("unexpected success") {
            self.unexpected_successes += 1;
            (TestStatus::Failed, "It is expected to fail, and passed.")
        } else if line.ends_with("ok") {
            test.is_over |= !test.heading.is_new_format && line.rsplit(DOTS).next() == Some("ok");
            (TestStatus::Passed, "")
        } else {
            return Ok(());
        };
        if test.outcome.as_ref().is_none_or(|(known, _)| *known < status) {
            test.outcome = Some((status, clean(message, place)));
        }
        Ok(())
    }

    fn start_test(&mut self, heading: Heading) -> Result<(), NoResult> {
        if self.current.as_ref().is_some_and(|test| test.heading == heading) {
            self.repeated += 1;
        } else if matches!(heading.kind, Kind::Test | Kind::FailedImport) {
            self.started += 1;
        }
        if self.started > TestResults::MAX_TESTS {
            return Err(NoResult("the output has too many tests".into()));
        }
        self.end_test()?;
        self.current = Some(Running { heading, outcome: None, is_over: false });
        Ok(())
    }

    fn end_test(&mut self) -> Result<(), NoResult> {
        // The other kinds are not tests. Their failures are read from the sections.
        let Some(test) = self.current.take().filter(|test| test.heading.kind == Kind::Test) else { return Ok(()) };
        match test.outcome {
            Some((status, message)) => self.results.add(test.heading.id, status, &message)?,
            None => drop(self.unexplained.insert(test.heading.id)),
        }
        Ok(())
    }

    fn end_section(&mut self, place: &Place) -> Result<(), NoResult> {
        let text = take(&mut self.text);
        let mut lines = text.lines();
        let title = lines.next().and_then(|line| line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: ")));
        let Some(title) = title.filter(|_| self.stage == Stage::Sections) else { return Ok(()) };
        // A subtest's values follow the heading.
        let (name, subtest) = title.split_at(title.find(") ").map_or(title.len(), |end| end + 1));
        let heading = Heading::new(name, lines.clone().next().unwrap_or_default(), place);
        let Heading { id, kind, .. } = heading.ok_or_else(|| no_result("a failure names no test", title))?;
        let body =
            lines.skip_while(|line| !is_rule(line, '-')).filter(|line| !is_rule(line, '-') && !is_rule(line, '='));
        let mut message = exception_first(&body.collect::<Vec<_>>());
        if !subtest.is_empty() {
            message = format!("{}\nIn the subtest{subtest}", message.trim_end());
        }
        self.failed += 1;
        self.unexplained.remove(&id);
        match kind {
            Kind::FailedImport | Kind::SetUp => self.results.add_load_error(id.unit, &clean(&message, place)),
            Kind::Test | Kind::TearDown => self.results.add(id, TestStatus::Failed, &clean(&message, place))?,
        }
        Ok(())
    }

    /// Does nothing until `line` is the verdict, such as `FAILED (errors=1, skipped=2)`.
    fn check_totals(&mut self, ran: usize, line: &str) -> Result<(), NoResult> {
        let (verdict, counts) = line.strip_suffix(')').and_then(|line| line.split_once(" (")).unwrap_or((line, ""));
        if !["OK", "FAILED", "NO TESTS RAN"].contains(&verdict) {
            return Ok(());
        }
        let count = |name: &str| -> usize {
            counts.split(", ").find_map(|count| count.strip_prefix(name)?.strip_prefix('=')?.parse().ok()).unwrap_or(0)
        };
        // Python 3.12.1 leaves skipped tests out of its count.
        let fewest = self.started.saturating_sub(count("skipped"));
        let agrees = (fewest..=self.started + self.repeated).contains(&ran)
            && self.unexplained.is_empty()
            && self.failed == count("failures").saturating_add(count("errors"))
            && self.skipped >= count("skipped")
            && self.expected_failures >= count("expected failures")
            && self.unexpected_successes >= count("unexpected successes");
        if !agrees {
            return Err(NoResult(format!("the tests in the output do not add up to its totals (it ran {ran})")));
        }
        self.stage = Stage::Checked;
        Ok(())
    }

    fn finish(mut self, place: &Place) -> Result<TestResults, NoResult> {
        match self.stage {
            Stage::Checked => {}
            Stage::Tests if self.started == 0 && self.text.contains(TRACEBACK) => {
                let message = exception_first(&self.text.lines().collect::<Vec<_>>());
                self.results.add_load_error("", &clean(&message, place));
            }
            Stage::Tests if self.started == 0 => {
                return Err(no_result("the output names no test", &clean(&self.previous, place)));
            }
            _ => return Err(cut_off()),
        }
        Ok(self.results)
    }
}

fn skip_reason(line: &str) -> Option<&str> {
    line.split_once("skipped ")?.1.strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])
}

fn is_rule(line: &str, of: char) -> bool {
    line.len() == 70 && line.chars().all(|c| c == of)
}

/// The exception is the first line without an indent in the last traceback.
fn exception_first(lines: &[&str]) -> String {
    let frames = lines.iter().rposition(|line| *line == TRACEBACK).map_or(0, |start| start + 1);
    let exception = (frames..lines.len()).find(|&index| lines[index].starts_with(|c: char| !c.is_whitespace()));
    cause_first(lines, exception)
}
