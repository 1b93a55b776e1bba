//! How CAF's own evidence and the validator's report become a verdict on each criterion.

mod evidence;
mod examination;
mod ignored;
mod inspection;
mod scorecard;

pub use evidence::{Evidence, Finding, Showing};
pub use examination::{Examination, Ground, Probe, ProbeLog};
pub use ignored::is_kept_for_checks;
pub use inspection::Inspection;
pub(crate) use scorecard::Judgement;
pub use scorecard::{Basis, Score, Scorecard};
