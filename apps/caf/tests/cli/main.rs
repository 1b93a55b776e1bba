//! The `caf` binary, as a person at a shell meets it.

mod basics;
mod library;
mod run;
mod service;
mod specs;
mod support;
