//! How CAF's own evidence and the validator's report become a verdict on each criterion.

mod inspection;
mod scorecard;

pub use inspection::Inspection;
pub(crate) use scorecard::Judgement;
pub use scorecard::{Basis, Score, Scorecard};
