use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Text that is not what it had to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invalid {
    text: String,
    wanted: &'static str,
}

impl Invalid {
    pub(crate) fn new(text: &str, wanted: &'static str) -> Self {
        Self { text: text.chars().take(80).collect(), wanted }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not {}", self.text, self.wanted)
    }
}

impl std::error::Error for Invalid {}

/// A string that can only be made by passing its check, so it is safe in a path, URL or argument.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $wanted:literal, $check:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Invalid;

            fn try_from(text: String) -> Result<Self, Invalid> {
                if $check(text.as_str()) { Ok(Self(text)) } else { Err(Invalid::new(&text, $wanted)) }
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

fn made_of(text: &str, longest: usize, allowed: impl Fn(u8) -> bool) -> bool {
    (1..=longest).contains(&text.len()) && text.bytes().all(allowed)
}

fn is_prefix(text: &str) -> bool {
    made_of(text, 32, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

fn is_key(text: &str) -> bool {
    text.split_once('-')
        .is_some_and(|(prefix, number)| is_prefix(prefix) && made_of(number, 20, |b| b.is_ascii_digit()))
}

fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_repo_name(text: &str) -> bool {
    let is_part = |part| made_of(part, 255, |b| b.is_ascii_alphanumeric() || b"-_.".contains(&b)) && part != "..";
    let (host, path) = text.split_once(':').map_or((None, text), |(host, path)| (Some(host), path));
    // GitLab nests groups 20 deep.
    host.is_none_or(|host| made_of(host, 32, |byte| byte.is_ascii_lowercase()))
        && (2..=22).contains(&path.split('/').count())
        && path.split('/').all(is_part)
}

checked_text!(
    /// The `ABC` of `ABC-123`.
    TicketPrefix, "a ticket prefix of capital letters and digits, such as ABC", is_prefix
);
checked_text!(
    /// A ticket's key, such as `ABC-123`.
    TicketKey, "a ticket key such as ABC-123", is_key
);
checked_text!(
    /// A full git commit id.
    CommitId, "a commit id", is_object_id
);
checked_text!(
    /// The id of a commit's tree without `.caf/`: two commits that share it hold the same code.
    CodeId, "a tree id", is_object_id
);
checked_text!(
    /// `owner/name` on the default git host, or `gitlab:group/subgroup/name` on a named one. Compare with
    /// [`RepoName::is`], which ignores letter case.
    RepoName, "a repository name such as owner/name", is_repo_name
);

const BRANCH_PREFIX: &str = "ai-agent/";

impl TicketKey {
    pub fn new(prefix: &TicketPrefix, number: u64) -> Self {
        Self(format!("{prefix}-{number}"))
    }

    /// The key that a work branch is named after.
    pub fn of_branch(branch: &str) -> Option<Self> {
        branch.strip_prefix(BRANCH_PREFIX)?.parse().ok()
    }

    pub fn prefix(&self) -> &str {
        self.0.split_once('-').map_or("", |(prefix, _)| prefix)
    }

    pub fn number(&self) -> &str {
        self.0.split_once('-').map_or("", |(_, number)| number)
    }

    pub fn branch(&self) -> String {
        format!("{BRANCH_PREFIX}{self}")
    }

    /// The folder of the ticket's spec and reports, with a closing slash.
    pub fn task_dir(&self) -> String {
        format!(".caf/tasks/{self}/")
    }
}

impl CommitId {
    pub fn short(&self) -> &str {
        &self.0[..7]
    }
}

impl RepoName {
    /// The last two segments of a git address's path, without `.git`.
    pub fn of_address(address: &str) -> Option<Self> {
        let path = address.split_once("://").map_or(Some(address), |(_, rest)| Some(rest.split_once('/')?.1))?;
        let mut segments = path.trim_end_matches('/').rsplit(['/', ':']);
        let (name, owner) = (segments.next()?, segments.next()?);
        format!("{owner}/{}", name.strip_suffix(".git").unwrap_or(name)).parse().ok()
    }

    /// The repository at `path` on the git host of this name.
    pub fn on_host(host: &str, path: &str) -> Result<Self, Invalid> {
        format!("{host}:{path}").parse()
    }

    /// `None` is the default git host.
    pub fn host(&self) -> Option<&str> {
        self.0.split_once(':').map(|(host, _)| host)
    }

    /// Its name on its host.
    pub fn path(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, path)| path)
    }

    /// The owner, or the group with its parents.
    pub fn owner(&self) -> &str {
        self.path().rsplit_once('/').map_or("", |(owner, _)| owner)
    }

    pub fn name(&self) -> &str {
        self.path().rsplit_once('/').map_or("", |(_, name)| name)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

/// Names one outward write or one agent conversation. Displays as a version 4 UUID.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UniqueId(u64, u64);

impl UniqueId {
    /// The same `source` always gives the same id.
    pub fn derive(source: &str) -> Self {
        Self::of_bytes(source.bytes())
    }

    pub(crate) fn of_bytes(source: impl Iterator<Item = u8>) -> Self {
        const FNV_OFFSET: u128 = 0x6c62272e07bb014262b821756295c58d;
        const FNV_PRIME: u128 = 0x0000000001000000000000000000013b;
        let absorb = |hash: u128, byte: u8| (hash ^ u128::from(byte)).wrapping_mul(FNV_PRIME).rotate_left(29);
        let hash = source.chain([0; 8]).fold(FNV_OFFSET, absorb);
        Self((hash >> 64) as u64, hash as u64)
    }
}

impl fmt::Display for UniqueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(high, low) = *self;
        let (first, second, third) = (high >> 32, high >> 16 & 0xffff, high & 0xfff);
        let (fourth, fifth) = (low >> 48 & 0x3fff | 0x8000, low & 0xffff_ffff_ffff);
        write!(f, "{first:08x}-{second:04x}-4{third:03x}-{fourth:04x}-{fifth:012x}")
    }
}
