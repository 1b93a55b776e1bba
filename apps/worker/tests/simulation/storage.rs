//! Tickets at rest.

use caf_domain::{CheckoutOp, Next, Step, Ticket, TicketKey, Timestamp};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn ten_thousand_parked_tickets_hold_no_slot_and_cause_no_call() {
    let calls_of_a_run = async |parked| {
        let model = Story::new();
        let resets_at = Some(model.world.state().now() + Duration::from_hours(1));
        model.script(Planner, |act| act.first_ends([AgentEnd::UsageLimit { resets_at }]));
        model.ready();
        sleep(Duration::from_secs(5)).await;
        let (ticket, due) = {
            let row = &model.world.state().storage.rows[&model.key];
            assert_eq!((row.leased_until, row.due), (None, resets_at), "a parked run holds no lease");
            (row.ticket.clone().unwrap(), row.due)
        };
        let story = Story::with(|state| {
            for number in (100..).take(parked) {
                state.storage.park(&TicketKey::new(&project().prefix, number), ticket.clone(), due);
            }
        });
        story.ready().await;
        assert_eq!(story.results(), [Succeeded]);
        story.world.state().faults.calls.len()
    };
    assert_eq!(calls_of_a_run(10_000).await, calls_of_a_run(0).await);
}

/// The files pin the saved form of version 1, one for each part that version 2 changes.
fn saved_by_version_1(name: &str) -> Ticket {
    let path = format!("{}/tests/simulation/saved/v1/{name}.json", env!("CARGO_MANIFEST_DIR"));
    Ticket::from_saved(1, &std::fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn a_ticket_saved_by_version_1_goes_on_with_its_work() {
    let next = |name| {
        let ticket = saved_by_version_1(name);
        let again = Ticket::from_saved(Ticket::VERSION, &serde_json::to_string(&ticket).unwrap()).unwrap();
        assert_eq!(again, ticket);
        let step = match ticket.next(Timestamp(i64::MAX), &project()) {
            Next::Do(step) => match *step {
                Step::InCheckout { op: CheckoutOp::RunAgent { call, .. }, .. } => format!("{:?}", call.agent),
                Step::InCheckout { op, .. } => format!("{op:?}"),
                other => format!("{other:?}"),
            },
            _ => "rests".to_owned(),
        };
        let step = step.split(|c: char| !c.is_alphabetic()).next().unwrap();
        format!("{name}: {step}, checkpoints: {}\n", ticket.checkpoints().len())
    };
    let names =
        ["checking", "sent-back", "reviewing", "documenting", "checking-documentation", "set-up-failed", "stopped"];
    assert_snapshot!(names.map(next).concat());
}

#[test]
fn what_version_1_proved_by_an_exit_code_is_a_plain_pass() {
    let Next::Do(step) = saved_by_version_1("reviewing").next(Timestamp(i64::MAX), &project()) else {
        panic!("it rests")
    };
    let Step::InCheckout { op: CheckoutOp::RunAgent { call, .. }, .. } = *step else { panic!("it runs no agent") };
    assert!(call.prompt.contains("AC-1: passed"), "{}", call.prompt);
}
