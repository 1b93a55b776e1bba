//! `orchestration-state.json`, as a resume finds it on a branch that the store does not know.

use std::collections::BTreeMap;

use caf_domain::*;
use serde_json::{Value, json};

use crate::Target;

pub const TARGET: Target = Target { check, seeds };

const NOW: Timestamp = Timestamp(1_900_000_000_000);
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn seeds() -> Vec<String> {
    let stopped = json!({
        "orchestrationRetryCount": 1, "lastFailedGate": "validate", "lastFailedAt": NOW.to_string(),
        "lastKnownCommitSha": COMMIT, "ticketTitle": "Export orders", "ticketDescription": "As CSV.",
    });
    let waiting = |what| json!({"orchestrationRetryCount": 0, "waitingFor": what});
    [stopped, waiting("clarify"), waiting("spec-approval")].iter().map(Value::to_string).collect()
}

/// The ticket starts a run or says why not, and can be saved. Only a count below the limit resumes a stopped run.
fn check(text: &str) {
    let project = Project::new(parsed("SHOP"), parsed("acme/shop"), "https://git.example/acme/shop.git", "main");
    let (mut ticket, cx) = (Ticket::new(parsed("SHOP-7"), 1), || Context::new(NOW, &project, Shared::default()));
    let inbox = vec![InboxEntry::direct("retry".into(), Request::Retry { pull: None }, NOW)];
    let mut events = ticket.handle(Input::Leased { inbox, taken_over: false }, cx()).events;
    for outcome in [Outcome::RemoteRead(remote_state(text).into()), Outcome::Pull(None)] {
        let Next::Do(step) = ticket.next(NOW, &project) else { panic!("admission stalled") };
        let input = Input::StepEnded { inbox: Vec::new(), step, outcome: outcome.into(), spent: Usd::ZERO };
        events.extend(ticket.handle(input, cx()).events);
    }
    let saved = serde_json::to_string(&ticket).expect("a ticket can be saved");
    assert_eq!(serde_json::from_str::<Ticket>(&saved).expect("a saved ticket can be read"), ticket);

    let started = events.iter().any(|event| matches!(event.kind, EventKind::RunStarted { .. }));
    assert_ne!(started, events.iter().any(|event| matches!(event.kind, EventKind::TurnedAway { .. })), "{events:?}");
    if let Ok(file) = serde_json::from_str::<Value>(text)
        && let Some(count) = file["orchestrationRetryCount"].as_u64().filter(|_| file["waitingFor"].is_null())
    {
        assert!(!started || count < project.policy.resumes.into());
    }
}

fn remote_state(state_file: &str) -> RemoteState {
    let commit = || parsed(COMMIT);
    let work = Work { trusted: commit(), base: commit(), parent: commit(), head: commit(), code: parsed(COMMIT) };
    let base = Snapshot { work, files: TaskFiles::default(), changed: Vec::new() };
    let files = TaskFiles(BTreeMap::from([(Artifact::State, TaskFile::Text(state_file.into()))]));
    RemoteState { pull_template: None, branch: Some(Snapshot { files, ..base.clone() }), base, agents: Vec::new() }
}

fn parsed<T: std::str::FromStr<Err = Invalid>>(text: &str) -> T {
    text.parse().expect("it is written rightly")
}
