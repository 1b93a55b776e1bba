//! JUnit XML, which many runners write, each in its own way.

use std::io::BufRead;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::arguments::{clean, from_root};
use super::messages::{append, cut_off, no_result};
use super::{NoResult, Place, TestFile, TestId, TestResults, TestStatus};

const MAX_DEPTH: usize = 100;

/// Adds the tests of one report by Maven Surefire, Gradle, RSpec, PHPUnit or ctest. After an error, discard `into`: it
/// may hold only some of them.
pub fn read_junit(report: &mut dyn BufRead, place: &Place, into: &mut TestResults) -> Result<(), NoResult> {
    each_case(report, |case, _| {
        // Gradle writes `adds()` where Maven writes `adds`.
        let title = case.name.strip_suffix("()").filter(|name| !name.contains(' ')).unwrap_or(&case.name);
        let mut id = TestId { unit: case.class.clone(), path: vec![title.to_owned()] };
        if !case.file.is_empty() {
            id.unit = from_root(&case.file, place);
        }
        // Drop a first line that only names the test, as PHPUnit's does, so that the cause comes first.
        let message = case.message();
        let names_test = |line: &str| line.contains(&format!("::{title}"));
        let cause = message.split_once('\n').filter(|(first, _)| names_test(first)).map_or(&*message, |(_, rest)| rest);
        into.add(id, case.status, &clean(cause, place))
    })
}

/// Whether `file` is the test's unit, or the source file of its class or outer class.
pub fn is_in_junit(test: &TestId, file: &TestFile) -> bool {
    let class = test.unit.split('$').next().unwrap_or_default().replace('.', "/");
    let before_class = file.path.rsplit_once('.').and_then(|(stem, _)| stem.strip_suffix(&class));
    test.unit == file.path || before_class.is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// One `<testcase>`.
pub(super) struct Case {
    pub name: String,
    pub class: String,
    pub file: String,
    pub status: TestStatus,
    /// The `message` of the element that gave the status.
    pub summary: String,
    /// The text of that element.
    pub details: String,
    /// What a failed test printed.
    output: String,
}

impl Case {
    fn new(element: &BytesStart) -> Result<Self, NoResult> {
        let [name, class, file, status] = attributes(element, ["name", "classname", "file", "status"])?;
        let status = match status.as_str() {
            "notrun" | "disabled" | "skipped" => TestStatus::Skipped,
            "fail" | "failed" => TestStatus::Failed,
            _ => TestStatus::Passed,
        };
        Ok(Self { name, class, file, status, summary: String::new(), details: String::new(), output: String::new() })
    }

    /// The failure message, with the cause first and not repeated.
    pub fn message(&self) -> String {
        let (summary, details) = (self.summary.trim(), self.details.trim());
        let cause = summary.lines().next().unwrap_or_default();
        match details.lines().next() {
            None if summary.is_empty() => self.output.clone(),
            Some(first) if first.contains(cause) => details.to_owned(),
            _ => format!("{summary}\n\n{details}"),
        }
    }

    /// Reads a child element, and returns the field that its text belongs in.
    fn enter(&mut self, element: &BytesStart) -> Result<Option<Field>, NoResult> {
        let status = match element.name().as_ref() {
            // Surefire's "flaky" is a failure that passed when it was tried again.
            "failure" | "error" | "flakyFailure" | "flakyError" => TestStatus::Failed,
            "skipped" => TestStatus::Skipped,
            "system-out" if self.status == TestStatus::Failed => return Ok(Some(|case| &mut case.output)),
            _ => return Ok(None),
        };
        let is_explained = !self.summary.is_empty() || !self.details.is_empty();
        if status < self.status || (status == self.status && is_explained) {
            return Ok(None);
        }
        [self.summary] = attributes(element, ["message"])?;
        self.status = status;
        self.details.clear();
        Ok(Some(|case| &mut case.details))
    }
}

type Field = fn(&mut Case) -> &mut String;

/// Hands `visit` each case, with the names of the `<testsuite>` elements around it, outermost first.
pub(super) fn each_case(
    report: &mut dyn BufRead,
    mut visit: impl FnMut(Case, &[String]) -> Result<(), NoResult>,
) -> Result<(), NoResult> {
    let mut reader = Reader::from_reader(report);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut suites, mut depth, mut has_root) = (Vec::new(), Vec::new(), 0_usize, false);
    let (mut case, mut field): (Option<Case>, Option<Field>) = (None, None);
    loop {
        buffer.clear();
        let mut keep = |text: &str| {
            if let Some((case, field)) = case.as_mut().zip(field) {
                append(field(case), text);
            }
        };
        match reader.read_event_into(&mut buffer).map_err(malformed)? {
            Event::Start(element) => {
                match (element.name().as_ref(), &mut case) {
                    _ if depth == MAX_DEPTH => return Err(malformed("it is nested too deeply")),
                    ("testsuites" | "testsuite" | "testcase", Some(_)) => return Err(malformed("a test holds tests")),
                    (_, Some(case)) => field = case.enter(&element)?,
                    ("testsuites", _) => {}
                    ("testsuite", _) => suites.extend(attributes(&element, ["name"])?),
                    _ if depth == 0 => return Err(NoResult("the report is not JUnit XML".into())),
                    ("testcase", _) => case = Some(Case::new(&element)?),
                    _ => {}
                }
                (depth, has_root) = (depth + 1, true);
            }
            Event::End(element) => {
                (depth, field) = (depth.saturating_sub(1), None);
                if element.name().as_ref() == "testsuite" {
                    suites.pop();
                }
                // pytest leaves a case without a name for the test during which it was stopped.
                if let Some(case) = case.take_if(|_| element.name().as_ref() == "testcase")
                    && !(case.name.is_empty() && case.status == TestStatus::Passed)
                {
                    visit(case, &suites)?;
                }
            }
            Event::Text(text) => keep(&text),
            Event::CData(text) => keep(&text),
            Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                Ok(Some(character)) => keep(character.encode_utf8(&mut [0; 4])),
                _ => keep(resolve_xml_entity(&entity).unwrap_or_default()),
            },
            Event::Eof if depth > 0 => return Err(cut_off()),
            Event::Eof if !has_root => return Err(NoResult("the report is empty, or is not XML".into())),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

/// The values of the attributes `names`. A missing one is empty.
fn attributes<const N: usize>(element: &BytesStart, names: [&str; N]) -> Result<[String; N], NoResult> {
    let mut values = [const { String::new() }; N];
    for attribute in element.attributes() {
        let attribute = attribute.map_err(malformed)?;
        if let Some(index) = names.iter().position(|name| *name == attribute.key.as_ref()) {
            values[index] = attribute.normalized_value(XmlVersion::Explicit1_0).map_err(malformed)?.into_owned();
        }
    }
    Ok(values)
}

fn malformed(cause: impl ToString) -> NoResult {
    no_result("the report is cut off or malformed", &cause.to_string())
}
