//! The server's addresses that people paste into other services.

use crate::TrackerName;

/// A server URL that users configure in another service.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    Linear,
    GitHub,
    GitLab,
    Jira,
    Health,
}

impl Endpoint {
    pub const ALL: [Self; 5] = [Self::Linear, Self::GitHub, Self::GitLab, Self::Jira, Self::Health];

    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "Linear webhook",
            Self::GitHub => "GitHub webhook",
            Self::GitLab => "GitLab webhook",
            Self::Jira => "Jira webhook",
            Self::Health => "Health",
        }
    }

    /// `server` must have no trailing slash.
    pub fn url(self, server: &str) -> String {
        let tracker = match self {
            Self::Linear => TrackerName::LINEAR,
            Self::GitHub => TrackerName::GITHUB,
            Self::GitLab => TrackerName::GITLAB,
            Self::Jira => TrackerName::JIRA,
            Self::Health => return format!("{server}/health"),
        };
        format!("{server}/webhooks/{tracker}")
    }
}
