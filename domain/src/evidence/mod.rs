//! CAF's own examination of a change: what it runs on the base and on the change, and what the results show.
//!
//! Nothing here runs a command. A function that lacks a result returns a [`Need`]; the caller performs it, records the
//! result in the [`CheckLog`], and calls again. So the rules read as plain code, with `?` wherever a command runs.

mod baseline;
mod changed_tests;
mod checks;
mod commands;
mod environments;
mod examination;
mod failures;
mod findings;
mod log;
mod named_tests;
mod plan;
mod proof;
mod regressions;
mod setup;

pub use baseline::{BaseCheck, BaseResult, BaseTrial, Baseline, SetupProblem};
pub use environments::Setup;
pub use examination::{Examination, Examined, Exhibits};
pub use findings::{CheckResult, Evidence, Finding, Listed, Reason, RedTest, TestChange, TestChangeKind, Warning};
pub use log::{CheckLog, Need};
pub use plan::CheckPlan;
pub use setup::{AgentSetup, SetupStep};
