//! Search and filters. A row matches if it has every one of the filter's terms, so storage needs only one index.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Group, RunSummary, Status};
use crate::{Job, TicketKey};

/// Search matches word prefixes, of at most this many characters.
const LONGEST_TERM: usize = 10;

/// A pull request in lower-case text: its address, or such as `pr #104`.
static PULL: LazyLock<Regex> = LazyLock::new(|| {
    let address = r"(?:https?://)?[^ /]+/(?<repo>[^ ]+?)/(?:pull|-/merge_requests)/(?<linked>[0-9]+)[^ ]*";
    let name = r"(?-u:\b)(?:pr|mr|(?:pull|merge) request) *[#!]?(?<named>[0-9]+)(?-u:\b)";
    Regex::new(&format!("{address}|{name}")).expect("the pattern is valid")
});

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
    /// Ticket keys, pull requests by name or address, and the starts of words in the key, the title or the pull
    /// request's number.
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

/// One page of rows, newest first: by the start of their first attempt or, in [`Group::Attention`], by their stop.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunList {
    pub runs: Vec<RunSummary>,
    /// The cursor for the next page, if there is one.
    pub next: Option<i64>,
}

impl RunFilter {
    pub fn terms(&self) -> BTreeSet<String> {
        let mut terms = facets(self.repo.as_deref(), self.kind, self.status, self.group);
        let search = normalized(&self.search);
        for (repo, number) in pulls(&search) {
            terms.extend(facets(repo, None, None, None).into_iter().chain([pull_term(number)]));
        }
        for part in PULL.replace_all(&search, " ").split_whitespace() {
            match part.to_uppercase().parse() {
                Ok(key) => drop(terms.insert(key_term(&key))),
                // Beside a word, a symbol is only punctuation.
                Err(_) if part.contains(char::is_alphanumeric) => terms.extend(words(part).chain(pairs(part))),
                Err(_) => terms.extend(symbols(part)),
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
        let title = normalized(&self.title);
        // A query such as `UTF-8` parses as a ticket key, so index such words of the title as keys too.
        let in_title = title.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let keys = in_title.filter_map(|part| part.to_uppercase().parse().ok());
        terms.extend(keys.chain([self.key.clone()]).map(|key| key_term(&key)));
        let pull = self.pull_number.map(|number| number.to_string());
        terms.extend(pulls(&title).map(|(_, number)| number).chain(pull.as_deref()).map(pull_term));
        terms.extend(pairs(&title).chain(symbols(&title)));
        for word in [normalized(self.key.as_str()), pull.unwrap_or_default(), title].iter().flat_map(|it| words(it)) {
            terms.extend(word.char_indices().map(|(at, last)| word[..at + last.len_utf8()].to_owned()));
        }
        terms
    }
}

impl Group {
    /// The term that every row of the group has.
    pub fn term(self) -> String {
        format!("g:{self:?}")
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
        group.map(Group::term),
    ];
    facets.into_iter().flatten().collect()
}

fn key_term(key: &TicketKey) -> String {
    format!("t:{key}")
}

fn pull_term(number: &str) -> String {
    format!("p:{number}")
}

/// In lower case, with full-width letters, digits and spaces as ASCII, and without the mark that colours an emoji.
fn normalized(text: &str) -> String {
    let narrow = |c: char| match c {
        '\u{fe0f}' => None,
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0),
        _ => Some(if c.is_whitespace() { ' ' } else { c }),
    };
    text.to_lowercase().chars().filter_map(narrow).collect()
}

/// The number of each pull request that `text` mentions, after its repository if that is given.
fn pulls(text: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    PULL.captures_iter(text).filter_map(|found| {
        let part = |name| found.name(name).map(|part| part.as_str());
        Some((part("repo"), part("linked").or(part("named"))?))
    })
}

/// Chinese and Japanese leave no space between words, so each of their characters counts as one.
fn stands_alone(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c) && c.is_alphanumeric()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    let spaced = |c: char| [stands_alone(c).then_some(' '), Some(c), stands_alone(c).then_some(' ')];
    let text: String = text.chars().flat_map(spaced).flatten().collect();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words.map(|word| word.chars().take(LONGEST_TERM).collect())).into_iter()
}

/// Neighbours among the characters that stand alone, so that their order counts.
fn pairs(text: &str) -> impl Iterator<Item = String> {
    let neighbours = text.chars().zip(text.chars().skip(1));
    neighbours.filter(|(a, b)| stands_alone(*a) && stands_alone(*b)).map(|(a, b)| String::from_iter([a, b]))
}

fn symbols(text: &str) -> impl Iterator<Item = String> {
    text.chars().filter(|c| !c.is_alphanumeric() && !c.is_whitespace()).map(String::from)
}
