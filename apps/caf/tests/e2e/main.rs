//! The real binary, git, sandbox and stores, against fakes of the services and scripted agents.

mod agents;
mod chaos;
mod credentials;
mod engines;
mod evidence;
mod follow_up;
#[cfg(target_os = "linux")]
mod full_disk;
mod gitlab;
mod intake;
#[cfg(target_os = "linux")]
mod isolation;
mod jira;
mod limits;
mod operator;
mod overnight;
mod people;
mod pipeline;
mod pushes;
mod real_cli;
mod real_codex;
mod recovery;
mod reuse;
mod support;
mod teamwork;
mod tricks;
mod unreadable;
mod workspace;
