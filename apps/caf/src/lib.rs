//! CAF Orchestrator as a library: it turns a ticket into a reviewed pull request, through a chain of headless `claude`
//! agents whose claims it checks itself.
//!
//! Give [`Caf::open`] a [`Config`], add or replace what you like, and take a [`Worker`] and a router from it. The
//! library installs no logger and no signal handler, and reads no config file unless you call `load::load`.
//!
//! With no default features there is only [`verify`], which runs a spec's checks. `engine` adds `Caf`; each outside
//! service, `server`, `doctor` and `config` is a feature of its own.
//!
//! ```no_run
//! use caf_orchestrator::ports::CancellationToken;
//! use caf_orchestrator::{Caf, Config};
//!
//! # async fn example(config: Config, shutdown: CancellationToken) -> caf_orchestrator::ports::Result<()> {
//! let caf = Caf::open(config).await?;
//! caf.worker().await?.run(shutdown).await;
//! caf.close().await;
//! # Ok(()) }
//! ```

#![warn(missing_docs)]

#[cfg(feature = "engine")]
mod caf;
pub mod config;
#[cfg(feature = "doctor")]
pub mod doctor;
#[cfg(feature = "config")]
pub mod load;
mod site;
mod verify;
#[cfg(feature = "engine")]
mod wiring;

#[cfg(feature = "engine")]
pub use caf::Caf;
#[cfg(feature = "engine")]
pub use caf_worker::Worker;
pub use config::Config;
pub use verify::{toolchain, verify};
pub use {caf_adapters as adapters, caf_domain as domain, caf_ports as ports};
