//! The git adapter, against real git.

mod history;
mod support;
mod turns;
