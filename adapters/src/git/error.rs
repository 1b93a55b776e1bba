//! Classifies git's failures, and says how to fix them.

use std::io::{self, ErrorKind};
use std::path::Path;

use caf_domain::{Failure, FailureKind, Redactor};
use rustix::fs::statvfs;

use super::remote::Remote;

pub type Result<T> = std::result::Result<T, Error>;

/// A [`Failure`] that may still hold a credential. [`Error::redacted`] is the only way to its message.
pub struct Error(Failure);

const DISK_FULL: &str = "The disk that holds the workspace is full. Free some space, and CAF goes on.";
/// Git deletes what it has half written, so some space is free again by the time that we look.
const NEARLY_NO_SPACE: u64 = 32 << 20;
const QUOTED_CHARS: usize = 1500;

/// Lower-case phrases from git's or a server's output, each with an explanation. The first match is used.
type Meanings = &'static [(&'static [&'static str], &'static str)];

const OUTAGES: &[&str] = &[
    "returned error: 5",
    "returned error: 408",
    "returned error: 429",
    "internal server error",
    "server error",
    "could not resolve",
    "failed to connect",
    "couldn't connect",
    "connection refused",
    "connection reset",
    "connection closed",
    "network is unreachable",
    "no route to host",
    "no such host",
    "timed out",
    "timeout",
    "too slow",
    "rpc failed",
    "early eof",
    "unexpected disconnect",
    "hung up unexpectedly",
    "unable to access",
    "cannot lock ref",
    "remote failure",
];

const UNAUTHENTICATED: &[&str] =
    &["authentication failed", "could not read username", "could not read password", "error: 401", "credentials for"];

const NEEDS_WORKFLOWS: &[&str] = &["without `workflow` scope", "without `workflows` permission"];

const REFUSALS: Meanings = &[
    (
        NEEDS_WORKFLOWS,
        "The branch's GitHub Actions workflows differ from the default branch's, because the change edits one or the \
         default branch has moved. Give the token the Workflows permission, or a classic one the `workflow` scope.",
    ),
    (
        &["push cannot contain secrets", "push blocked: secrets detected"],
        "Push protection found what looks like a secret. Remove it, or allow it through the link below.",
    ),
    (
        &["gh006:", "push code to protected branches"],
        "The branch is protected. Leave `ai-agent/*` out of the protection rule.",
    ),
    (&["gh013:"], "A ruleset forbids this push. Leave `ai-agent/*` out of it, or let CAF's account bypass it."),
    (
        &[
            "does not follow the pattern",
            "commit must be signed",
            "is not a member of team",
            "you can only push commits",
        ],
        "A push rule forbids this. Set `git.commitMessage`, `git.authorEmail` or `git.signingKeyFile` to suit it, or \
         change the rule.",
    ),
    (
        &["exists; cannot create", "directory file conflict"],
        "Another branch's name, such as `ai-agent`, is in the way of this one's. Rename that branch.",
    ),
    (&["checked out branch"], "The branch is checked out in that repository. Switch to another branch there."),
    (
        &[
            "returned error: 403",
            "http 403",
            "permission to ",
            "write access to repository not granted",
            "you are not allowed to",
        ],
        "The token has no access. Give it read and write permission for this repository's contents.",
    ),
    (
        &["permission denied (publickey", "host key verification failed"],
        "SSH would have had to ask. Give CAF's user a key and a known_hosts entry, or use an HTTPS address.",
    ),
    (
        &["repository not found", "' not found", "returned error: 404", "does not appear to be a git repository"],
        "There is no such repository, or the token cannot see it. Check `repoCloneUrl` and the token's access.",
    ),
    (&["returned error: 30"], "The repository has moved. Put its new address in `repoCloneUrl`."),
    (
        &["couldn't find remote ref", "invalid refspec"],
        "The base branch does not exist. Push it, or correct `baseBranch`.",
    ),
    (
        &["not our ref", "unadvertised object"],
        "The repository no longer has a commit that is needed. A force-push may have removed it.",
    ),
    (
        &["object does not exist on the server", "remote missing object"],
        "The server lacks a Git LFS file. Upload it with `git lfs push --all`.",
    ),
    (&["dubious ownership"], "The repository belongs to another user. Run CAF as that user."),
    (&["mismatched algorithms"], "The repository names its objects by SHA-256. CAF needs one that uses SHA-1."),
    (&["hook declined"], "A rule of the server forbids this push. Its words below say which."),
];

pub fn wants_login(words: &str) -> bool {
    UNAUTHENTICATED.iter().any(|phrase| words.to_lowercase().contains(phrase))
}

/// The lines in which a server refuses a push for its size, if it did.
pub fn says_too_large(words: &str) -> Option<String> {
    let telling =
        |line: &&str| ["GH001:", "HTTP 413", "file size limit", "MiB limit"].iter().any(|phrase| line.contains(phrase));
    Some(words.lines().filter(telling).collect::<Vec<_>>().join("\n")).filter(|said| !said.is_empty())
}

impl Error {
    /// Classifies the error output `words`. `remote` is given if the command used the network.
    pub fn from_git(doing: &str, words: &str, remote: Option<&Remote>) -> Self {
        let lower = words.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let (kind, meaning) = match remote {
            _ if says(&["no space left on device", "disk quota exceeded", "out of diskspace"]) => {
                (FailureKind::Transient, if lower.contains("remote: ") { "A disk is full." } else { DISK_FULL })
            }
            None => (FailureKind::Crashed, ""),
            Some(remote) => match REFUSALS.iter().find(|(phrases, _)| says(phrases)) {
                Some((_, meaning)) => (FailureKind::Refused, *meaning),
                None if wants_login(words) && remote.has_token() => {
                    (FailureKind::Transient, "The server rejected the token. Check that it has not expired.")
                }
                None if wants_login(words) => (
                    FailureKind::Refused,
                    "The server wants a login. CAF sends a token only to its own host, that of `github.apiUrl` or \
                     `gitlab.apiUrl`, over HTTPS.",
                ),
                None if says(&["`workflows` scope may be required"]) => (
                    FailureKind::Transient,
                    "GitHub could not check the branch's workflows in time. If that lasts, give the token the Workflows \
                     permission, or a classic one the `workflow` scope.",
                ),
                None if says(OUTAGES) => (FailureKind::Transient, "The server is out of reach or out of order."),
                None => (FailureKind::Crashed, ""),
            },
        };
        let opening = format!("{doing} failed. {meaning}");
        Self(Failure { kind, message: format!("{}\n{}", opening.trim_end(), words.trim()) })
    }

    /// Git does not always say that it ran out of space. So a crash beside a full disk counts as that.
    pub fn unless_disk_is_full(self, workspace: &Path) -> Self {
        let is_full = || statvfs(workspace).is_ok_and(|disk| disk.f_bavail * disk.f_frsize < NEARLY_NO_SPACE);
        match self.0.kind {
            FailureKind::Crashed if is_full() => Self(Failure::transient(format!("{DISK_FULL}\n{}", self.0.message))),
            _ => self,
        }
    }

    pub fn is_about_workflows(&self) -> bool {
        NEEDS_WORKFLOWS.iter().any(|words| self.0.message.contains(words))
    }

    pub fn is_refusal(&self) -> bool {
        self.0.kind == FailureKind::Refused
    }

    /// Starts the message with `sentence`.
    pub fn after(self, sentence: &str) -> Self {
        Self(Failure { message: format!("{sentence} {}", self.0.message), ..self.0 })
    }

    pub fn redacted(self, redactor: &Redactor) -> Failure {
        // Redact before truncating, or half a credential could remain.
        let message = redactor.text(&self.0.message).chars().take(QUOTED_CHARS).collect();
        Failure { message, ..self.0 }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self(match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Failure::transient(format!("{DISK_FULL}\n{error}")),
            _ => Failure::crashed(format!("The workspace could not be used: {error}")),
        })
    }
}

impl From<caf_domain::Invalid> for Error {
    fn from(invalid: caf_domain::Invalid) -> Self {
        Self(Failure::crashed(format!("Git's answer makes no sense: {invalid}")))
    }
}
