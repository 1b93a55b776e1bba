//! The state machine.

mod ticket;

pub use ticket::Ticket;
