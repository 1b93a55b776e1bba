//! The words that the state machine, the ports and the adapters share.

mod agent;
mod attachment;
mod command;
mod event;
mod failure;
mod files;
mod findings;
mod ids;
mod issue;
mod money;
mod project;
mod pull;
mod request;
mod shared;
mod time;
mod trigger;
mod turf;
mod work;

pub use agent::*;
pub use attachment::*;
pub use command::*;
pub use event::*;
pub use failure::*;
pub use files::*;
pub use findings::*;
pub use ids::*;
pub use issue::*;
pub use money::*;
pub use project::*;
pub use pull::*;
pub use request::*;
pub use shared::*;
pub use time::*;
pub use trigger::*;
pub use turf::*;
pub use work::*;
