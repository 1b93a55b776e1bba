use caf_domain::{Issue, TrackerName};

use crate::Comments;

/// Where tickets live.
pub trait Tracker: Comments<Issue> {
    /// The [`Issue::tracker`] of its issues.
    fn name(&self) -> TrackerName;
}
