//! Decides which ticket a trigger is for, and what it asks.

use crate::{Comment, Project, RepoName, Target, TicketKey, Trigger, Voice};

/// A comment's whole first word, in any letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Retry,
    Approve,
    Review,
    Fix,
    Cancel,
}

impl Command {
    pub fn word(self) -> &'static str {
        match self {
            Self::Retry => "/caf-retry-pipeline",
            Self::Approve => "/caf-approve-spec",
            Self::Review => "/caf-review",
            Self::Fix => "/caf-fix-review",
            Self::Cancel => "/caf-cancel",
        }
    }

    pub fn of(comment: &Comment) -> Option<Self> {
        let first = comment.body.split_whitespace().next()?;
        let all = [Self::Retry, Self::Approve, Self::Review, Self::Fix, Self::Cancel];
        all.into_iter().find(|command| first.eq_ignore_ascii_case(command.word()))
    }
}

/// Every configured project.
#[derive(Debug, Clone, Default)]
pub struct Projects(pub Vec<Project>);

impl Projects {
    pub fn of_key(&self, key: &TicketKey) -> Option<&Project> {
        self.0.iter().find(|project| project.prefix.as_str() == key.prefix())
    }

    /// Where several projects share a repository, its issues go to the first.
    pub fn of_repo(&self, repo: &RepoName) -> Option<&Project> {
        self.0.iter().find(|project| project.repo.is(repo))
    }

    fn key_of(&self, target: &Target) -> Option<TicketKey> {
        match target {
            Target::Key(key) => self.of_key(key).map(|_| key.clone()),
            Target::Numbered { repo, number } => Some(TicketKey::new(&self.of_repo(repo)?.prefix, *number)),
        }
    }

    /// What can be told with no lookup: `Err` is why the trigger is not worth queueing.
    pub fn screen(&self, trigger: &Trigger) -> Result<(), &'static str> {
        let known = match trigger {
            Trigger::Ready { target, .. } | Trigger::Closed { target, .. } | Trigger::IssueComment { target, .. } => {
                self.key_of(target).is_some()
            }
            Trigger::PullComment { repo, .. } | Trigger::Reply { repo, .. } => self.of_repo(repo).is_some(),
        };
        match trigger {
            _ if !known => Err("No project is configured for this ticket or repository"),
            Trigger::Ready { .. } | Trigger::Closed { .. } => Ok(()),
            Trigger::IssueComment { comment, .. }
            | Trigger::PullComment { comment, .. }
            | Trigger::Reply { comment, .. }
                if comment.voice != Voice::Person =>
            {
                Err("The comment is not a person's")
            }
            Trigger::Reply { .. } => Ok(()),
            Trigger::IssueComment { comment, .. } | Trigger::PullComment { comment, .. } => {
                Command::of(comment).map(drop).ok_or("The comment is not a command")
            }
        }
    }
}
