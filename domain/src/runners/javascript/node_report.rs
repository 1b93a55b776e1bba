//! The events of Node's runner, as JSON lines. Its own reporters do not say which file a test is in.

use std::collections::{BTreeMap, VecDeque};
use std::io::BufRead;

use serde::Deserialize;

use super::cut_off;
use super::json::{Text, refusal};
use crate::runners::arguments::{clean, each_line, from_root};
use crate::runners::{NoResult, Place, TestId, TestResults, TestStatus};

/// A module that writes each [`Event`]. It is a URL, so it must hold no `?`, `#` or `%`.
pub(super) const REPORTER: &str = concat!(
    "data:text/javascript,",
    r#"import{inspect}from"node:util";"#,
    "export default async function*(events){",
    "for await(const{type,data}of events){",
    "if(!/^test:(enqueue|start|pass|fail|stderr)$/.test(type))continue;",
    "const{error,type:kind}=data.details||{},{failureType,cause,message}=error||data;",
    r#"const text=(cause instanceof Error&&inspect(cause)||message||"").slice(0,4000);"#,
    "const[skip,todo]=[data.skip,data.todo||data.expectFailure].map(mark=>mark!==undefined&&mark!==false);",
    "const{name,nesting}=data,file=data.entryFile||data.file;",
    r#"yield JSON.stringify({type,name,nesting,file,kind,skip,todo,failureType,text})+"\n"}"#,
    r#"yield JSON.stringify({type:"end"})+"\n"}"#,
);

const MAX_STDERR_LINES: usize = 60;
/// Each test's id holds all of its suites, so deeper nesting would let a small report take up much memory.
const MAX_NESTING: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    r#type: Type,
    #[serde(default)]
    name: Text,
    #[serde(default)]
    nesting: usize,
    /// The file that Node ran. Older versions give the one that defined the test, which may be a helper.
    file: Option<Text>,
    kind: Option<Text>,
    #[serde(default)]
    skip: bool,
    #[serde(default)]
    todo: bool,
    failure_type: Option<Text>,
    /// The error, or what was printed.
    #[serde(default)]
    text: Text,
}

#[derive(PartialEq, Deserialize)]
enum Type {
    #[serde(rename = "test:enqueue")]
    Enqueue,
    #[serde(rename = "test:start")]
    Start,
    #[serde(rename = "test:pass")]
    Pass,
    #[serde(rename = "test:fail")]
    Fail,
    #[serde(rename = "test:stderr")]
    Stderr,
    #[serde(rename = "end")]
    End,
}

/// Node reports one file at a time, and its tests in the order of their definition, however they ran.
#[derive(Default)]
struct Reader {
    results: TestResults,
    /// The path of the test or suite that started last.
    current: Vec<String>,
    /// The file of the outermost entry in `current`.
    unit: String,
    /// For each file, how many tests were queued and have no result yet.
    waiting: BTreeMap<String, usize>,
    /// The latest lines, each with its file.
    stderr: VecDeque<(String, Text)>,
    has_ended: bool,
}

pub(super) fn read(report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
    let mut reader = Reader::default();
    each_line(report, |line| reader.take(serde_json::from_str(line).map_err(refusal)?, place))?;
    if !reader.has_ended {
        return Err(cut_off());
    }
    // Node reports no failure for a file that calls `process.exit(0)` halfway.
    for (file, _) in reader.waiting.iter().filter(|(_, count)| **count > 0) {
        reader.results.add_load_error(file, "The file exited before all of its tests had run.");
    }
    Ok(reader.results)
}

impl Reader {
    fn take(&mut self, event: Event, place: &Place) -> Result<(), NoResult> {
        if self.has_ended {
            return Err(NoResult("the report goes on after its end".into()));
        }
        let file = event.file.as_ref().map(|file| from_root(file.trim_start_matches("file://"), place));
        let file = file.unwrap_or_default();
        // A file is reported as a test, named by its path, if it fails by itself or holds no tests.
        let is_file = event.nesting == 0 && from_root(&event.name, place) == file;
        match event.r#type {
            Type::End => self.has_ended = true,
            Type::Stderr => {
                if self.stderr.len() == MAX_STDERR_LINES {
                    self.stderr.pop_front();
                }
                self.stderr.push_back((file, event.text));
            }
            Type::Start => self.start(file, event)?,
            Type::Fail if is_file && event.is_own_failure() => self.fail_file(&file, &event, place),
            _ if is_file => {}
            Type::Enqueue => *self.waiting.entry(file).or_default() += 1,
            Type::Pass | Type::Fail => {
                self.waiting.entry(file).and_modify(|count| *count = count.saturating_sub(1));
                self.finish(&event, place)?;
            }
        }
        Ok(())
    }

    fn start(&mut self, file: String, event: Event) -> Result<(), NoResult> {
        if event.nesting > self.current.len().min(MAX_NESTING) {
            return Err(out_of_order());
        }
        if event.nesting == 0 {
            self.unit = file;
        }
        self.current.truncate(event.nesting);
        self.current.push(event.name.0);
        Ok(())
    }

    fn finish(&mut self, event: &Event, place: &Place) -> Result<(), NoResult> {
        let path = self.current.get(..=event.nesting).filter(|path| path[event.nesting] == *event.name);
        let id = TestId { unit: self.unit.clone(), path: path.ok_or_else(out_of_order)?.to_vec() };
        let status = match event.r#type {
            Type::Fail if !event.todo => TestStatus::Failed,
            _ if event.todo || event.skip => TestStatus::Skipped,
            _ => TestStatus::Passed,
        };
        let message = clean(&event.text, place);
        if event.kind.as_deref() != Some("suite") {
            return self.results.add(id, status, &message);
        }
        // The suite's own code or one of its hooks threw.
        if status == TestStatus::Failed && event.is_own_failure() {
            self.results.add_load_error(id.unit, &message);
        }
        Ok(())
    }

    fn fail_file(&mut self, file: &str, event: &Event, place: &Place) {
        self.waiting.remove(file);
        let printed = self.stderr.iter().filter(|(from, _)| from == file).map(|(_, text)| clean(text, place));
        let mut lines: Vec<_> = printed.map(|line| line.trim_end().to_owned()).collect();
        // Node prints where an error was thrown before it prints the error.
        let is_error = |line: &String| line.split([':', ' ']).next().is_some_and(|word| word.ends_with("Error"));
        let cause = lines.iter().position(is_error).unwrap_or(0);
        lines.rotate_left(cause);
        // "test failed" is Node's generic text, so it goes last. Any other text, such as a timeout, is the cause.
        let at = if &*event.text == "test failed" { lines.len() } else { 0 };
        lines.insert(at, clean(&event.text, place));
        self.results.add_load_error(file, &lines.join("\n"));
    }
}

impl Event {
    fn is_own_failure(&self) -> bool {
        match self.failure_type.as_deref() {
            Some("subtestsFailed") => false,
            Some("cancelledByParent") => self.nesting == 0,
            _ => true,
        }
    }
}

fn out_of_order() -> NoResult {
    NoResult("the report's tests are out of order, or nested too deeply".into())
}
