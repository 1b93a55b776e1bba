//! The agents that a repository gets when it has none of its own.

use crate::{Agent, AgentCall, Failure, Toolset};

/// The definition for this call: the base branch's `own` if it has one, or else the part of the built-in one that the
/// job needs.
pub fn own_or_built_in(call: &AgentCall, own: Option<String>) -> Result<String, Failure> {
    let missing = || Failure::refused(format!("The base branch has no plain file {}.", call.agent.definition_path()));
    let built_in = || definition(call.agent).map(|text| for_job(text, call.toolset));
    own.or_else(built_in).ok_or_else(missing)
}

/// The reviewer's definition ends with a section for each of its two jobs.
fn for_job(definition: &str, toolset: Toolset) -> String {
    match (definition.find("\n# Reviewing\n").zip(definition.find("\n# Fixing\n")), toolset) {
        (Some((_, fixing)), Toolset::Judging) => definition[..fixing].into(),
        (Some((reviewing, fixing)), Toolset::Working) => [&definition[..reviewing], &definition[fixing..]].concat(),
        _ => definition.into(),
    }
}

/// The built-in text of the agent's `.claude/agents/` file. There is no built-in QA agent, since the validator covers
/// that gate.
pub fn definition(agent: Agent) -> Option<&'static str> {
    match agent {
        Agent::Planner => Some(include_str!("../agents/caf-planner.md")),
        Agent::Frontend => Some(include_str!("../agents/caf-frontend.md")),
        Agent::Backend => Some(include_str!("../agents/caf-backend.md")),
        Agent::Validator => Some(include_str!("../agents/caf-validator.md")),
        Agent::Qa => None,
        Agent::Reviewer => Some(include_str!("../agents/caf-reviewer.md")),
        Agent::Documentation => Some(include_str!("../agents/caf-documentation.md")),
    }
}
