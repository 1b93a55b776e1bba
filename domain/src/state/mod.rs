//! Plain data about a ticket and its run. `machine` changes it, and `text` words it. It knows neither.

mod conversation;
mod ending;
mod fixes;
mod gates;
mod parsed;
mod refusal;
mod run;
mod run_kind;
mod status;
mod stop;
mod ticket;
mod verdicts;
mod view;

pub use conversation::{Conversation, Remark, Source};
pub use ending::{Ending, Overtaken, PublishError};
pub use fixes::{DiffPosition, FixAnswer, FixItem, Fixes};
pub use parsed::ParsedSnapshot;
pub use refusal::Refusal;
pub use run::{BranchTip, RunData};
pub use run_kind::RunKind;
pub use status::TicketStatus;
pub use stop::{GateFailure, Stop, Wait};
pub use ticket::{Drafter, LedgerLine, TicketData};
pub use verdicts::{Docs, Review, Validation};
pub use view::RunView;
