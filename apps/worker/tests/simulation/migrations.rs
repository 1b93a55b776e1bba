//! Tickets that release 0.1.0 saved, at every stage, stop and kind of run.
//!
//! Each line of `saved/version-1.jsonl` has one of them, with the step that 0.1.0 took next and the checkpoints it kept.

use std::collections::BTreeSet;

use caf_domain::*;
use serde_json::Value;

use crate::prelude::*;

const LATER: Timestamp = Timestamp(i64::MAX);

struct Saved {
    name: String,
    line: Value,
    ticket: Ticket,
}

fn saved_by_version_1() -> impl Iterator<Item = Saved> {
    include_str!("saved/version-1.jsonl").lines().map(|line| {
        let line: Value = serde_json::from_str(line).unwrap();
        let name = line["name"].as_str().unwrap().to_owned();
        let ticket =
            Ticket::from_saved(1, &line["ticket"].to_string()).unwrap_or_else(|error| panic!("{name}: {error}"));
        Saved { name, line, ticket }
    })
}

fn next_step(ticket: &Ticket) -> Step {
    match ticket.next(LATER, &project()) {
        Next::Do(step) => *step,
        other => panic!("{other:?}"),
    }
}

fn name_of(next: Next) -> String {
    let text = match next {
        Next::Do(step) => match *step {
            Step::InCheckout { op: CheckoutOp::RunAgent(turn), .. } => format!("{:?}", turn.call.agent),
            Step::InCheckout { op, .. } => format!("{op:?}"),
            step => format!("{step:?}"),
        },
        wait => format!("{wait:?}"),
    };
    text.chars().take_while(char::is_ascii_alphabetic).collect()
}

/// Retries the ticket on the branch as it left it. Gives the first step of its run, or else why there is none.
fn retry(Saved { line, mut ticket, .. }: Saved) -> String {
    let (project, old) = (project(), &line["ticket"]);
    let commit = old["kept"]["case"]["remote"][0].as_str().or(old["record"]["pushed"].as_str());
    let snapshot = |id: &str| {
        let (commit, code): (CommitId, _) =
            (id.parse().unwrap(), old["kept"]["case"]["remote"][1].as_str().unwrap_or(id));
        let (trusted, base, parent) = (commit.clone(), commit.clone(), commit.clone());
        let work = Work { trusted, base, parent, head: commit, code: code.parse().unwrap() };
        let files = TaskFiles([(Artifact::Tasks, TaskFile::Text(TASKS.into()))].into());
        Snapshot { work, files, changed: Vec::new() }
    };
    let remote = RemoteState {
        base: snapshot(&"0".repeat(40)),
        branch: commit.map(snapshot),
        agents: Vec::new(),
        pull_template: None,
    };
    let entry = InboxEntry::direct("retry".into(), Request::Retry { pull: None }, LATER);
    let mut input = Input::Leased { inbox: vec![entry], taken_over: false };
    loop {
        for event in ticket.handle(input, Context::new(LATER, &project, Shared::default())).events {
            match event.kind {
                EventKind::StageEntered { stage } => return format!("goes on at {stage:?}"),
                EventKind::TurnedAway { reason } => return reason.split([':', '.']).next().unwrap().into(),
                _ => {}
            }
        }
        let step = next_step(&ticket);
        let outcome = match step {
            Step::ReadRemote => Outcome::RemoteRead(remote.clone().into()),
            Step::FindPull => Outcome::Pull(ticket.pull().cloned()),
            _ => Outcome::Done,
        };
        input = Input::StepEnded { inbox: Vec::new(), step: step.into(), outcome: outcome.into(), spent: Usd::ZERO };
    }
}

#[test]
fn each_takes_the_step_that_the_release_would_have_taken() {
    for Saved { name, line, ticket } in saved_by_version_1() {
        let (was, next) = (line["next"].as_str().unwrap(), name_of(ticket.next(LATER, &project())));
        let expected = match was {
            // An admission reads everything again.
            "Survey" | "FindPull" | "ReadPull" | "ReadFailedJobs" | "FindConflicts"
                if name.starts_with("admitting") =>
            {
                "ReadRemote"
            }
            // An agent that had not started is now first told what people have said, and how the base stands.
            "SleepUntil" | "Attach" if ["ReadComments", "TryBase"].contains(&&*next) => &next,
            "ReadThreads" => "ReadComments",
            "RunProbes" => "Examine",
            _ => was,
        };
        assert_eq!(next, expected, "{name}");
        let kept: BTreeSet<CommitId> = serde_json::from_value(line["checkpoints"].clone()).unwrap();
        assert_eq!(BTreeSet::from_iter(ticket.checkpoints()), kept, "{name}");
        let saved_again = serde_json::to_string(&ticket).unwrap();
        assert_eq!(Ticket::from_saved(Ticket::VERSION, &saved_again).unwrap(), ticket, "{name}");
    }
}

#[test]
fn a_retry_goes_on_where_the_release_stopped() {
    let idle =
        saved_by_version_1().filter(|saved| saved.name.starts_with("idle") && saved.line["next"] == "AwaitInput");
    assert_snapshot!(idle.map(|saved| format!("{}: {}\n", saved.name.clone(), retry(saved))).collect::<String>());
}

#[test]
fn what_an_exit_code_proved_is_a_plain_pass() {
    let has_proof = |saved: &Saved| saved.name.contains("in Review") && saved.line.to_string().contains("\"Proven\"");
    let ticket = saved_by_version_1().find(has_proof).unwrap().ticket;
    let Step::InCheckout { op: CheckoutOp::RunAgent(turn), .. } = next_step(&ticket) else {
        panic!("it runs no agent")
    };
    assert!(turn.call.prompt.contains("AC-1: passed"), "{}", turn.call.prompt);
}

#[test]
fn a_description_that_a_stopped_fix_overwrote_is_kept_to_be_put_back() {
    let Saved { line, ticket, .. } = saved_by_version_1().find(|saved| saved.name.contains("by a fix")).unwrap();
    let data = &serde_json::to_value(ticket).unwrap()["state"]["data"];
    assert_eq!(data["overwritten_description"], line["ticket"]["record"]["displaced"]["pull"]["body"]);
    assert!(data["overwritten_description"].is_string() && data["drafted_by"]["Caf"] == "fix");
}

#[test]
fn a_damaged_ticket_is_an_error() {
    let whole = saved_by_version_1().find(|saved| saved.name == "fix in Fix").unwrap().line["ticket"].take();
    for part in ["/activity/Running/case", "/activity/Running/stage", "/activity/Running/case/fixes", "/outbox", ""] {
        for junk in [Value::Null, 7.into(), "x".into(), vec![1].into()] {
            let mut damaged = whole.clone();
            *damaged.pointer_mut(part).unwrap() = junk;
            assert!(Ticket::from_saved(1, &damaged.to_string()).is_err(), "{part}");
        }
    }
}
