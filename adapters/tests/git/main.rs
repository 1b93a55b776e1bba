//! The git adapter, against real git.

mod attachments;
mod check_trees;
mod checkouts;
mod contract;
mod credentials;
mod guards;
mod history;
mod hosts;
mod large_files;
mod remotes;
mod sources;
mod submodules;
mod support;
mod tags;
mod turns;
