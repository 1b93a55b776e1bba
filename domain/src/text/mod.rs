//! Every text that people and agents read.

mod acts;
mod advice;
mod baseline;
pub mod commit;
pub(crate) mod conversation;
pub(crate) mod evidence;
mod evidence_file;
mod findings;
pub mod handout;
mod ledger;
pub mod markdown;
mod notes;
mod outcome;
pub(crate) mod page;
mod pictures;
mod progress;
pub(crate) mod prompt;
mod pull;
mod reason;
mod refusal;
mod review;
mod rewrite;
mod sandbox;
mod summary;
mod table;
mod template;
mod terminal;
mod warnings;

pub(crate) use acts::act;
pub(crate) use advice::{Reader, what_next};
pub use baseline::{base_summary, command_ended, setup_problem};
pub use evidence::{evidence_plain, unrun_plain};
pub(crate) use evidence_file::evidence_json;
pub(crate) use notes::joint_verify_report;
pub(crate) use outcome::{CLARIFY_MARK, blocked, outcome, parked};
pub use progress::{activity, alert, duration, notice, status};
pub(crate) use progress::{last_progress, progress};
pub(crate) use pull::{description, pull_title};
pub(crate) use reason::{
    NEEDS_CREDENTIALS, agent_end, blocked_reason, credential_found, headline, needs_human, no_report, stop_reason,
    too_large, unclear, unreadable, validation_failed, wait_reason,
};
pub(crate) use refusal::{CONFIDENTIAL, misplaced, refusal};
pub(crate) use review::{fix_reply, fix_summary, review};
pub(crate) use rewrite::Description;
pub use sandbox::{ended_over_limit, refused_hosts};
pub(crate) use summary::commit_status;
pub(crate) use table::{criteria_count, evidence_table};
pub use template::is_template;
pub use terminal::for_terminal;

pub(crate) const HELD_BY_KILL_SWITCH: &str = "CAF starts nothing while ENABLE_PIPELINE_TRIGGER is off.";

pub(crate) fn project_removed(key: &crate::TicketKey) -> String {
    format!("No project in the config has the ticket prefix {}.", key.prefix())
}
