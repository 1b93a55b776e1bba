//! The `caf` binary, as a person at a shell meets it.

mod basics;
mod dashboard;
mod doctor;
mod init;
mod library;
#[cfg(target_os = "linux")]
mod no_sandbox;
mod run;
mod service;
mod specs;
mod support;
#[cfg(feature = "tui")]
mod tui;
mod tunnel;
