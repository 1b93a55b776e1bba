//! The git adapter, against real git.

mod check_trees;
mod checkouts;
mod credentials;
mod errands;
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
