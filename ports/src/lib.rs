//! The traits through which CAF reaches the outside world, in the domain's terms.
//!
//! An implementation only translates. It gives every call a time-out, retries none, and classifies each
//! [`Failure`](caf_domain::Failure) so that the domain can decide what follows.

mod check_trees;
mod clock;
mod comments;
mod git_host;
mod history;
mod intake;
mod line;
mod monitor;
mod observer;
mod queue;
mod runner;
mod store;
mod submit;
mod tracker;
mod workspace;

pub use async_trait::async_trait;
pub use caf_domain::view::RunFilter;
pub use check_trees::*;
pub use clock::*;
pub use comments::*;
pub use git_host::*;
pub use history::*;
pub use intake::*;
pub use line::Line;
pub use monitor::*;
pub use observer::*;
pub use queue::*;
pub use runner::*;
pub use store::*;
pub use submit::*;
pub use tokio_util::sync::CancellationToken;
pub use tracker::*;
pub use workspace::*;

pub type Result<T, E = caf_domain::Failure> = std::result::Result<T, E>;
