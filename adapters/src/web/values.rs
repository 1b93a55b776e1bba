//! Times and names, as the trackers write them.

use caf_domain::Timestamp;
use serde::Deserialize;

/// A time as the services write it, in RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct DateTime(pub Timestamp);

impl TryFrom<String> for DateTime {
    type Error = caf_domain::Invalid;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// People name a state or a label in any letter case.
#[cfg(any(feature = "gitlab", feature = "jira", feature = "linear"))]
pub(crate) fn same_name(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}
