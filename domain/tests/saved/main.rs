//! Every kind of value that a release stored still reads whole. `fixtures/saved/README.md` describes the files.

use std::fmt::Debug;

use caf_domain::saved::{Saved, decode, encode};
use caf_domain::{AgentPause, Event, InboxEntry, RunSummary, Trigger};

/// Reads each line, and checks that it survives being saved again. The snapshots show any field that a change loses.
fn read<T: Saved + Debug + PartialEq>(lines: &str) -> String {
    let read_line = |line| {
        let value: T = decode(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        assert_eq!(decode(encode(&value).unwrap()).as_ref(), Ok(&value));
        format!("{value:?}\n")
    };
    lines.lines().map(read_line).collect()
}

#[test]
fn events_of_version_1() {
    insta::assert_snapshot!(read::<Event>(include_str!("../../../fixtures/saved/v1/events.jsonl")));
}

#[test]
fn runs_of_version_1() {
    insta::assert_snapshot!(read::<RunSummary>(include_str!("../../../fixtures/saved/v1/runs.jsonl")));
}

#[test]
fn requests_of_version_1() {
    insta::assert_snapshot!(read::<InboxEntry>(include_str!("../../../fixtures/saved/v1/inbox.jsonl")));
}

#[test]
fn triggers_of_version_1() {
    insta::assert_snapshot!(read::<Trigger>(include_str!("../../../fixtures/saved/v1/triggers.jsonl")));
}

#[test]
fn pauses_of_version_1() {
    insta::assert_snapshot!(read::<AgentPause>(include_str!("../../../fixtures/saved/v1/pauses.jsonl")));
}
