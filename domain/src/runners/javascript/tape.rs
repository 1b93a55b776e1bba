//! tape.
//!
//! It prints each test's title as a comment, and a point for each assertion. It names no file and shows no nesting.
//! What `t.comment` prints looks just like a title, so the assertions after it count as a test of that name.

use std::io::BufRead;

use super::options::Options;
use super::tap::{self, Entry};
use super::{check_total, is_script, may_be_in};
use crate::runners::arguments::clean;
use crate::runners::{Call, Channel, NoResult, Place, Runner, Selection, TestFile, TestId, TestResults, TestStatus};
use crate::shell::Word;

const OPTIONS: Options = Options {
    programs: &["tape"],
    other_jobs: &[],
    valued: &["-r", "--require", "--import", "-i", "--ignore", "--ignore-pattern"],
    lists: &[],
    replaced: &[],
    filters: &[],
    before_file: "",
};

pub(super) struct Tape;

impl Runner for Tape {
    fn name(&self) -> &'static str {
        "tape"
    }

    fn takes(&self, file: &str) -> bool {
        is_script(file)
    }

    fn channel(&self) -> Channel {
        Channel::Output
    }

    fn called_by(&self, words: &[Word]) -> Option<usize> {
        OPTIONS.called_by(words)
    }

    fn command(&self, call: &Call, selection: Option<&Selection>) -> String {
        OPTIONS.command(call, selection, "")
    }

    fn read(&self, report: &mut dyn BufRead, place: &Place) -> Result<TestResults, NoResult> {
        let (mut results, mut title) = (TestResults::default(), String::new());
        let id = |title: &str| TestId { unit: String::new(), path: vec![title.into()] };
        let totals = tap::read(report, |entry| match entry {
            Entry::Comment(comment) => {
                let skipped = comment.strip_prefix("SKIP ").or_else(|| comment.strip_prefix("TODO "));
                title = skipped.unwrap_or(comment).into();
                skipped.map_or(Ok(()), |title| results.add(id(title), TestStatus::Skipped, ""))
            }
            Entry::Point(point) if point.status == TestStatus::Passed => results.add(id(&title), point.status, ""),
            Entry::Point(point) => {
                results.add(id(&title), point.status, &clean(&format!("{}\n{}", point.title, point.details), place))
            }
        })?;
        check_total("assertions", totals.planned, totals.points)?;
        Ok(results)
    }

    fn is_in(&self, test: &TestId, file: &TestFile) -> bool {
        may_be_in(test, file)
    }
}
