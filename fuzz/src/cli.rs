//! What the runners share, under the name by which their files import it.
#![allow(dead_code, reason = "the adapters use more of these modules")]

#[path = "../../adapters/src/cli/front_matter.rs"]
pub mod front_matter;
#[path = "../../adapters/src/cli/stream.rs"]
pub mod stream;
#[path = "../../adapters/src/cli/transcript.rs"]
pub mod transcript;

pub use stream::Summary;
