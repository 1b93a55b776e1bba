//! What the runners of all agent CLIs share.

mod conversation;
mod exit;
pub mod front_matter;
mod meter;
pub mod stream;
mod supervise;
pub mod transcript;
mod version;

pub use conversation::Conversation;
pub use exit::{CliExit, quote};
pub use meter::{metered, settle};
pub use stream::Summary;
pub use supervise::supervise;
pub use version::version;
