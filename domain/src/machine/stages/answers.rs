//! Reads what people have answered since the planner last asked. Only here does the ticket's author count as trusted.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::Thread;
use crate::machine::context::RunContext;
use crate::machine::listen;
use crate::machine::step::{Outcome, Step};
use crate::state::{RunView, TicketStatus};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) struct Answers {
    reading: Thread,
}

impl StageLogic for Answers {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        cx.run.briefing.continues_spec = true;
        listen::unread_thread(cx.view()).map(|reading| Self { reading }).ok_or(Verdict::PASSED)
    }

    fn next(&self, _: RunView) -> Effect {
        Effect::Step(Step::ReadComments(self.reading.clone()))
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        let Outcome::Comments(listing) = outcome else { return Some(Verdict::bug()) };
        listen::take(self.reading.clone(), &listing, cx);
        let asked = cx.ticket.author.iter().filter(|_| matches!(cx.status, TicketStatus::Planning(_)));
        for answer in asked.flat_map(|author| listing.answers_of(author)) {
            cx.ticket.conversation.add_answer(answer);
        }
        Self::enter(cx).map(|next| *self = next).err()
    }
}
