//! `orchestration-state.json`: how a stopped ticket's state travels on its branch, for a store that does not know it.

use serde::{Deserialize, Serialize};

use super::record::{Record, Standing};
use super::stop::Setback;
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

/// The edit that makes the branch say `standing`, in a commit on top of `parent`.
pub(super) fn edit(record: &Record, standing: &Standing, parent: &CommitId, at: Timestamp) -> Edit {
    let (gate, waiting_for) = match standing {
        Standing::Unknown | Standing::Done => return Edit::Remove(Artifact::State),
        Standing::Planning(_) => (None, Some(WaitingFor::Clarify)),
        Standing::AwaitingApproval => (None, Some(WaitingFor::SpecApproval)),
        Standing::Stopped(setback) => (setback.as_ref().map(|setback| setback.gate), None),
    };
    let file = StateFile {
        orchestration_retry_count: record.resumes,
        last_failed_gate: gate,
        last_failed_at: gate.map(|_| at.to_string()),
        last_known_commit_sha: Some(parent.clone()),
        ticket_title: record.title.clone(),
        ticket_description: Some(record.description.clone()),
        waiting_for,
    };
    Edit::Write(Artifact::State, serde_json::to_string_pretty(&file).expect("it holds only strings and numbers") + "\n")
}

/// Takes over what the branch's file says, if it has one. `Err` says what is wrong with it.
pub(super) fn read_into(record: &mut Record, files: &TaskFiles) -> Result<(), String> {
    if !files.has(Artifact::State) {
        return Ok(());
    }
    let text = files.text(Artifact::State)?.trim_start_matches('\u{feff}');
    let file: StateFile = serde_json::from_str(text).map_err(|error| error.to_string())?;
    record.standing = match file.waiting_for {
        Some(WaitingFor::Clarify) => Standing::Planning(Vec::new()),
        Some(WaitingFor::SpecApproval) => Standing::AwaitingApproval,
        None => Standing::Stopped(file.last_failed_gate.map(|gate| setback(gate, files))),
    };
    record.resumes = file.orchestration_retry_count;
    record.pushed = file.last_known_commit_sha;
    record.title = file.ticket_title;
    record.description = file.ticket_description.unwrap_or_default();
    Ok(())
}

fn setback(gate: Gate, files: &TaskFiles) -> Setback {
    let candidates: &[Artifact] = match gate {
        Gate::Implementation => &[Artifact::VerifyReport],
        Gate::Validate => &[Artifact::ValidateReport, Artifact::QaReport, Artifact::Evidence],
        Gate::Reviewer => &[Artifact::ReviewNotes],
    };
    let report = candidates.iter().find(|report| files.has(**report)).unwrap_or(&candidates[0]);
    Setback::with_report(gate, "An earlier run stopped there.", *report, files)
}
