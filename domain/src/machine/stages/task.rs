use crate::state::RunData;
use crate::{Access, Agent, Artifact, Edit, Picture, Scope, WriteRules, text};

/// What a stage asks of an agent.
pub(in crate::machine) struct Task {
    pub agent: Agent,
    pub prompt: String,
    pub rules: WriteRules,
    pub access: Access,
    /// What it is told instead of `prompt`, if it can go on in the conversation of its last task.
    pub sequel: Option<String>,
}

impl Task {
    pub(super) fn new(agent: Agent, prompt: String, rules: WriteRules) -> Self {
        Self { agent, prompt, rules, access: Access::Full, sequel: None }
    }

    /// The agent may change the code and, of the task folder's known files, only its `report`.
    pub(super) fn writing_code(agent: Agent, prompt: String, report: Artifact, run: &RunData) -> Self {
        let others: Vec<_> = Artifact::ALL.into_iter().filter(|artifact| *artifact != report).collect();
        let scope = Scope::AllBut([run.paths(&others), vec![run.key.task_dir() + Picture::FOLDER]].concat());
        let rules = WriteRules { scope, prepare: vec![Edit::Remove(report)], trusted_settings: false };
        Self::new(agent, prompt, rules)
    }

    /// The agent may change only its `reports`, and runs under the base branch's settings.
    pub(super) fn judging(agent: Agent, prompt: String, reports: &[Artifact], run: &RunData) -> Self {
        let mut prepare = if run.kind.is_review() { Vec::new() } else { task_folder_edits(run) };
        prepare.extend(reports.iter().copied().map(Edit::Remove));
        let rules = WriteRules { scope: Scope::Only(run.paths(reports)), prepare, trusted_settings: true };
        Self::new(agent, prompt, rules)
    }
}

/// Writes the implementers' reports and CAF's evidence into the task folder, for the gate agents and the branch.
pub(in crate::machine) fn task_folder_edits(run: &RunData) -> Vec<Edit> {
    let evidence = match run.current_evidence().filter(|evidence| !evidence.findings.is_empty()) {
        Some(evidence) => Edit::Write(Artifact::Evidence, text::evidence_json(evidence, &run.snapshot.work)),
        None => Edit::Remove(Artifact::Evidence),
    };
    let verify_report = text::joint_verify_report(&run.notes.verify_reports, &run.notes.skips);
    verify_report.map(|text| Edit::Write(Artifact::VerifyReport, text)).into_iter().chain([evidence]).collect()
}
