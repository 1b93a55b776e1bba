//! What differs between services in the text that CAF writes. Each adapter gives its own.

use std::collections::BTreeMap;

use super::{Issue, TrackerName};

/// How a tracker shows comments, and how people use it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TrackerDialect {
    pub quotes: Quotes,
    pub start: Start,
    /// `Closes #7` in a pull request closes its ticket.
    pub closes_by_number: bool,
    /// A ticket can become [confidential](super::IssueState::Confidential) at any time.
    pub has_confidential: bool,
}

/// How a comment shows a long quotation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Quotes {
    /// In `<details>`.
    Folded,
    /// Under a heading.
    #[default]
    Open,
    /// Under a heading, and linked too, since the adapter may cut it further.
    Linked,
}

/// How a person starts a ticket.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    Label,
    #[default]
    State,
    /// With `caf run`, which also takes the place of every comment.
    Terminal,
}

impl TrackerDialect {
    /// For issues that live beside the code.
    pub const OF_GIT_HOST: Self = Self { closes_by_number: true, ..Self::new(Quotes::Folded, Start::Label) };

    pub const fn new(quotes: Quotes, start: Start) -> Self {
        Self { quotes, start, closes_by_number: false, has_confidential: false }
    }
}

/// A git host's words, addresses and limits. The default is GitHub's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostDialect {
    /// What it calls a pull request.
    pub pull: &'static str,
    /// Why a review's verdict was posted as a comment.
    pub takes_no_verdict: &'static str,
    /// A file's page, after the repository's address. It holds `{ref}` and `{path}`.
    pub file_page: &'static str,
    /// The file itself, likewise.
    pub raw_file: &'static str,
    /// The folders that may hold a template for descriptions, and its names there, in any letter case. The first counts.
    pub template_folders: &'static [&'static str],
    pub template_names: &'static [&'static str],
    pub most_title_chars: usize,
    /// `fixes #7` closes an issue even inside code.
    pub closes_from_code: bool,
}

impl Default for HostDialect {
    fn default() -> Self {
        Self {
            pull: "pull request",
            takes_no_verdict: "GitHub accepts no verdict from a pull request's own author",
            file_page: "/blob/{ref}/{path}",
            raw_file: "/blob/{ref}/{path}?raw=true",
            template_folders: &[".github", "", "docs"],
            template_names: &["pull_request_template.md", "pull_request_template.txt", "pull_request_template"],
            most_title_chars: 256,
            closes_from_code: false,
        }
    }
}

/// Those of a project's git host, and of the trackers that it may get tickets from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dialects {
    pub host: HostDialect,
    pub trackers: BTreeMap<TrackerName, TrackerDialect>,
}

impl Dialects {
    pub(crate) fn of_issue(&self, issue: &Issue) -> TrackerDialect {
        self.trackers.get(&issue.tracker).copied().unwrap_or_default()
    }
}
