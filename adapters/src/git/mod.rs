//! Git: a mirror per repository, and checkouts that borrow its objects.
//!
//! A project's folder holds:
//!
//! ```text
//! mirrors/<hash>/            bare; its refs pin what tickets fetched
//! submodules/<hash>/         the same, for each submodule
//! checkouts/<id>/repo/       the agents' working tree, with a throw-away `.git`
//! checkouts/<id>/run/git/    CAF's own git directory
//! checkouts/<id>/run/base/   a working tree for checks, with its index; `change/` holds the other
//! runs/<run>/<id>            marks a checkout as that run's; `free/<id>` marks it as unused
//! shared-caches/             the package managers' caches
//! kept/                      installed packages and build caches, for later trees
//! remembered/, trash/
//! ```
//!
//! Agents and commands can write anything in a working tree, so it is never trusted: CAF never runs git with its
//! `.git`, and follows no symlink in it.

mod access;
mod agent_git;
mod attachments;
mod branch;
mod check_tree;
mod checkout;
mod checkpoint;
mod commits;
mod credentials;
mod error;
mod files;
mod kept;
mod layout;
mod lfs;
mod lock;
mod merge;
mod mirror;
mod objects;
mod overlay;
mod pictures;
mod pipes;
mod port;
mod program;
mod remembered;
mod remote;
mod repository;
mod reuse;
mod signing;
mod slots;
mod snapshot;
mod sources;
mod spare;
mod submodules;
mod sweep;
mod tags;
mod template;
mod turn;
mod version;
mod work_tree;
mod workspace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use caf_domain::Redactor;
use url::Url;

pub use signing::Committer;
pub use version::GitVersion;
pub use workspace::Git;

use crate::token::Tokens;

/// What [`Git`] is built from.
#[derive(Debug, Clone)]
pub struct GitSettings {
    /// Each project's `workspaceDir`, by its name. Its mirror, checkouts and caches live there.
    pub dirs: BTreeMap<String, PathBuf>,
    /// Reuse a checkout for later runs, keeping its ignored files.
    pub persistent: bool,
    /// Keep a checkout ready for each project's next run. It is wasted on a process that does one run.
    pub spare: bool,
    /// The sandbox mounts check trees at a fixed path. If it does not, a tree whose path has a hidden folder in it is
    /// moved to the system's temporary folder, since many tools skip hidden paths.
    pub sandbox_mounts_trees: bool,
    /// The paths from which the runners load settings. Gate agents get the base branch's version of them.
    pub agent_settings: Vec<&'static str>,
    pub committer: Committer,
    pub tokens: Vec<GitToken>,
    /// Hides credentials in failures, and finds them in outgoing work. Each token is added to it before git is given
    /// the token.
    pub redactor: Redactor,
}

/// Tokens, and the one server that may see them.
#[derive(Debug, Clone)]
pub struct GitToken {
    /// The address that its repositories' paths follow, such as `https://github.com` or `https://acme.example/gitlab`.
    pub site: Url,
    pub source: Arc<dyn Tokens>,
}
