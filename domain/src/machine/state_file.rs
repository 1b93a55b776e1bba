//! `orchestration-state.json`: a copy of a stopped ticket's status on its branch. It is read only when the store
//! does not know the ticket.

use serde::{Deserialize, Serialize};

use crate::state::{GateFailure, TicketData, TicketStatus};
use crate::{Artifact, CommitId, Edit, Gate, TaskFiles, Timestamp};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StateFile {
    orchestration_retry_count: u32,
    last_failed_gate: Option<Gate>,
    last_failed_at: Option<String>,
    last_known_commit_sha: Option<CommitId>,
    #[serde(default)]
    ticket_title: String,
    ticket_description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_for: Option<WaitingFor>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum WaitingFor {
    Clarify,
    SpecApproval,
}

/// The edit that makes the branch say `status`, in a commit on top of `parent`.
pub(super) fn edit(ticket: &TicketData, status: &TicketStatus, parent: &CommitId, at: Timestamp) -> Edit {
    let (gate, waiting_for) = match status {
        TicketStatus::Unknown | TicketStatus::Done => return Edit::Remove(Artifact::State),
        TicketStatus::Planning(_) => (None, Some(WaitingFor::Clarify)),
        TicketStatus::AwaitingApproval => (None, Some(WaitingFor::SpecApproval)),
        TicketStatus::Stopped { failure, .. } => (failure.as_ref().map(|failure| failure.gate), None),
    };
    let file = StateFile {
        orchestration_retry_count: ticket.resumes,
        last_failed_gate: gate,
        last_failed_at: gate.map(|_| at.to_string()),
        last_known_commit_sha: Some(parent.clone()),
        ticket_title: ticket.title.clone(),
        ticket_description: Some(ticket.description.clone()),
        waiting_for,
    };
    Edit::Write(Artifact::State, serde_json::to_string_pretty(&file).expect("it holds only strings and numbers") + "\n")
}

/// Copies the file's facts into `ticket`, and gives its status. `Err` says what is wrong with the file.
pub(super) fn read_into(ticket: &mut TicketData, files: &TaskFiles) -> Result<TicketStatus, String> {
    if !files.has(Artifact::State) {
        return Ok(TicketStatus::Unknown);
    }
    let text = files.text(Artifact::State)?.trim_start_matches('\u{feff}');
    let file: StateFile = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let status = match file.waiting_for {
        Some(WaitingFor::Clarify) => TicketStatus::Planning(Vec::new()),
        Some(WaitingFor::SpecApproval) => TicketStatus::AwaitingApproval,
        None => TicketStatus::Stopped {
            failure: file.last_failed_gate.map(|gate| failure(gate, files)),
            before_comment_fix: None,
        },
    };
    ticket.resumes = file.orchestration_retry_count;
    ticket.pushed = file.last_known_commit_sha;
    ticket.title = file.ticket_title;
    ticket.description = file.ticket_description.unwrap_or_default();
    Ok(status)
}

fn failure(gate: Gate, files: &TaskFiles) -> GateFailure {
    let candidates: &[Artifact] = match gate {
        Gate::Implementation => &[Artifact::VerifyReport],
        Gate::Validate => &[Artifact::ValidateReport, Artifact::QaReport, Artifact::Evidence],
        Gate::Reviewer => &[Artifact::ReviewNotes],
    };
    let report = candidates.iter().find(|report| files.has(**report)).unwrap_or(&candidates[0]);
    GateFailure::with_report(gate, "An earlier run stopped there.", *report, files)
}
