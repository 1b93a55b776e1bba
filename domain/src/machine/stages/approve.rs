//! Records a person's approval on the branch, changing only the spec's status.

use serde::{Deserialize, Serialize};

use super::logic::{Effect, StageLogic, Verdict};
use crate::machine::context::RunContext;
use crate::machine::step::{CheckoutOp, Outcome, Step};
use crate::reports::{Reading, SpecStatus, with_status};
use crate::state::RunView;
use crate::{Artifact, Edit, Pushed, Timestamp, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(in crate::machine) enum Approve {
    Committing { at: Timestamp },
    Pushing,
}

impl StageLogic for Approve {
    fn enter(cx: &mut RunContext) -> Result<Self, Verdict> {
        match cx.run.spec().status {
            Some(Reading::Clear(SpecStatus::Approved)) => Err(Verdict::PASSED),
            _ => {
                cx.ticket.committed_at = cx.world.now;
                Ok(Self::Committing { at: cx.world.now })
            }
        }
    }

    fn next(&self, view @ RunView { run, .. }: RunView) -> Effect {
        let op = match *self {
            Self::Committing { at } => {
                let spec =
                    with_status(run.files().text(Artifact::Requirements).unwrap_or_default(), SpecStatus::Approved);
                let edits = vec![Edit::Write(Artifact::Requirements, spec)];
                CheckoutOp::Commit { edits, message: text::commit::approval(view), at }
            }
            Self::Pushing => CheckoutOp::Push { branch: run.key.branch(), seen: run.seen_tip() },
        };
        Effect::Step(Step::in_checkout(run, op))
    }

    fn apply(&mut self, outcome: Outcome, cx: &mut RunContext) -> Option<Verdict> {
        match outcome {
            Outcome::Committed(snapshot) => {
                cx.run.snapshot = snapshot.into();
                *self = Self::Pushing;
                None
            }
            Outcome::Pushed(Pushed::Done) => {
                cx.mark_pushed();
                Some(Verdict::PASSED)
            }
            // The approved spec is built anyway. Publishing deals with whatever held this push back.
            Outcome::Pushed(_) => Some(Verdict::PASSED),
            _ => Some(Verdict::bug()),
        }
    }
}
