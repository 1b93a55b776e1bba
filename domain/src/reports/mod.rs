//! Readers for what agents write.
//!
//! They tolerate any style but never guess meaning: what cannot be read is [`Reading::Unclear`], and passes no gate.

mod changed_tests;
mod criteria;
mod document;
pub mod excerpt;
mod expect;
mod field;
mod fix_log;
mod gate;
mod named_test;
mod proposals;
mod questions;
mod review;
mod scan;
mod spec;
mod tasks;
mod verify;

pub use changed_tests::ChangedTest;
pub use criteria::{Criterion, Verify};
pub use excerpt::Passage;
pub use expect::Expect;
pub use field::Reading;
pub use fix_log::{FixEntry, FixLog, FixStatus};
pub use gate::{GateReport, GateStatus, Row, RowStatus};
pub use named_test::NamedTest;
pub use questions::Question;
pub use review::{ReviewNotes, ReviewVerdict};
pub use spec::{Spec, SpecStatus, with_status};
pub use tasks::{Skip, Tasks};
pub use verify::{VerifyReport, VerifyStatus};
