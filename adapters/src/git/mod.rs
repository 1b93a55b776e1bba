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
//! runs/<run>/<id>            says whose a checkout is; `free/<id>` that it is nobody's
//! caches/, check-caches/     packages: the agents', and the check trees'
//! remembered/, trash/
//! ```
//!
//! Whatever is in a working tree is an agent's or a command's, so it is never trusted: git is never run with its
//! `.git`, and no link in it is followed.

mod access;
mod agent_git;
mod attachments;
mod check_tree;
mod checkout;
mod checkpoint;
mod commits;
mod credentials;
mod error;
mod files;
mod layout;
mod lfs;
mod lock;
mod merge;
mod mirror;
mod objects;
mod overlay;
mod pipes;
mod port;
mod program;
mod publish;
mod remembered;
mod remote;
mod repository;
mod slots;
mod snapshot;
mod sources;
mod spare;
mod submodules;
mod sweep;
mod tags;
mod turn;
mod version;
mod work_tree;
mod workspace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use caf_domain::Redactor;
use url::Url;

pub use version::GitVersion;
pub use workspace::Git;

use crate::token::Tokens;

/// What [`Git`] is built from.
#[derive(Debug, Clone)]
pub struct GitSettings {
    /// Each project's `workspaceDir`, by its name. Its mirror, checkouts and caches live there.
    pub dirs: BTreeMap<String, PathBuf>,
    /// A checkout passes from run to run, with its ignored files.
    pub persistent: bool,
    /// Keep a checkout ready for each project's next run. It is wasted on a process that does one run.
    pub spare: bool,
    /// The sandbox shows check trees at a path of its own. Otherwise they are kept in the system's temporary folder
    /// if their usual path has a hidden folder in it.
    pub sandbox_mounts_trees: bool,
    pub author_name: String,
    pub author_email: String,
    pub token: Option<GitToken>,
    /// Hides credentials in failures, and finds them in outgoing work. It learns each token before git gets that.
    pub redactor: Redactor,
}

/// Tokens, and the one server that may see them.
#[derive(Debug, Clone)]
pub struct GitToken {
    /// Such as `https://github.com`. Only its scheme, host and port count.
    pub host: Url,
    pub source: Arc<dyn Tokens>,
}
