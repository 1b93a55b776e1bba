//! Names actors. A human member's name is their user id. All others share one name, which has no write permission.

const NOT_A_MEMBER: &str = "integration";

/// `member` is the user id, if a human member acted in person.
pub(super) fn name(member: Option<String>) -> String {
    member.unwrap_or_else(|| NOT_A_MEMBER.into())
}

pub(super) fn is_member(name: &str) -> bool {
    !name.is_empty() && name != NOT_A_MEMBER
}
