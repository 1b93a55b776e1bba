use std::fmt;

use caf_domain::Failure;

/// A release of git, without its patch level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GitVersion(u32, u32);

impl GitVersion {
    /// The first release that takes settings from the environment, which keeps the token out of files and arguments.
    pub const OLDEST: Self = Self(2, 31);
    /// The first release that merges without a working tree.
    const MERGES: Self = Self(2, 38);

    /// Reads what `git --version` prints.
    pub(super) fn read(answer: &str) -> Option<Self> {
        let mut numbers = answer.split([' ', '.', '\n']).filter_map(|word| word.parse().ok());
        Some(Self(numbers.next()?, numbers.next()?))
    }

    /// A refusal if CAF cannot merge with it.
    pub fn check_merges(self) -> Result<(), Failure> {
        if self >= Self::MERGES {
            return Ok(());
        }
        Err(Failure::refused(format!(
            "With git {self}, CAF cannot merge in what a person pushes during a run, nor resolve conflicts. Install git \
             {} or later.",
            Self::MERGES
        )))
    }
}

impl fmt::Display for GitVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
