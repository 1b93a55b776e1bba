//! The words that the state machine, the ports and the adapters share.

mod agent;
mod attachment;
mod command;
mod event;
mod failure;
mod files;
mod ids;
mod issue;
mod money;
mod project;
mod pull;
mod request;
mod run_details;
mod shared;
mod time;
mod trigger;
mod work;
mod write_rules;

pub use agent::*;
pub use attachment::*;
pub use command::*;
pub use event::*;
pub use failure::*;
pub use files::*;
pub use ids::*;
pub use issue::*;
pub use money::*;
pub use project::*;
pub use pull::*;
pub use request::*;
pub use run_details::*;
pub use shared::*;
pub use time::*;
pub use trigger::*;
pub use work::*;
pub use write_rules::*;
