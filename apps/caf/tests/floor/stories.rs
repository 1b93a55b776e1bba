//! Runs that several tests start from.

use std::time::{Duration, SystemTime};

use caf_domain::{Agent, Gate, Job, RunResult, StageName, Timestamp};
use caf_fixtures::history::Story;

/// A run whose planner is at work.
pub fn under_way(number: u64) -> Story {
    let mut story = Story::new(number, minutes_ago(20));
    story.start(Job::Pipeline).begin(StageName::Plan, Agent::Planner);
    story
}

/// A run that began `minutes` ago, was sent back once, and succeeded.
pub fn shipped(number: u64, minutes: u64) -> Story {
    let mut story = Story::new(number, minutes_ago(minutes));
    story.plan().implement(false).send_back(Gate::Validate).implement(true).judge().end(RunResult::Succeeded, None);
    story
}

pub fn minutes_ago(minutes: u64) -> Timestamp {
    let now = Timestamp(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64);
    now.earlier_by(Duration::from_mins(minutes))
}
