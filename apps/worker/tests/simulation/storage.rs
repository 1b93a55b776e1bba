//! Tickets at rest.

use caf_domain::{Schedule, TicketKey};

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn ten_thousand_parked_tickets_hold_no_slot_and_cause_no_call() {
    let calls_of_a_run = async |parked| {
        let model = Story::new();
        let resets_at = Some(model.world.state().now() + Duration::from_hours(1));
        model.script(Planner, |act| act.first_ends([AgentEnd::UsageLimit { resets_at }]));
        model.ready();
        sleep(Duration::from_secs(5)).await;
        let (ticket, in_line) = {
            let row = &model.world.state().storage.rows[&model.key];
            let in_line_from = row.in_line.map(|(from, _)| from);
            assert_eq!(
                (row.leased_until, row.due, in_line_from),
                (None, None, resets_at),
                "a parked run holds no lease"
            );
            (row.ticket.clone().unwrap(), row.in_line)
        };
        let story = Story::with(|state| {
            for number in (100..).take(parked) {
                state.storage.park(
                    &TicketKey::new(&project().prefix, number),
                    ticket.clone(),
                    Schedule { due: None, in_line },
                );
            }
        });
        story.ready().await;
        assert_eq!(story.results(), [Succeeded]);
        story.world.state().faults.calls.len()
    };
    assert_eq!(calls_of_a_run(10_000).await, calls_of_a_run(0).await);
}
