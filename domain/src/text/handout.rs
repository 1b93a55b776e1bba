//! What CAF holds, quoted in a built-in agent's prompt so that the agent spends no turn on reading it.

use super::markdown::code_block;
use super::notes::joint_verify_report;
use crate::Artifact;
use crate::state::RunView;

/// In bytes. A longer text is only named, since half of a file would be read again whole.
const LONGEST_FILE: usize = 16_000;
pub const LONGEST_DIFF: usize = 40_000;

/// The ticket, and those of `artifacts` that exist.
pub(super) fn files(RunView { ticket, run, .. }: RunView, artifacts: &[Artifact]) -> String {
    let joint = joint_verify_report(&run.notes.verify_reports, &run.notes.skips);
    let file = |artifact: &Artifact| {
        let latest = joint.as_deref().filter(|_| *artifact == Artifact::VerifyReport);
        Some(match latest.or(run.files().text(*artifact).ok())? {
            text if text.len() <= LONGEST_FILE => format!("`{artifact}`:\n{}", code_block(text)),
            _ => format!("`{artifact}` is too long to quote. Read it in the task folder."),
        })
    };
    let whole = format!("{}\n\n{}", ticket.title, ticket.description);
    let shown = whole[..whole.floor_char_boundary(LONGEST_FILE)].trim();
    let ticket = format!("The ticket, as background to the spec:\n{}", code_block(shown));
    [ticket].into_iter().chain(artifacts.iter().filter_map(file)).collect::<Vec<_>>().join("\n\n")
}

/// `diff` is a patch, or a list of files if that would be longer than [`LONGEST_DIFF`].
pub fn with_diff(prompt: &str, diff: &str) -> String {
    match diff.trim() {
        "" => prompt.into(),
        _ => format!("{prompt}\nThe change so far, or a list of its files if it is long:\n{}\n", code_block(diff)),
    }
}
