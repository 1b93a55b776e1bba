//! The git adapter, against real git.

mod checkouts;
mod credentials;
mod errands;
mod guards;
mod history;
mod hosts;
mod large_files;
mod remotes;
mod submodules;
mod support;
mod turns;
