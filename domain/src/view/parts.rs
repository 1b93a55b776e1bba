//! A diff, or the results of every test, cut into parts so that a page loads only what it shows.

use serde::{Deserialize, Serialize};

use crate::runners::TestStatus;
use crate::text::markdown::cut_visibly;
use crate::{TestList, UniqueId, Work};

const LINES: usize = 1000;
const LONGEST_LINE: usize = 2000;

/// A long text. Each part is kept beside the transcripts, as one chunk under [`Parts::part_id`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parts {
    pub id: UniqueId,
    pub texts: Vec<String>,
}

/// One test on both sides. A side that did not run it has no status.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestLine {
    pub name: String,
    pub on_change: Option<TestStatus>,
    pub on_base: Option<TestStatus>,
}

impl Parts {
    /// For a longer diff, only the list of its files is kept.
    pub const LONGEST_DIFF: usize = 8 << 20;

    pub fn diff_id(work: &Work) -> UniqueId {
        UniqueId::derive(&format!("diff:{}:{}", work.base, work.code))
    }

    pub fn part_id(id: UniqueId, part: usize) -> UniqueId {
        UniqueId::derive(&format!("{id}:{part}"))
    }

    pub fn of_diff(id: UniqueId, diff: &str) -> Self {
        let shown = |line: &&str| cut_visibly(line, LONGEST_LINE) + "\n";
        let lines: Vec<_> = diff.lines().collect();
        Self { id, texts: lines.chunks(LINES).map(|part| part.iter().map(shown).collect()).collect() }
    }

    /// Each part is a JSON list of [`TestLine`]s. The tests whose sides differ come first, and of those the failures.
    pub fn of_tests(mut tests: Vec<TestLine>) -> (Option<TestList>, Self) {
        tests.sort_by_key(|test| (test.on_change == test.on_base, test.on_change != Some(TestStatus::Failed)));
        let texts: Vec<_> = tests.chunks(LINES).filter_map(|part| serde_json::to_string(part).ok()).collect();
        let id = UniqueId::derive(&texts.concat());
        ((!tests.is_empty()).then_some(TestList { id, count: tests.len() }), Self { id, texts })
    }
}
