//! CAF's decisions: tickets, specs, reports, gates, the run state machine, and every text that people read.
//!
//! This crate has no clock, file, socket, process or async runtime. Time and outcomes come in as values.

pub mod builtin;
pub mod change;
mod evidence;
mod gates;
mod machine;
mod model;
mod redact;
pub mod reports;
pub mod runners;
pub mod saved;
mod secret_strength;
pub mod shell;
mod state;
pub mod text;
pub mod toolchain;
pub mod triage;
pub mod view;

pub use evidence::*;
pub use gates::*;
pub use machine::*;
pub use model::*;
pub use redact::Redactor;
pub use secret_strength::SecretStrength;
pub use view::{RunState, RunSummary};
