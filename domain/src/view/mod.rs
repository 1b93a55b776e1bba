//! The one view of events, which the dashboard, the Agent Floor, the terminal panel and `caf runs` all draw.
//!
//! Storage folds each event into the ticket's [`TicketRuns`] and a [`Tally`] as it arrives. A [`RunPage`] and its
//! [`FloorEvent`]s are worked out from the ticket's events when somebody looks.

mod acts;
mod agent_events;
mod backlog;
mod endpoint;
mod filter;
mod floor;
mod floor_events;
mod json;
mod page;
mod parts;
mod status;
mod summary;
mod timeline;
mod totals;

pub use acts::*;
pub use backlog::*;
pub use endpoint::*;
pub use filter::*;
pub use floor::*;
pub use floor_events::*;
pub use page::*;
pub use parts::*;
pub use status::*;
pub use summary::*;
pub use timeline::*;
pub use totals::*;
