//! One module and cargo feature per outside system. They translate, and decide nothing.

#[cfg(any(feature = "slack", feature = "telegram"))]
pub mod chat;
#[cfg(feature = "claude")]
pub mod claude;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "codex")]
pub mod codex;
#[cfg(feature = "disk")]
mod disk;
#[cfg(feature = "cli")]
mod gateway;
#[cfg(feature = "git")]
pub mod git;
#[cfg(feature = "github")]
pub mod github;
#[cfg(feature = "gitlab")]
pub mod gitlab;
#[cfg(feature = "jira")]
pub mod jira;
#[cfg(feature = "launcher")]
pub mod launcher;
#[cfg(feature = "linear")]
pub mod linear;
#[cfg(feature = "local")]
pub mod local;
#[cfg(feature = "redis")]
pub mod redis;
#[cfg(feature = "sandbox")]
pub mod sandbox;
#[cfg(feature = "sqlite")]
pub mod sqlite;
#[cfg(feature = "token")]
pub mod token;
#[cfg(feature = "web")]
pub mod web;
