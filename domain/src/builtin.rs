//! The agents that a repository gets when it has none of its own.
