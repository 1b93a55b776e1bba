//! The state machine. A [`Ticket`] says what to do next and takes the outcome; the caller does the I/O and saves the
//! ticket in between.

mod admission;
mod admit;
mod attempt;
mod base;
pub(crate) mod case;
pub(crate) mod closing;
mod context;
pub(crate) mod errand;
mod inbox;
mod migrations;
mod outbox;
mod pacing;
mod parsed;
pub(crate) mod record;
pub(crate) mod refusal;
mod route;
mod run;
mod showing;
pub(crate) mod stages;
mod state_file;
mod step;
pub(crate) mod stop;
mod ticket;
pub(crate) mod turn;
pub(crate) mod verdicts;

pub use context::{Changes, Context};
pub use route::diagram;
pub use step::{CheckoutOp, Next, Outcome, Post, Step, TicketUpdate};
pub use ticket::Ticket;
