//! CAF Orchestrator as a library.

pub mod config;
mod credentials;
#[cfg(feature = "config")]
pub mod load;
