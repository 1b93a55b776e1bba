//! The agents that a repository gets when it has none of its own.

use crate::{Agent, Failure};

/// The agent's definition: the base branch's `own` if it has one, or else the built-in one.
pub fn own_or_built_in(agent: Agent, own: Option<&str>) -> Result<&str, Failure> {
    let missing = || Failure::refused(format!("The base branch has no plain file {}.", agent.definition_path()));
    own.or(definition(agent)).ok_or_else(missing)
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
