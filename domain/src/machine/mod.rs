//! The state machine. A [`Ticket`] takes an [`Input`] and says what to do [`Next`]. The caller does the I/O, and saves
//! the ticket in between.
//!
//! A module imports only those below it:
//!
//! | Modules | Job |
//! |---|---|
//! | `ticket` | The way in and the way out |
//! | `requests`, `removed` | What a request does when it arrives |
//! | `activity`, `admission`, `auto_fix`, `admit`, `close` | From a request to a run, and from a run's end to its comments |
//! | `ticket_state`, `resume`, `inbox` | What outlasts a run |
//! | `run`, `recheck`, `publish`, `early_review`, `agents`, `listen`, `base`, `stages`, `route` | One run |
//! | `outbox`, `history`, `status`, `state_file`, `attempt`, `backoff`, `step`, `context` | Parts that the others use |

mod activity;
mod admission;
mod admit;
mod agents;
mod attempt;
mod auto_fix;
mod backoff;
mod base;
mod close;
mod context;
mod early_review;
mod history;
mod inbox;
mod listen;
mod outbox;
mod publish;
mod recheck;
mod removed;
mod requests;
mod resume;
mod route;
mod run;
mod stages;
mod state_file;
mod status;
mod step;
mod ticket;
mod ticket_state;

pub use context::{Changes, Context};
pub use recheck::Present;
pub use route::diagram;
pub use step::{Beside, CheckoutOp, Next, Outcome, Post, Step, TicketUpdate, Turn};
pub use ticket::{Input, Signal, Ticket};
