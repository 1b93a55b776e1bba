//! Search and filters. A row matches if it has every one of the filter's terms, so storage needs only one index.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Group, RunSummary, Status};
use crate::{Job, TicketKey};

/// Search matches word prefixes, of at most this many characters.
const LONGEST_TERM: usize = 10;
const MOST_WORDS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunCategory {
    Pipeline,
    /// Any job on a pull request.
    PrReview,
}

impl From<Job> for RunCategory {
    fn from(job: Job) -> Self {
        if job == Job::Pipeline { Self::Pipeline } else { Self::PrReview }
    }
}

/// Which rows to list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RunFilter {
    /// `owner/name`, in any letter case.
    pub repo: Option<String>,
    pub kind: Option<RunCategory>,
    pub status: Option<Status>,
    pub group: Option<Group>,
    /// Ticket keys, and the starts of words in the key, the title or the pull request's number.
    pub search: String,
    /// The [`RunList::next`] of the previous page.
    pub after: Option<i64>,
    pub limit: usize,
}

impl Default for RunFilter {
    fn default() -> Self {
        Self { repo: None, kind: None, status: None, group: None, search: String::new(), after: None, limit: 50 }
    }
}

/// One page of rows, newest first by the start of their first attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunList {
    pub runs: Vec<RunSummary>,
    /// The cursor for the next page, if there is one.
    pub next: Option<i64>,
}

impl RunFilter {
    pub fn terms(&self) -> BTreeSet<String> {
        let mut terms = facets(self.repo.as_deref(), self.kind, self.status, self.group);
        for part in self.search.split_whitespace().take(MOST_WORDS) {
            match part.to_uppercase().parse() {
                Ok(key) => drop(terms.insert(key_term(&key))),
                Err(_) => terms.extend(words(part)),
            }
        }
        terms
    }

    pub fn matches(&self, run: &RunSummary) -> bool {
        self.terms().is_subset(&run.terms())
    }
}

impl RunSummary {
    /// The search terms under which this row is indexed.
    pub fn terms(&self) -> BTreeSet<String> {
        let mut terms =
            facets(Some(self.repo.as_str()), Some(self.job.into()), Some(self.status()), Some(self.group()));
        // A query such as `UTF-8` parses as a ticket key, so index such words of the title as keys too.
        let in_title = self.title.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let keys = in_title.filter_map(|part| part.to_uppercase().parse().ok()).take(MOST_WORDS);
        terms.extend(keys.chain([self.key.clone()]).map(|key| key_term(&key)));
        let pull = self.pull_number.map(|number| number.to_string()).unwrap_or_default();
        for word in [self.key.as_str(), &pull, &self.title].into_iter().flat_map(words) {
            terms.extend(word.char_indices().map(|(at, last)| word[..at + last.len_utf8()].to_owned()));
        }
        terms
    }
}

/// The terms for filters. Each has a colon, so it cannot collide with a search word.
fn facets(
    repo: Option<&str>,
    kind: Option<RunCategory>,
    status: Option<Status>,
    group: Option<Group>,
) -> BTreeSet<String> {
    let facets = [
        repo.map(|repo| format!("r:{}", repo.to_lowercase())),
        kind.map(|kind| format!("k:{kind:?}")),
        status.map(|status| format!("s:{status:?}")),
        group.map(|group| format!("g:{group:?}")),
    ];
    facets.into_iter().flatten().collect()
}

fn key_term(key: &TicketKey) -> String {
    format!("t:{key}")
}

fn words(text: &str) -> Vec<String> {
    // Chinese and Japanese leave no space between words, so each of their characters counts as one.
    let stands_alone = |c: char| ('\u{3040}'..='\u{9fff}').contains(&c);
    let spaced = |c: char| [stands_alone(c).then_some(' '), Some(c), stands_alone(c).then_some(' ')];
    let text: String = text.to_lowercase().chars().flat_map(spaced).flatten().collect();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MOST_WORDS).map(|word| word.chars().take(LONGEST_TERM).collect()).collect()
}
